#include "pack/shrink.h"

#include <stdlib.h>

#include "codec/bounds.h"
#include "codec/jpeg_output.h"
#include "pack/shrink_pixels.h"

struct shrinker {
  shrink_options options;
  image_encoder *encoder;
  source_rows rows;
  resampler resampler;
  raster small, upright;
  byte_buffer jpeg;
};

shrinker *shrinker_create(const shrink_options *options) {
  shrinker *made = calloc(1, sizeof *made);
  if (!made || !(made->encoder = image_encoder_create())) {
    free(made);
    return NULL;
  }
  made->options = *options;
  if (!options->quality)
    made->options.quality = DEFAULT_QUALITY;
  return made;
}

void shrinker_destroy(shrinker *shrinker) {
  if (!shrinker)
    return;
  image_encoder_destroy(shrinker->encoder);
  source_rows_free(&shrinker->rows);
  resampler_free(&shrinker->resampler);
  buffer_free(&shrinker->small.memory);
  buffer_free(&shrinker->upright.memory);
  buffer_free(&shrinker->jpeg);
  free(shrinker);
}

static bool is_too_large(const shrink_options *options, const pixel_format *format) {
  return MAX(format->width, format->height) > (uint32_t)options->max_side;
}

static uint32_t shrunk_side(uint64_t side, uint64_t longer, uint64_t max_side) {
  return (uint32_t)MAX((2 * side * max_side + longer) / (2 * longer), 1);
}

static image_size shrunk_size(const shrink_options *options, const pixel_format *format) {
  uint32_t longer = MAX(format->width, format->height);
  return (image_size){shrunk_side(format->width, longer, options->max_side),
                      shrunk_side(format->height, longer, options->max_side)};
}

size_t shrink_memory(const shrink_options *options, const stoker_value *value, bool is_mask) {
  enum { COPIES = 3 }; /* resampled, turned and stored */
  source_rows rows = {0};
  const pixel_format *format = &rows.image.format;
  size_t memory;
  if (options->max_side && !is_mask && source_rows_open(&rows, value, false, NULL) == STOKER_OK &&
      is_too_large(options, format)) {
    image_size size = shrunk_size(options, format);
    size_t pixel_size = MAX(pixels_runs(format), MOST_CHANNELS);
    memory = source_rows_memory(&rows) + COPIES * pixel_size * size.width * size.height;
  } else {
    memory = image_value_memory(value, is_mask);
  }
  source_rows_free(&rows);
  return memory;
}

static stoker_status add_former_size(const image_info *original, record_builder *record,
                                     uint16_t field, stoker_error *error) {
  image_size size = upright_size(original->width, original->height, original->orientation);
  uint8_t preamble[sizeof size.width + sizeof size.height];
  store_u32(preamble, size.width);
  store_u32(preamble + sizeof size.width, size.height);
  return record_add_section(record, "SIZE", field, false, (byte_span){preamble, sizeof preamble},
                            error);
}

/* Gives the open image, small and upright, as a JPEG or else as pixels. */
static stoker_status make_small(shrinker *shrinker, stoker_value *value, stoker_error *error) {
  image_size size = shrunk_size(&shrinker->options, &shrinker->rows.image.format);
  raster *small = &shrinker->small;
  TRY(resample_rows(&shrinker->resampler, &shrinker->rows, size, small, error));
  if (small->orientation != ORIENTATION_UPRIGHT) {
    size = upright_size(size.width, size.height, small->orientation);
    TRY(raster_turn_upright(small, size.width, size.height, &shrinker->upright, error));
    small = &shrinker->upright;
  }
  const pixel_format *format = &small->format;
  if (format->bits == 8 && format->channels != MOST_CHANNELS &&
      shrinker->options.max_side <= JPEG_MAX_DIMENSION) {
    TRY(jpeg_compress(small, shrinker->options.quality, &shrinker->jpeg, error));
    *value = value_of_file((byte_span){shrinker->jpeg.data, shrinker->jpeg.size});
  } else {
    *value = (stoker_value){.data = small->memory.data,
                            .size = raster_size(small),
                            .height = (int32_t)size.height,
                            .width = (int32_t)size.width,
                            .channels = format->channels,
                            .bits = format->bits};
  }
  return STOKER_OK;
}

static stoker_status add_image(shrinker *shrinker, const stoker_value *value,
                               record_builder *record, uint16_t field, shrunk_image *image,
                               stoker_error *error) {
  const shrink_options *options = &shrinker->options;
  source_rows *rows = &shrinker->rows;
  if (options->max_side)
    TRY(source_rows_open(rows, value, false, error));
  bool shrinks = options->max_side && is_too_large(options, &rows->image.format);
  stoker_value stored = *value;
  if (shrinks)
    TRY(make_small(shrinker, &stored, error));
  TRY(image_encode_value(shrinker->encoder, &stored, options->store, record, field, &image->stored,
                         error));
  image->peak = image_encoder_peak(shrinker->encoder);
  image->original = shrinks ? raster_column(&rows->image, rows->source) : image->stored;
  image->stored.source = image->original.source;
  return shrinks ? add_former_size(&image->original, record, field, error) : STOKER_OK;
}

stoker_status shrinker_add_image(shrinker *shrinker, const stoker_value *value,
                                 record_builder *record, uint16_t field, shrunk_image *image,
                                 stoker_error *error) {
  record_mark start = record_here(record);
  stoker_status status = add_image(shrinker, value, record, field, image, error);
  if (status != STOKER_OK)
    record_rewind(record, start);
  source_rows_close(&shrinker->rows);
  scratch_trim(&shrinker->small.memory);
  scratch_trim(&shrinker->upright.memory);
  return status;
}

stoker_status shrinker_add_mask(shrinker *shrinker, const stoker_value *value,
                                const shrunk_image *image, record_builder *record, uint16_t field,
                                image_info *info, stoker_error *error) {
  mask_target target = {image ? &image->original : NULL, 0, 0};
  if (image && memcmp(&image->stored, &image->original, sizeof image->stored) != 0) {
    target.width = image->stored.width;
    target.height = image->stored.height;
  }
  record_mark start = record_here(record);
  TRY(mask_encode_value(shrinker->encoder, value, shrinker->options.store, &target, record, field,
                        info, error));
  stoker_status status =
      target.width ? add_former_size(target.image, record, field, error) : STOKER_OK;
  if (status != STOKER_OK)
    record_rewind(record, start);
  return status;
}
