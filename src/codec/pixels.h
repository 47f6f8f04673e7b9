/* Rows of the pixels codec: a run of bytes for each channel, or two at 16 bits. */
#ifndef STOKER_CODEC_PIXELS_H
#define STOKER_CODEC_PIXELS_H

#include "codec/samples.h"
#include "format/image_info.h"

enum {
  PIXELS_PREAMBLE_HEAD = 8,
  CLEAR_COLOUR_ENTRIES = 2 /* the room that a clear colour takes, in place of a palette */
};

typedef struct {
  uint32_t width, height;
  uint8_t channels, bits;
  bool has_palette, has_clear_colour;
  uint16_t clear_colour[MOST_CHANNELS]; /* the gray or RGB samples that are transparent */
  uint32_t palette_size;
  /* RGBA. With `has_palette`, the entries past `palette_size` are opaque black. */
  uint8_t palette[PALETTE_ENTRIES][PALETTE_ENTRY_SIZE];
} pixel_format;

static inline size_t pixels_runs(const pixel_format *format) {
  return (size_t)format->channels * (format->bits == 16 ? 2 : 1);
}

static inline size_t pixels_row_size(const pixel_format *format) {
  return pixels_runs(format) * format->width;
}

static inline bool pixels_have_colour(const pixel_format *format) {
  return format->has_palette || format->channels >= COLOURS;
}

/* Gives the format a palette of `size` entries, all opaque black. */
void pixels_begin_palette(pixel_format *format, uint32_t size);

/* Between a row of runs and a PNG's row, which has each pixel's bytes together. */
void pixels_split(const pixel_format *format, uint8_t *runs, const uint8_t *interleaved);
void pixels_interleave(const pixel_format *format, uint8_t *interleaved, const uint8_t *runs);

/* Both point into the format too. 16-bit `pixels` are in the machine's order. */
sample_row pixels_row_of_runs(const pixel_format *format, const uint8_t *runs);
sample_row pixels_row_of_interleaved(const pixel_format *format, const uint8_t *pixels);

#endif
