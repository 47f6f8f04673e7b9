/* Decodes a rectangle of a stored image, row by row, whatever its codec. A decoder keeps its
 * memory from one image to the next, and each thread needs its own. Messages give the cause alone:
 * STOKER_ERROR_CORRUPT for malformed data, or STOKER_ERROR_UNSUPPORTED for an unknown codec. */
#ifndef STOKER_CODEC_DECODER_H
#define STOKER_CODEC_DECODER_H

#include "codec/rect.h"
#include "codec/request.h"
#include "format/image_info.h"
#include "format/record_reader.h"

typedef struct image_decoder image_decoder;

/* NULL if memory runs out. */
image_decoder *image_decoder_create(void);
void image_decoder_destroy(image_decoder *decoder);

/* Holds for the images that are started from now on. A new decoder gives RGB. */
void image_decoder_ask(image_decoder *decoder, const pixel_request *request);

/* Starts on `crop`, which lies inside the stored image of `field` in the reader's open record. The
 * size in `info` is valid. `planes` becomes what the request says, and no more are written. The
 * previous image need not be finished. */
stoker_status image_decoder_start(image_decoder *decoder, record_reader *record, uint16_t field,
                                  const image_info *info, rect crop, int *planes,
                                  stoker_error *error);

/* Writes the crop's next row at 8 bits: plane p at `row + p * plane_stride`. The stride is at least
 * the crop's width and ROW_SLACK, and the slack may be overwritten. */
stoker_status image_decoder_row(image_decoder *decoder, uint8_t *row, size_t plane_stride,
                                stoker_error *error);

#endif
