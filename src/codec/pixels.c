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

void pixels_begin_palette(pixel_format *format, uint32_t size) {
  static const uint8_t black[PALETTE_ENTRY_SIZE] = {0, 0, 0, UINT8_MAX};
  format->has_palette = true;
  format->palette_size = size;
  for (size_t i = 0; i < PALETTE_ENTRIES; i++)
    memcpy(format->palette[i], black, sizeof black);
}

sample_row pixels_row_of_interleaved(const pixel_format *format, const uint8_t *pixels) {
  sample_row row =
      samples_interleaved(pixels, (int32_t)format->width, format->channels, format->bits);
  row.palette = format->has_palette ? format->palette : NULL;
  row.clear_colour = format->has_clear_colour ? format->clear_colour : NULL;
  return row;
}

sample_row pixels_row_of_runs(const pixel_format *format, const uint8_t *runs) {
  sample_row row = pixels_row_of_interleaved(format, runs);
  row.data = runs;
  row.column_step = 1;
  row.channel_step *= format->width;
  row.low_step = format->width;
  return row;
}
