/* Reads a mask from any source, and fits it to its image. All zeros is an unused reader, and one
 * serves many masks. */
#ifndef STOKER_CODEC_MASK_H
#define STOKER_CODEC_MASK_H

#include "codec/source_rows.h"

typedef struct {
  /* One channel, of 16 bits only if a sample needs them. Its orientation is the image's, or 1 if
   * `is_upright`. */
  raster mask;
  bool is_upright; /* although the image isn't, or is not known */
  bool is_changed; /* so that the file no longer stands for it */
  raster spare;
} mask_reader;

/* Takes all the rows. `image` is the column of the mask's image, or NULL. */
stoker_status mask_read(mask_reader *reader, source_rows *rows, const image_info *image,
                        stoker_error *error);

/* Makes the mask upright and this size. */
stoker_status mask_turn_upright(mask_reader *reader, uint32_t width, uint32_t height,
                                stoker_error *error);

/* About the most memory that the two take, beyond that of the rows. */
size_t mask_memory(const pixel_format *format);

/* Keeps a bounded amount of memory for the next mask. */
void mask_reader_close(mask_reader *reader);
void mask_reader_free(mask_reader *reader);

#endif
