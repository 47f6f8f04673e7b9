#include "codec/pixels.h"

void pixels_split(const pixel_format *format, uint8_t *runs, const uint8_t *interleaved) {
  size_t count = pixels_runs(format), width = format->width;
  for (size_t run = 0; run < count; run++)
    for (size_t x = 0; x < width; x++)
      runs[run * width + x] = interleaved[x * count + run];
}

void pixels_interleave(const pixel_format *format, uint8_t *interleaved, const uint8_t *runs) {
  size_t count = pixels_runs(format), width = format->width;
  for (size_t run = 0; run < count; run++)
    for (size_t x = 0; x < width; x++)
      interleaved[x * count + run] = runs[run * width + x];
}

static void look_up(const pixel_format *format, const uint8_t *indices, size_t width, uint8_t *row,
                    size_t plane_stride) {
  for (size_t x = 0; x < width; x++) {
    const uint8_t *entry = format->palette[indices[x]];
    for (size_t plane = 0; plane < 3; plane++)
      row[plane * plane_stride + x] = entry[plane];
  }
}

static void scale_up(uint8_t *row, const uint8_t *samples, size_t width, int bits) {
  uint8_t factor = (uint8_t)(UINT8_MAX / ((1 << bits) - 1));
  for (size_t x = 0; x < width; x++)
    row[x] = (uint8_t)(samples[x] * factor);
}

void pixels_show(const pixel_format *format, const uint8_t *runs, rect crop, uint8_t *row,
                 size_t plane_stride) {
  runs += crop.x;
  if (format->has_palette) {
    look_up(format, runs, crop.width, row, plane_stride);
    return;
  }
  size_t channel_size = pixels_row_size(format) / format->channels;
  for (int plane = 0; plane < pixels_planes(format); plane++) {
    if (format->bits < 8)
      scale_up(row + plane * plane_stride, runs + plane * channel_size, crop.width, format->bits);
    else
      memcpy(row + plane * plane_stride, runs + plane * channel_size, crop.width);
  }
}
