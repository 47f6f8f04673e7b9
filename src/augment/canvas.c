#include "augment/canvas.h"

/* Pixels that are interleaved at a time on their way to floats. */
enum { PIECE = 512 };

static void put_planar(const canvas *canvas, const dsp_kernels *dsp, int32_t y,
                       const uint8_t *planes, size_t stride) {
  for (int channel = 0; channel < CHANNELS; channel++, planes += stride)
    if (canvas->map)
      dsp->convert(canvas_row(canvas, channel, y), planes, canvas->width, canvas->map, channel);
    else
      memcpy(canvas_row(canvas, channel, y), planes, canvas->width);
}

static void put_interleaved(const canvas *canvas, const dsp_kernels *dsp, int32_t y,
                            const uint8_t *planes, size_t stride) {
  size_t pixel_size = CHANNELS * canvas_element_size(canvas);
  uint8_t *out = canvas->data + (size_t)y * canvas->width * pixel_size;
  if (!canvas->map) {
    dsp->interleave(out, planes, stride, canvas->width);
    return;
  }
  for (int32_t x = 0; x < canvas->width; x += PIECE) {
    uint8_t pixels[PIECE * CHANNELS];
    int32_t count = MIN(canvas->width - x, PIECE);
    dsp->interleave(pixels, planes + x, stride, count);
    dsp->convert(out + x * pixel_size, pixels, (size_t)count * CHANNELS, canvas->map, INTERLEAVED);
  }
}

void canvas_put_row(const canvas *canvas, const dsp_kernels *dsp, int32_t y, const uint8_t *planes,
                    size_t stride) {
  if (canvas->layout == STOKER_LAYOUT_NCHW)
    put_planar(canvas, dsp, y, planes, stride);
  else
    put_interleaved(canvas, dsp, y, planes, stride);
}
