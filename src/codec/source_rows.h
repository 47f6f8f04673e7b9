/* Gives the rows of anything that can be packed as an image, with all their bits. JPEGs and PNGs
 * come a row at a time, and other files are decoded whole at the first row. All zeros is an unused
 * reader. One serves many images, and must not move while one is open. Bad data gives
 * STOKER_ERROR_SOURCE. */
#ifndef STOKER_CODEC_SOURCE_ROWS_H
#define STOKER_CODEC_SOURCE_ROWS_H

#include "codec/jpeg_decoder.h"
#include "codec/png_reader.h"
#include "codec/raster.h"

typedef struct {
  uint8_t source; /* a SOURCE_ value */
  raster image;   /* describes every source, but holds only those that are decoded whole */
  byte_span bytes;
  bool is_mask;
  uint32_t next_row;
  jpeg_decoder jpeg;
  png_reader png;
  byte_buffer line;
} source_rows;

static inline stoker_value value_of_file(byte_span file) {
  return (stoker_value){.data = file.data, .size = file.size};
}

/* Reads the header. The value's data must stay while it is open. */
stoker_status source_rows_open(source_rows *rows, const stoker_value *value, bool is_mask,
                               stoker_error *error);

/* The same for pixels that Stoker made. */
void source_rows_open_raster(source_rows *rows, const raster *image);

static inline bool source_rows_remain(const source_rows *rows) {
  return rows->next_row < rows->image.format.height;
}

/* The row is valid until the next call. Reading the last also checks that the file is whole. */
stoker_status source_rows_next(source_rows *rows, sample_row *row, stoker_error *error);

/* About the most memory that reading the open image will take. */
size_t source_rows_memory(const source_rows *rows);

/* Keeps a bounded amount of memory for the next image. Harmless if none is open. */
void source_rows_close(source_rows *rows);
void source_rows_free(source_rows *rows);

#endif
