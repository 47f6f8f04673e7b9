#include "augment/canvas.h"

/* Pixels that are interleaved at a time on their way to floats. */
enum { PIECE = 512 };

static void put_planar(const canvas *canvas, const dsp_kernels *dsp, uint8_t *out, int32_t count,
                       const uint8_t *planes, size_t stride) {
  size_t out_stride = canvas_stride(canvas);
  for (int channel = 0; channel < canvas->channels; channel++)
    if (canvas->map)
      dsp->convert(out + channel * out_stride, planes + channel * stride, count, canvas->map,
                   channel, 1);
    else
      memcpy(out + channel * out_stride, planes + channel * stride, count);
}

static void put_interleaved(const canvas *canvas, const dsp_kernels *dsp, uint8_t *out,
                            int32_t count, const uint8_t *planes, size_t stride) {
  int channels = canvas->channels;
  if (!canvas->map) {
    dsp->interleave(out, planes, stride, count, channels);
    return;
  }
  size_t pixel_size = channels * canvas_element_size(canvas);
  for (int32_t x = 0; x < count; x += PIECE) {
    uint8_t pixels[PIECE * MAX_CHANNELS];
    int32_t piece = MIN(count - x, PIECE);
    dsp->interleave(pixels, planes + x, stride, piece, channels);
    dsp->convert(out + x * pixel_size, pixels, (size_t)piece * channels, canvas->map, 0, channels);
  }
}

void canvas_put_pixels(const canvas *canvas, const dsp_kernels *dsp, int32_t first, int32_t count,
                       const uint8_t *planes, size_t stride) {
  uint8_t *out = canvas_element(canvas, 0, first);
  if (canvas->layout == STOKER_LAYOUT_NCHW || canvas->channels == 1)
    put_planar(canvas, dsp, out, count, planes, stride);
  else
    put_interleaved(canvas, dsp, out, count, planes, stride);
}

void canvas_prefetch_row(const canvas *canvas, int32_t y) {
  enum { CACHE_LINE = 64 };
  int runs = canvas->layout == STOKER_LAYOUT_NCHW ? canvas->channels : 1;
  size_t size = canvas->width * canvas_element_size(canvas) * (runs > 1 ? 1 : canvas->channels);
  const uint8_t *row = canvas_row(canvas, 0, y);
  for (int run = 0; run < runs; run++, row += canvas_stride(canvas))
    for (size_t at = 0; at < size; at += CACHE_LINE)
      __builtin_prefetch(row + at, 1, 2);
  /* GCC takes a function that only prefetches to have no effect, and drops its calls. */
  __asm__ volatile("");
}
