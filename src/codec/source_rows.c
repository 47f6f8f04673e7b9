#include "codec/source_rows.h"

#include <errno.h>

#include "codec/bounds.h"
#include "codec/files/files.h"
#include "codec/jpeg_segments.h"
#include "codec/png_chunks.h"
#include "codec/signature.h"
#include "dsp/dsp.h"

static stoker_status read_whole(source_rows *rows, read_mode mode, stoker_error *error) {
  static stoker_status (*const readers[])(byte_span, read_mode, raster *,
                                          stoker_error *) = {[SOURCE_WEBP] = read_webp,
                                                             [SOURCE_TIFF] = read_tiff,
                                                             [SOURCE_BMP] = read_bmp,
                                                             [SOURCE_GIF] = read_gif,
                                                             [SOURCE_PNM] = read_pnm};
  /* After a failed allocation these libraries blame the file, which would then be left out, or go
   * on without a tag. An allocation that succeeds may set ENOMEM too, so that alone is no failure.
   */
  stoker_status status;
  int attempts = 0;
  do {
    errno = 0;
    status = readers[rows->source](rows->bytes, mode, &rows->image, error);
  } while (errno == ENOMEM && status != STOKER_ERROR_MEMORY && ++attempts < 2);
  return status != STOKER_OK && errno == ENOMEM ? FAIL_MEMORY(error) : status;
}

static stoker_status open_pixels(source_rows *rows, const stoker_value *value,
                                 stoker_error *error) {
  if (value->height < 1 || value->width < 1 || value->channels < 1 ||
      value->channels > MOST_CHANNELS || (value->bits != 8 && value->bits != 16))
    return REFUSE(error,
                  "pixels can't be %dx%d with %d channels of %d bits. Give 1 to 4 channels of 8 "
                  "or 16 bits",
                  value->width, value->height, value->channels, value->bits);
  TRY(raster_describe(&rows->image, value->width, value->height, value->channels, value->bits,
                      error));
  if (!value->data || value->size != raster_size(&rows->image))
    return REFUSE(error, "the pixels have %zu bytes, where their shape needs %zu",
                  value->data ? value->size : 0, raster_size(&rows->image));
  return STOKER_OK;
}

static stoker_status open_jpeg(source_rows *rows, stoker_error *error) {
  const struct jpeg_decompress_struct *jpeg = &rows->jpeg.reader.jpeg;
  TRY(jpeg_reader_open(&rows->jpeg.reader, rows->bytes, STOKER_ERROR_SOURCE, error));
  TRY(raster_describe(&rows->image, jpeg->image_width, jpeg->image_height,
                      jpeg->num_components == 1 ? 1 : COLOURS, 8, error));
  rows->image.orientation = jpeg_orientation(rows->bytes);
  return STOKER_OK;
}

static stoker_status open_png(source_rows *rows, stoker_error *error) {
  TRY(png_reader_open(&rows->png, rows->bytes, STOKER_ERROR_SOURCE, error));
  rows->image.format = rows->png.format;
  rows->image.orientation = png_outline_of(rows->bytes).orientation;
  return STOKER_OK;
}

stoker_status source_rows_open(source_rows *rows, const stoker_value *value, bool is_mask,
                               stoker_error *error) {
  rows->source = SOURCE_ARRAY;
  rows->bytes = (byte_span){value->data, value->size};
  rows->is_mask = is_mask;
  rows->next_row = 0;
  if (value->height != 0)
    return open_pixels(rows, value, error);
  TRY(signature_identify(rows->bytes, &rows->source, error));
  if (rows->source == SOURCE_JPEG)
    return open_jpeg(rows, error);
  return rows->source == SOURCE_PNG ? open_png(rows, error) : read_whole(rows, READ_HEADER, error);
}

void source_rows_open_raster(source_rows *rows, const raster *image) {
  rows->source = SOURCE_ARRAY;
  rows->bytes = (byte_span){image->memory.data, raster_size(image)};
  rows->next_row = 0;
  rows->image.format = image->format;
  rows->image.orientation = image->orientation;
}

static stoker_status next_of_jpeg(source_rows *rows, uint32_t y, sample_row *row,
                                  stoker_error *error) {
  const pixel_format *format = &rows->image.format;
  rect whole = {0, 0, (int32_t)format->width, (int32_t)format->height};
  size_t stride = row_stride(whole.width);
  if (y == 0) {
    TRY(buffer_reserve(&rows->line, format->channels * stride, error));
    TRY(jpeg_decoder_begin(&rows->jpeg, whole, error));
  }
  *row = samples_planar(rows->line.data, stride, whole.width, format->channels);
  TRY(jpeg_decoder_row(&rows->jpeg, rows->line.data, stride, error));
  return source_rows_remain(rows) ? STOKER_OK : jpeg_reader_check_end(&rows->jpeg.reader, error);
}

stoker_status source_rows_next(source_rows *rows, sample_row *row, stoker_error *error) {
  const pixel_format *format = &rows->image.format;
  uint32_t y = rows->next_row++;
  if (rows->source == SOURCE_JPEG)
    return next_of_jpeg(rows, y, row, error);
  if (rows->source == SOURCE_PNG) {
    TRY(buffer_reserve(&rows->line, pixels_row_size(format), error));
    *row = pixels_row_of_runs(format, rows->line.data);
    return png_reader_row(&rows->png, rows->line.data, error);
  }
  if (y == 0 && rows->source != SOURCE_ARRAY)
    TRY(read_whole(rows, rows->is_mask ? READ_MASK : READ_IMAGE, error));
  const uint8_t *pixels = rows->source == SOURCE_ARRAY ? rows->bytes.data : rows->image.memory.data;
  *row = pixels_row_of_interleaved(format, pixels + y * pixels_row_size(format));
  return STOKER_OK;
}

static size_t jpeg_memory(const jpeg_reader *reader) {
  size_t blocks = 0;
  for (int c = 0; c < reader->jpeg.num_components; c++) {
    const jpeg_component_info *component = &reader->jpeg.comp_info[c];
    /* The library's rows of samples, and a band of tiles, take no more than a second window. */
    size_t rows = reader->blocks.windowed ? WINDOW_ROWS : component->height_in_blocks;
    blocks += (rows + WINDOW_ROWS) * component->width_in_blocks;
  }
  return blocks * sizeof(JBLOCK);
}

size_t source_rows_memory(const source_rows *rows) {
  enum {
    PNG_ROWS = 4,      /* two in the library, one read and one split */
    LIBRARY_BYTES = 12 /* for each pixel, in the hungriest of the libraries that decode whole */
  };
  const pixel_format *format = &rows->image.format;
  switch (rows->source) {
  case SOURCE_ARRAY:
    return 0;
  case SOURCE_JPEG:
    return jpeg_memory(&rows->jpeg.reader);
  case SOURCE_PNG:
    return (PNG_ROWS + (rows->png.interlaced ? format->height : 0)) * pixels_row_size(format);
  case SOURCE_WEBP:
  case SOURCE_GIF:
    return raster_size(&rows->image) + (size_t)format->width * format->height * LIBRARY_BYTES;
  default:
    return 2 * raster_size(&rows->image);
  }
}

void source_rows_close(source_rows *rows) {
  jpeg_reader_close(&rows->jpeg.reader);
  png_reader_close(&rows->png);
  scratch_trim(&rows->image.memory);
}

void source_rows_free(source_rows *rows) {
  jpeg_decoder_free(&rows->jpeg);
  png_reader_free(&rows->png);
  buffer_free(&rows->image.memory);
  buffer_free(&rows->line);
}
