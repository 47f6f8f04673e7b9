/* From a PNG to the pixels codec. */
#include "codec/encoding.h"
#include "codec/packed.h"
#include "codec/png_chunks.h"

enum { BAND_SIZE = 32 << 10 }; /* LZ4 gains little from more, and a crop reads whole bands */

static stoker_status add_data_section(const encoding *job, const pixel_format *format,
                                      uint32_t band_rows, stoker_error *error) {
  uint8_t preamble[PIXELS_PREAMBLE_HEAD + sizeof format->palette];
  size_t palette_bytes = (size_t)format->palette_size * PALETTE_ENTRY_SIZE;
  store_u32(preamble, band_rows);
  store_u32(preamble + 4, format->palette_size);
  memcpy(preamble + PIXELS_PREAMBLE_HEAD, format->palette, palette_bytes);
  return record_add_section(job->record, "DATA", job->field, true,
                            (byte_span){preamble, PIXELS_PREAMBLE_HEAD + palette_bytes}, error);
}

static stoker_status add_bands(png_reader *reader, const encoding *job, stoker_error *error) {
  const pixel_format *format = &reader->format;
  size_t row_size = pixels_row_size(format);
  uint32_t band_rows = (uint32_t)MIN(MAX(BAND_SIZE / row_size, 1), format->height);
  TRY(add_data_section(job, format, band_rows, error));
  TRY(buffer_reserve(job->plain, band_rows * row_size, error));
  while (reader->next_row < format->height && encoding_goes_on(job)) {
    size_t rows = MIN(band_rows, format->height - reader->next_row);
    for (size_t y = 0; y < rows; y++)
      TRY(png_reader_row(reader, job->plain->data + y * row_size, error));
    TRY(packed_add_chunk(job->record, (byte_span){job->plain->data, rows * row_size}, job->packed,
                         error));
  }
  return STOKER_OK;
}

static stoker_status add_metadata(const encoding *job, const png_outline *outline,
                                  stoker_error *error) {
  TRY(buffer_append(job->plain, outline->before.data, outline->before.size, error));
  TRY(buffer_append(job->plain, outline->after.data, outline->after.size, error));
  uint8_t preamble[PARTS_LENGTHS_SIZE];
  return packed_add_parts(job->record, "PMET", job->field, preamble, sizeof preamble,
                          (byte_span){job->plain->data, job->plain->size}, outline->before.size,
                          job->packed, error);
}

stoker_status encode_png(png_reader *reader, const encoding *job, stoker_error *error) {
  TRY(png_reader_open(reader, job->file, STOKER_ERROR_SOURCE, error));
  const pixel_format *format = &reader->format;
  png_outline outline = png_outline_of(job->file);
  job->info->width = format->width;
  job->info->height = format->height;
  job->info->channels = format->channels;
  job->info->bits = format->bits;
  job->info->flags = format->has_palette ? IMAGE_HAS_PALETTE : 0;
  job->info->orientation = outline.orientation;

  if (encoding_goes_on(job))
    TRY(add_bands(reader, job, error));
  while (reader->next_row < format->height)
    TRY(png_reader_row(reader, NULL, error));
  return encoding_goes_on(job) ? add_metadata(job, &outline, error) : STOKER_OK;
}
