/* Reads the rows of a PNG in memory with libpng, with all their bits and no gamma. All zeros is an
 * unused reader. One serves many files, and must not move while one is open. */
#ifndef STOKER_CODEC_PNG_READER_H
#define STOKER_CODEC_PNG_READER_H

#include "base/buffer.h"
#include "codec/pixels.h"
#include "codec/png_trap.h"

typedef struct {
  pixel_format format;
  bool interlaced;
  png_trap trap;
  byte_span rest;
  uint32_t next_row;
  byte_buffer rows; /* the latest, or all of an interlaced image */
} png_reader;

/* Reads the header into `format` and `interlaced`. `file` must stay while it is open. Here and
 * below, bad data gives the status `refusal`. */
stoker_status png_reader_open(png_reader *reader, byte_span file, stoker_status refusal,
                              stoker_error *error);

/* Writes the next row as the pixels codec has it, or passes over it if `runs` is NULL. Reading the
 * last row also checks the end of the compressed stream. */
stoker_status png_reader_row(png_reader *reader, uint8_t *runs, stoker_error *error);

/* Keeps a bounded amount of memory for the next file. Harmless if none is open. */
void png_reader_close(png_reader *reader);
void png_reader_free(png_reader *reader);

#endif
