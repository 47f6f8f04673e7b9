/* A row of an image's own samples, however it lies in memory, and how it is shown as planes. */
#ifndef STOKER_CODEC_SAMPLES_H
#define STOKER_CODEC_SAMPLES_H

#include "base/bytes.h"
#include "codec/request.h"

enum { PALETTE_ENTRIES = 256, PALETTE_ENTRY_SIZE = 4, COLOURS = 3, MOST_CHANNELS = 4 };

typedef struct {
  const uint8_t *data;                 /* the first sample or, at 16 bits, its high byte */
  ptrdiff_t column_step, channel_step; /* in bytes */
  ptrdiff_t low_step;                  /* at 16 bits: from a high byte to its low byte */
  int32_t width;
  uint8_t channels, bits;                       /* below 8 bits, a sample still takes a byte */
  const uint8_t (*palette)[PALETTE_ENTRY_SIZE]; /* NULL, or RGBA for every index */
  const uint16_t *clear_colour;                 /* NULL, or the samples that are transparent */
} sample_row;

/* Pixels that follow one another, with 16-bit samples in the machine's order. */
static inline sample_row samples_interleaved(const uint8_t *pixels, int32_t width, int channels,
                                             int bits) {
  int size = bits == 16 ? 2 : 1;
  return (sample_row){.data = pixels + size - 1,
                      .column_step = channels * size,
                      .channel_step = size,
                      .low_step = -1,
                      .width = width,
                      .channels = (uint8_t)channels,
                      .bits = (uint8_t)bits};
}

/* Planes of 8 bits, `stride` apart. */
static inline sample_row samples_planar(const uint8_t *planes, size_t stride, int32_t width,
                                        int channels) {
  return (sample_row){.data = planes,
                      .column_step = 1,
                      .channel_step = (ptrdiff_t)stride,
                      .width = width,
                      .channels = (uint8_t)channels,
                      .bits = 8};
}

static inline sample_row samples_part(sample_row row, int32_t x, int32_t width) {
  row.data += x * row.column_step;
  row.width = width;
  return row;
}

static inline uint16_t sample_at(const sample_row *row, int32_t x, int channel) {
  const uint8_t *at = row->data + x * row->column_step + channel * row->channel_step;
  return row->bits == 16 ? (uint16_t)(at[0] << 8 | at[row->low_step]) : at[0];
}

/* Whether the row's pixel `x` has its clear colour, which must not be NULL. */
bool sample_is_clear(const sample_row *row, int32_t x);

/* The largest of `peak` and the row's samples, other than alpha. */
uint16_t samples_peak(const sample_row *row, uint16_t peak);

/* The planes that a request gives, of an image that has colours or is gray. */
static inline int request_planes(const pixel_request *request, bool has_colour) {
  if (request->is_mask)
    return request->channels == 2 ? 2 : 1;
  if (request->channels == MOST_CHANNELS)
    return MOST_CHANNELS;
  return has_colour && request->channels != 1 ? COLOURS : 1;
}

/* Writes those planes, `stride` apart. It touches no byte but theirs and the row's samples. */
void samples_show(const sample_row *row, const pixel_request *request, uint8_t *planes,
                  size_t stride);

/* Writes the row unchanged, as the pixels codec has it. */
void samples_to_runs(const sample_row *row, uint8_t *runs);

#endif
