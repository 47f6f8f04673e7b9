/* An image that is written in runs of pixels: a sample in a batch, or the result of one operation
 * on its way to the next. */
#ifndef STOKER_AUGMENT_CANVAS_H
#define STOKER_AUGMENT_CANVAS_H

#include "dsp/dsp.h"

typedef struct {
  uint8_t *data; /* rows are dense */
  int32_t width, height;
  stoker_layout layout;
  const value_map *map; /* NULL for bytes */
  int channels;         /* 1 to MAX_CHANNELS */
  /* Spare bytes after each plane. A sample has none. What lies between two operations is planes of
   * bytes, with at least ROW_SLACK, so that kernels can work on it directly. */
  int32_t slack;
} canvas;

static inline stoker_dtype canvas_dtype(const canvas *canvas) {
  return canvas->map ? canvas->map->dtype : STOKER_DTYPE_UINT8;
}

static inline size_t canvas_element_size(const canvas *canvas) {
  return dtype_size(canvas_dtype(canvas));
}

static inline int32_t canvas_pixels(const canvas *canvas) {
  return canvas->width * canvas->height;
}

/* From one plane to the next, in the NCHW layout. */
static inline size_t canvas_stride(const canvas *canvas) {
  return canvas_pixels(canvas) * canvas_element_size(canvas) + canvas->slack;
}

static inline size_t canvas_size(const canvas *canvas) {
  return canvas->channels * canvas_stride(canvas);
}

/* The element for a channel of the pixel with this number, in either layout. */
static inline uint8_t *canvas_element(const canvas *canvas, int channel, size_t pixel) {
  if (canvas->layout == STOKER_LAYOUT_NCHW)
    return canvas->data + channel * canvas_stride(canvas) + pixel * canvas_element_size(canvas);
  return canvas->data + (pixel * canvas->channels + channel) * canvas_element_size(canvas);
}

static inline uint8_t *canvas_row(const canvas *canvas, int channel, int32_t y) {
  return canvas_element(canvas, channel, (size_t)y * canvas->width);
}

/* Writes `count` pixels from number `first` on, which may span rows. They come from a plane for
 * each channel, `stride` apart, with no need of slack. A stride of 0 repeats gray. */
void canvas_put_pixels(const canvas *canvas, const dsp_kernels *dsp, int32_t first, int32_t count,
                       const uint8_t *planes, size_t stride);

/* A batch is seldom in any near cache. Asking for its rows one at a time, between other work, hides
 * the wait for memory. */
void canvas_prefetch_row(const canvas *canvas, int32_t y);

static inline void canvas_put_row(const canvas *canvas, const dsp_kernels *dsp, int32_t y,
                                  const uint8_t *planes, size_t stride) {
  canvas_put_pixels(canvas, dsp, y * canvas->width, canvas->width, planes, stride);
}

#endif
