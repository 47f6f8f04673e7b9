/* The column of an image or mask field. docs/format.md fixes these numbers. */
#ifndef STOKER_FORMAT_IMAGE_INFO_H
#define STOKER_FORMAT_IMAGE_INFO_H

#include <stdbool.h>

#include "base/bytes.h"

enum { CODEC_NONE, CODEC_TILES, CODEC_PIXELS, CODEC_JPEG, CODEC_PNG, CODEC_WEBP };
enum {
  SOURCE_ARRAY,
  SOURCE_JPEG,
  SOURCE_PNG,
  SOURCE_WEBP,
  SOURCE_TIFF,
  SOURCE_BMP,
  SOURCE_GIF,
  SOURCE_PNM
};
enum { KEPT_NOT, KEPT_ASKED, KEPT_COLOUR, KEPT_SAMPLING, KEPT_SCANS, KEPT_RANGE, KEPT_SIZE };
enum { IMAGE_HAS_PALETTE = 1, IMAGE_IS_UPRIGHT = 2 };

enum { IMAGE_MAX_SIDE = 1 << 20, IMAGE_MAX_PIXELS = 1 << 29 };

typedef struct {
  uint32_t width, height;
  uint8_t codec, orientation, channels, bits, source, kept, flags, zero;
} image_info;

_Static_assert(sizeof(image_info) == 16, "the struct is the column, byte for byte");

static inline image_info image_info_load(const uint8_t *column) {
  image_info info;
  memcpy(&info, column, sizeof info);
  return info;
}

/* Stored numbers are safe to compute with only after this. */
static inline bool image_size_is_valid(uint64_t width, uint64_t height) {
  return width >= 1 && height >= 1 && width <= IMAGE_MAX_SIDE && height <= IMAGE_MAX_SIDE &&
         width * height <= IMAGE_MAX_PIXELS;
}

#endif
