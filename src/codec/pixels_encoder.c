/* From rows of any source to the pixels codec. */
#include "codec/encoding.h"
#include "codec/packed.h"
#include "codec/png_chunks.h"

enum { BAND_SIZE = 32 << 10 }; /* LZ4 gains little from more, and a crop reads whole bands */

static stoker_status add_data_section(const encoding *job, const pixel_format *format,
                                      uint32_t band_rows, stoker_error *error) {
  uint8_t preamble[PIXELS_PREAMBLE_HEAD + sizeof format->palette];
  uint32_t entries = format->has_palette        ? format->palette_size
                     : format->has_clear_colour ? CLEAR_COLOUR_ENTRIES
                                                : 0;
  size_t size = (size_t)entries * PALETTE_ENTRY_SIZE;
  store_u32(preamble, band_rows);
  store_u32(preamble + 4, entries);
  memcpy(preamble + PIXELS_PREAMBLE_HEAD,
         format->has_palette ? (const void *)format->palette : format->clear_colour, size);
  return record_add_section(job->record, "DATA", job->field, true,
                            (byte_span){preamble, PIXELS_PREAMBLE_HEAD + size}, error);
}

static stoker_status read_row(source_rows *rows, const encoding *job, sample_row *row,
                              stoker_error *error) {
  TRY(source_rows_next(rows, row, error));
  if (row->bits == 16)
    *job->peak = samples_peak(row, *job->peak);
  return STOKER_OK;
}

static stoker_status add_bands(source_rows *rows, const encoding *job, stoker_error *error) {
  const pixel_format *format = &rows->image.format;
  size_t row_size = pixels_row_size(format);
  uint32_t band_rows = (uint32_t)MIN(MAX(BAND_SIZE / row_size, 1), format->height);
  TRY(add_data_section(job, format, band_rows, error));
  TRY(buffer_reserve(job->plain, band_rows * row_size, error));
  while (source_rows_remain(rows) && encoding_goes_on(job)) {
    size_t count = MIN(band_rows, format->height - rows->next_row);
    for (size_t y = 0; y < count; y++) {
      sample_row row;
      TRY(read_row(rows, job, &row, error));
      samples_to_runs(&row, job->plain->data + y * row_size);
    }
    TRY(packed_add_chunk(job->record, (byte_span){job->plain->data, count * row_size}, job->packed,
                         error));
  }
  return STOKER_OK;
}

static stoker_status add_png_metadata(const encoding *job, stoker_error *error) {
  png_outline outline = png_outline_of(job->file);
  TRY(buffer_append(job->plain, outline.before.data, outline.before.size, error));
  TRY(buffer_append(job->plain, outline.after.data, outline.after.size, error));
  uint8_t preamble[PARTS_LENGTHS_SIZE];
  return packed_add_parts(job->record, "PMET", job->field, preamble, sizeof preamble,
                          (byte_span){job->plain->data, job->plain->size}, outline.before.size,
                          job->packed, error);
}

stoker_status encode_pixels(source_rows *rows, const encoding *job, stoker_error *error) {
  if (encoding_goes_on(job))
    TRY(add_bands(rows, job, error));
  for (sample_row row; source_rows_remain(rows);)
    TRY(read_row(rows, job, &row, error));
  return rows->source == SOURCE_PNG && encoding_goes_on(job) ? add_png_metadata(job, error)
                                                             : STOKER_OK;
}
