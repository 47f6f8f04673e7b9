/* Rows of the pixels codec: a run of bytes for each channel, or two at 16 bits. */
#ifndef STOKER_CODEC_PIXELS_H
#define STOKER_CODEC_PIXELS_H

#include "codec/rect.h"
#include "format/image_info.h"

enum { PALETTE_ENTRIES = 256, PALETTE_ENTRY_SIZE = 4, PIXELS_PREAMBLE_HEAD = 8 };

typedef struct {
  uint32_t width, height;
  uint8_t channels, bits;
  bool has_palette;
  uint32_t palette_size;
  /* RGBA. With `has_palette`, the entries past `palette_size` are zeros. */
  uint8_t palette[PALETTE_ENTRIES][PALETTE_ENTRY_SIZE];
} pixel_format;

static inline size_t pixels_runs(const pixel_format *format) {
  return (size_t)format->channels * (format->bits == 16 ? 2 : 1);
}

static inline size_t pixels_row_size(const pixel_format *format) {
  return pixels_runs(format) * format->width;
}

static inline int pixels_planes(const pixel_format *format) {
  return format->has_palette || format->channels >= 3 ? 3 : 1;
}

/* Between a row of runs and a PNG's row, which has each pixel's bytes together. */
void pixels_split(const pixel_format *format, uint8_t *runs, const uint8_t *interleaved);
void pixels_interleave(const pixel_format *format, uint8_t *interleaved, const uint8_t *runs);

/* Writes the crop's columns of a row as planes of 8-bit gray or RGB. */
void pixels_show(const pixel_format *format, const uint8_t *runs, rect crop, uint8_t *row,
                 size_t plane_stride);

#endif
