/* An image of three channels that is written row by row: a sample in a batch, or the result of one
 * operation on its way to the next. */
#ifndef STOKER_AUGMENT_CANVAS_H
#define STOKER_AUGMENT_CANVAS_H

#include "dsp/dsp.h"

typedef struct {
  uint8_t *data; /* dense */
  int32_t width, height;
  stoker_layout layout;
  const value_map *map; /* NULL for bytes */
} canvas;

static inline size_t canvas_element_size(const canvas *canvas) {
  return canvas->map ? dtype_size(canvas->map->dtype) : 1;
}

static inline size_t canvas_size(const canvas *canvas) {
  return (size_t)canvas->width * canvas->height * CHANNELS * canvas_element_size(canvas);
}

/* The start of a channel's row, in the NCHW layout. */
static inline uint8_t *canvas_row(const canvas *canvas, int channel, int32_t y) {
  size_t row = (size_t)channel * canvas->height + y;
  return canvas->data + row * canvas->width * canvas_element_size(canvas);
}

/* Writes row `y` from three planes that lie `stride` apart. A stride of 0 repeats gray. */
void canvas_put_row(const canvas *canvas, const dsp_kernels *dsp, int32_t y, const uint8_t *planes,
                    size_t stride);

#endif
