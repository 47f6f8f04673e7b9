#ifndef STOKER_CODEC_EXIF_H
#define STOKER_CODEC_EXIF_H

#include <stdbool.h>

#include "base/bytes.h"

enum { ORIENTATION_UPRIGHT = 1 };

/* Whether the bytes start with "Exif" and two zeros, as they must in a JPEG. */
bool exif_has_name(byte_span exif);

/* The orientation, 1 to 8, in EXIF data with or without that name. Data that has none, or is
 * malformed in any way, gives 1. */
uint8_t exif_orientation(byte_span exif);

#endif
