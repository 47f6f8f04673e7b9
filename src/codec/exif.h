#ifndef STOKER_CODEC_EXIF_H
#define STOKER_CODEC_EXIF_H

#include <stdbool.h>

#include "base/bytes.h"

enum { ORIENTATION_UPRIGHT = 1, LAST_ORIENTATION = 8, EXIF_ORIENTATION_SIZE = 26 };

static inline bool orientation_transposes(int orientation) {
  return orientation > LAST_ORIENTATION / 2;
}

/* Whether the bytes start with "Exif" and two zeros, as they must in a JPEG. */
bool exif_has_name(byte_span exif);

/* The orientation, 1 to 8, in EXIF data with or without that name. Data that has none, or is
 * malformed in any way, gives 1. */
uint8_t exif_orientation(byte_span exif);

/* Writes EXIF data, without the name, that holds nothing but an orientation. */
void exif_write_orientation(uint8_t exif[EXIF_ORIENTATION_SIZE], uint8_t orientation);

#endif
