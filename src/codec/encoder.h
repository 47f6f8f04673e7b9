/* Turns an image into a field of a record. An encoder keeps its memory from one image to the
 * next, and each thread needs its own. A file that can't be used gives STOKER_ERROR_SOURCE, with
 * the cause but not the file's name. */
#ifndef STOKER_CODEC_ENCODER_H
#define STOKER_CODEC_ENCODER_H

#include "format/image_info.h"
#include "format/record_builder.h"

typedef struct image_encoder image_encoder;

/* NULL if memory runs out. */
image_encoder *image_encoder_create(void);
void image_encoder_destroy(image_encoder *encoder);

/* Checks that the whole file decodes, or that the pixels' numbers fit together, which if not gives
 * STOKER_ERROR_ARGUMENT. Adds its sections to `record`, and gives its column. After any failure,
 * `record` is as it was. */
stoker_status image_encode_value(image_encoder *encoder, const stoker_value *value,
                                 stoker_store how, record_builder *record, uint16_t field,
                                 image_info *info, stoker_error *error);

/* The largest sample, other than alpha, of the last image if it had 16 bits, and else 0. */
uint16_t image_encoder_peak(const image_encoder *encoder);

typedef struct {
  const image_info *image; /* whose size, stored or upright, the mask must have. NULL: any */
  uint32_t width, height;  /* if not 0, the mask is then turned upright and brought to this size */
} mask_target;

/* As image_encode_value, for a mask. It gets one channel, of 16 bits only if a sample is over 255,
 * and the orientation of its image, unless its flags say that it is upright. */
stoker_status mask_encode_value(image_encoder *encoder, const stoker_value *value, stoker_store how,
                                const mask_target *target, record_builder *record, uint16_t field,
                                image_info *info, stoker_error *error);

/* About the most memory that encoding the value will take, from a file's header alone. */
size_t image_value_memory(const stoker_value *value, bool is_mask);

#endif
