/* Gives a rectangle of an image in the caller's memory, row by row, as a decoder does for a stored
 * one. All zeros is an unused reader, one serves many images, and each thread needs its own. It
 * owns no memory, and reads no byte but the crop's own samples. */
#ifndef STOKER_CODEC_ARRAY_ROWS_H
#define STOKER_CODEC_ARRAY_ROWS_H

#include <stoker/stoker.h>

#include "codec/rect.h"
#include "codec/samples.h"

typedef struct {
  sample_row samples;
  ptrdiff_t row_step;
  ptrdiff_t pending_step; /* taken before a row, so that no pointer ever leaves the array */
  pixel_request request;
  bool is_copy;
} array_rows;

/* `array` has 1 to 4 channels of 8 or 16 bits, or one channel if it is a mask, and `crop` lies
 * inside it. Strides may be negative or zero. `planes` becomes what the request says. */
void array_rows_start(array_rows *rows, const stoker_array *array, int64_t record, rect crop,
                      const pixel_request *request, int *planes);

/* Right after the start: the rows themselves, if they are one plane with no gaps, or else NULL. */
static inline const uint8_t *array_rows_dense(const array_rows *rows) {
  return rows->is_copy && rows->row_step == rows->samples.width ? rows->samples.data : NULL;
}

/* Writes the next row, as image_decoder_row does. */
void array_rows_next(array_rows *rows, uint8_t *row, size_t plane_stride);

#endif
