#include "codec/mask.h"

#include "codec/bounds.h"

#define WAY_OUT "Save it as a gray or palette PNG, with a class number for each pixel"

/* Colours that are all gray, and an alpha that is the same everywhere, lose nothing. */
static stoker_status check_row(const sample_row *row, uint32_t y, uint16_t alpha,
                               stoker_error *error) {
  for (int32_t x = 0; x < row->width; x++) {
    uint16_t gray = sample_at(row, x, 0);
    if (row->channels >= COLOURS && (sample_at(row, x, 1) != gray || sample_at(row, x, 2) != gray))
      return FAIL(error, STOKER_ERROR_SOURCE,
                  "the mask has colours, such as (%d, %d, %d) at x=%d, y=%u. " WAY_OUT, gray,
                  sample_at(row, x, 1), sample_at(row, x, 2), x, y);
    if (row->channels % 2 == 0 && sample_at(row, x, row->channels - 1) != alpha)
      return FAIL(error, STOKER_ERROR_SOURCE,
                  "the mask's alpha varies, so its classes are not clear. " WAY_OUT);
  }
  return STOKER_OK;
}

static stoker_status read_samples(raster *mask, source_rows *rows, stoker_error *error) {
  mask->format = rows->image.format;
  mask->format.channels = 1;
  mask->format.has_clear_colour = false;
  mask->orientation = rows->image.orientation;
  TRY(raster_allocate(mask, error));
  uint16_t alpha = 0;
  for (uint32_t y = 0; y < mask->format.height; y++) {
    sample_row row;
    TRY(source_rows_next(rows, &row, error));
    if (y == 0)
      alpha = sample_at(&row, 0, row.channels - 1);
    if (row.channels > 1)
      TRY(check_row(&row, y, alpha, error));
    uint8_t *to = raster_row(mask, y);
    if (row.bits == 16)
      for (int32_t x = 0; x < row.width; x++)
        store_u16(to + 2 * x, sample_at(&row, x, 0));
    else
      samples_show(&row, &(pixel_request){.is_mask = true}, to, 0);
  }
  return STOKER_OK;
}

static void narrow_if_possible(raster *mask) {
  uint8_t *bytes = mask->memory.data;
  size_t count = (size_t)mask->format.width * mask->format.height;
  for (size_t i = 0; i < count; i++)
    if (bytes[2 * i + 1])
      return;
  for (size_t i = 0; i < count; i++)
    bytes[i] = bytes[2 * i];
  mask->format.bits = 8;
}

stoker_status mask_turn_upright(mask_reader *reader, uint32_t width, uint32_t height,
                                stoker_error *error) {
  TRY(raster_turn_upright(&reader->mask, width, height, &reader->spare, error));
  raster former = reader->mask;
  reader->mask = reader->spare;
  reader->spare = former;
  reader->is_changed = true;
  return STOKER_OK;
}

/* A mask with the stored image's size lies as that does, unless an orientation of its own says
 * otherwise. Any other must fit when both are upright. */
static stoker_status fit(mask_reader *reader, const image_info *image, stoker_error *error) {
  raster *mask = &reader->mask;
  if (image && mask->format.width == image->width && mask->format.height == image->height &&
      (mask->orientation == ORIENTATION_UPRIGHT || mask->orientation == image->orientation)) {
    mask->orientation = image->orientation;
    return STOKER_OK;
  }
  image_size own = upright_size(mask->format.width, mask->format.height, mask->orientation);
  image_size wanted = image ? upright_size(image->width, image->height, image->orientation) : own;
  if (own.width != wanted.width || own.height != wanted.height)
    return FAIL(error, STOKER_ERROR_SOURCE,
                "the mask is %ux%u, but its image is %ux%u. Resize the mask, by nearest sampling",
                own.width, own.height, wanted.width, wanted.height);
  reader->is_upright = !image || image->orientation != ORIENTATION_UPRIGHT;
  return mask->orientation == ORIENTATION_UPRIGHT
             ? STOKER_OK
             : mask_turn_upright(reader, own.width, own.height, error);
}

stoker_status mask_read(mask_reader *reader, source_rows *rows, const image_info *image,
                        stoker_error *error) {
  TRY(read_samples(&reader->mask, rows, error));
  if (reader->mask.format.bits == 16)
    narrow_if_possible(&reader->mask);
  reader->is_upright = false;
  reader->is_changed = pixels_runs(&reader->mask.format) != pixels_runs(&rows->image.format);
  return fit(reader, image, error);
}

size_t mask_memory(const pixel_format *format) {
  enum { COPIES = 3 }; /* read, turned and stored */
  return COPIES * (pixels_row_size(format) / format->channels) * format->height;
}

void mask_reader_close(mask_reader *reader) {
  scratch_trim(&reader->mask.memory);
  scratch_trim(&reader->spare.memory);
}

void mask_reader_free(mask_reader *reader) {
  buffer_free(&reader->mask.memory);
  buffer_free(&reader->spare.memory);
}
