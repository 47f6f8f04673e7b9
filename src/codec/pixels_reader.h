/* Gives the rows of an image that is stored as pixels. All zeros is an unused reader, and one
 * serves many images. Malformed data gives STOKER_ERROR_CORRUPT. */
#ifndef STOKER_CODEC_PIXELS_READER_H
#define STOKER_CODEC_PIXELS_READER_H

#include "codec/pixels.h"
#include "format/record_reader.h"

typedef struct {
  pixel_format format;
  section data;
  uint32_t band_rows, last_band;
  uint32_t top, bottom; /* the rows that `band` holds */
  byte_span band;
  byte_buffer scratch;
} pixels_reader;

/* `data` is the image's DATA section. No row from `end` on will be asked for. */
stoker_status pixels_reader_open(pixels_reader *reader, const section *data, const image_info *info,
                                 uint32_t end, stoker_error *error);

/* The row is valid until the next call, or the next read of the record. */
stoker_status pixels_reader_row(pixels_reader *reader, uint32_t y, const uint8_t **runs,
                                stoker_error *error);

void pixels_reader_free(pixels_reader *reader);

#endif
