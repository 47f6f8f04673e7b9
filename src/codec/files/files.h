/* Reads the formats that are decoded whole, and only when packing. Each function describes the
 * file's first image in `image`, and fills it unless only the header is wanted. Bad data gives
 * STOKER_ERROR_SOURCE. */
#ifndef STOKER_CODEC_FILES_FILES_H
#define STOKER_CODEC_FILES_FILES_H

#include "codec/raster.h"

typedef enum {
  READ_HEADER,
  READ_IMAGE,
  READ_MASK /* leaves samples as they are, where an image's are scaled to their full range */
} read_mode;

/* The file has the format's signature. */
stoker_status read_bmp(byte_span file, read_mode mode, raster *image, stoker_error *error);
stoker_status read_gif(byte_span file, read_mode mode, raster *image, stoker_error *error);
stoker_status read_pnm(byte_span file, read_mode mode, raster *image, stoker_error *error);
stoker_status read_tiff(byte_span file, read_mode mode, raster *image, stoker_error *error);
stoker_status read_webp(byte_span file, read_mode mode, raster *image, stoker_error *error);

bool webp_is_animated(byte_span file);

/* ---- For the readers ---- */

#define FAIL_FILE(error, ...) FAIL(error, STOKER_ERROR_SOURCE, __VA_ARGS__)

/* Sample `index` of samples of 1, 2, 4 or 8 bits that fill bytes from the high end. */
static inline uint8_t packed_sample(const uint8_t *bytes, size_t index, int bits) {
  size_t at = index * bits;
  return bytes[at / 8] >> (8 - bits - at % 8) & ((1 << bits) - 1);
}

static inline void drop_fourth_channel(uint8_t *pixels, size_t count) {
  for (size_t i = 1; i < count; i++)
    store_u32(pixels + i * COLOURS, load_u32(pixels + i * MOST_CHANNELS));
}

/* BMP and GIF can say "gray" only by a palette in which each index is its own gray. */
static inline void drop_gray_palette(pixel_format *format) {
  for (uint32_t i = 0; i < format->palette_size; i++) {
    uint8_t gray[PALETTE_ENTRY_SIZE] = {i, i, i, UINT8_MAX};
    if (memcmp(format->palette[i], gray, sizeof gray) != 0)
      return;
  }
  format->has_palette = false;
}

#endif
