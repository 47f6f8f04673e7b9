/* Turns an image file into a field of a record. An encoder keeps its memory from one image to the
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

/* About the most memory that encoding the file will take, from its header alone. */
size_t image_encode_memory(byte_span file);

/* Checks that the whole file decodes, adds its sections to `record`, and gives its column. */
stoker_status image_encode(image_encoder *encoder, byte_span file, stoker_store how,
                           record_builder *record, uint16_t field, image_info *info,
                           stoker_error *error);

#endif
