#include "codec/raster.h"

#include "codec/bounds.h"

stoker_status raster_describe(raster *image, uint32_t width, uint32_t height, int channels,
                              int bits, stoker_error *error) {
  if (width == 0 || height == 0)
    return FAIL(error, STOKER_ERROR_SOURCE, "the image has no pixels");
  TRY(check_image_size(width, height, STOKER_ERROR_SOURCE, error));
  pixel_format *format = &image->format;
  format->width = width;
  format->height = height;
  format->channels = (uint8_t)channels;
  format->bits = (uint8_t)bits;
  format->has_palette = format->has_clear_colour = false;
  image->orientation = ORIENTATION_UPRIGHT;
  return STOKER_OK;
}

image_info raster_column(const raster *image, uint8_t source) {
  const pixel_format *format = &image->format;
  return (image_info){.width = format->width,
                      .height = format->height,
                      .codec = CODEC_PIXELS,
                      .orientation = image->orientation,
                      .channels = format->channels,
                      .bits = format->bits,
                      .source = source,
                      .flags = format->has_palette ? IMAGE_HAS_PALETTE : 0};
}

/* One direction of the upright image, as it lies in the stored one. */
typedef struct {
  size_t size, step;
  bool is_flipped;
} stored_axis;

static size_t nearest_offset(stored_axis axis, size_t at, size_t count) {
  size_t nearest = count == axis.size ? at : (2 * at + 1) * axis.size / (2 * count);
  return (axis.is_flipped ? axis.size - 1 - nearest : nearest) * axis.step;
}

stoker_status raster_turn_upright(const raster *in, uint32_t width, uint32_t height, raster *out,
                                  stoker_error *error) {
  out->format = in->format;
  out->format.width = width;
  out->format.height = height;
  out->orientation = ORIENTATION_UPRIGHT;
  TRY(raster_allocate(out, error));

  size_t pixel_size = pixels_runs(&in->format);
  stored_axis columns = {in->format.width, pixel_size, false};
  stored_axis rows = {in->format.height, pixels_row_size(&in->format), false};
  bool transposes = orientation_transposes(in->orientation);
  stored_axis across = transposes ? rows : columns, down = transposes ? columns : rows;
  int flips = (in->orientation - 1) % 4; /* none, across, both, down */
  across.is_flipped = flips == 1 || flips == 2;
  down.is_flipped = flips >= 2;

  uint8_t *to = out->memory.data;
  for (size_t y = 0; y < height; y++) {
    const uint8_t *line = in->memory.data + nearest_offset(down, y, height);
    for (size_t x = 0; x < width; x++) {
      const uint8_t *pixel = line + nearest_offset(across, x, width);
      for (size_t i = 0; i < pixel_size; i++)
        *to++ = pixel[i];
    }
  }
  return STOKER_OK;
}
