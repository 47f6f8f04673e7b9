/* A whole image in memory: dense rows of interleaved samples, with 16 bits in the machine's order.
 * All zeros is an unused raster, and one serves many images. */
#ifndef STOKER_CODEC_RASTER_H
#define STOKER_CODEC_RASTER_H

#include "base/buffer.h"
#include "codec/exif.h"
#include "codec/pixels.h"

typedef struct {
  pixel_format format;
  uint8_t orientation;
  byte_buffer memory;
} raster;

typedef struct {
  uint32_t width, height;
} image_size;

static inline image_size upright_size(uint32_t width, uint32_t height, int orientation) {
  return orientation_transposes(orientation) ? (image_size){height, width}
                                             : (image_size){width, height};
}

/* Describes an upright image with no palette. One that is too large is STOKER_ERROR_SOURCE. */
stoker_status raster_describe(raster *image, uint32_t width, uint32_t height, int channels,
                              int bits, stoker_error *error);

static inline size_t raster_size(const raster *image) {
  return pixels_row_size(&image->format) * image->format.height;
}

static inline stoker_status raster_allocate(raster *image, stoker_error *error) {
  return buffer_reserve(&image->memory, raster_size(image), error);
}

static inline uint8_t *raster_row(const raster *image, size_t y) {
  return image->memory.data + y * pixels_row_size(&image->format);
}

/* The image's column, if it is stored as pixels. */
image_info raster_column(const raster *image, uint8_t source);

/* Makes `out` the upright image at this size, by taking the nearest pixels. */
stoker_status raster_turn_upright(const raster *in, uint32_t width, uint32_t height, raster *out,
                                  stoker_error *error);

#endif
