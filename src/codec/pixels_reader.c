#include "codec/pixels_reader.h"

#include "codec/bounds.h"
#include "codec/packed.h"

static stoker_status read_format(pixel_format *format, const image_info *info,
                                 stoker_error *error) {
  format->width = info->width;
  format->height = info->height;
  format->channels = info->channels;
  format->bits = info->bits;
  format->has_palette = info->flags & IMAGE_HAS_PALETTE;
  bool known_bits = info->bits >= 1 && info->bits <= 16 && (info->bits & (info->bits - 1)) == 0;
  if (!known_bits || info->channels < 1 || info->channels > 4 ||
      (format->has_palette && pixels_runs(format) != 1))
    return FAIL(error, STOKER_ERROR_CORRUPT, "pixels can't have %d channels of %d bits%s",
                info->channels, info->bits, format->has_palette ? " and a palette" : "");
  return STOKER_OK;
}

static bool read_preamble(pixels_reader *reader, byte_span preamble) {
  pixel_format *format = &reader->format;
  if (preamble.size < PIXELS_PREAMBLE_HEAD)
    return false;
  reader->band_rows = load_u32(preamble.data);
  uint32_t entries = load_u32(preamble.data + 4);
  size_t palette_bytes = (size_t)entries * PALETTE_ENTRY_SIZE;
  if (reader->band_rows == 0 || entries > PALETTE_ENTRIES ||
      preamble.size != PIXELS_PREAMBLE_HEAD + palette_bytes)
    return false;
  if (format->has_palette) {
    pixels_begin_palette(format, entries);
    memcpy(format->palette, preamble.data + PIXELS_PREAMBLE_HEAD, palette_bytes);
  }
  format->has_clear_colour = !format->has_palette && entries == CLEAR_COLOUR_ENTRIES;
  if (format->has_clear_colour)
    memcpy(format->clear_colour, preamble.data + PIXELS_PREAMBLE_HEAD, sizeof format->clear_colour);
  return true;
}

stoker_status pixels_reader_open(pixels_reader *reader, const section *data, const image_info *info,
                                 uint32_t end, stoker_error *error) {
  scratch_trim(&reader->scratch);
  TRY(read_format(&reader->format, info, error));
  if (!read_preamble(reader, data->preamble))
    return FAIL(error, STOKER_ERROR_CORRUPT, "the preamble of the pixels is malformed");
  if (data->chunk_count != divide_up(info->height, reader->band_rows))
    return FAIL(error, STOKER_ERROR_CORRUPT, "the pixels have a wrong number of bands");
  reader->data = *data;
  reader->last_band = (end - 1) / reader->band_rows;
  reader->top = reader->bottom = 0;
  return STOKER_OK;
}

static stoker_status load_band(pixels_reader *reader, uint32_t band, stoker_error *error) {
  uint32_t top = band * reader->band_rows;
  uint32_t rows = MIN(reader->band_rows, reader->format.height - top);
  reader->top = reader->bottom = top;
  byte_span chunk;
  TRY(section_chunk(&reader->data, band, reader->last_band, &chunk, error));
  TRY(packed_expand(chunk, rows * pixels_row_size(&reader->format), &reader->scratch, &reader->band,
                    error));
  reader->bottom = top + rows;
  return STOKER_OK;
}

stoker_status pixels_reader_row(pixels_reader *reader, uint32_t y, const uint8_t **runs,
                                stoker_error *error) {
  if (y < reader->top || y >= reader->bottom)
    TRY(load_band(reader, y / reader->band_rows, error));
  *runs = reader->band.data + (y - reader->top) * pixels_row_size(&reader->format);
  return STOKER_OK;
}

void pixels_reader_free(pixels_reader *reader) {
  buffer_free(&reader->scratch);
}
