#include "codec/jpeg_decoder.h"

#include "dsp/dsp.h"

enum {
  PIXEL_SIZE = 4,  /* colour comes as RGBX or CMYK, which split into planes with plain shifts */
  SPLIT_STEP = 16, /* rows are split in whole vectors, with no tail */
  LEAST_WIDTH = 5  /* any narrower, and the library's upsampling is no longer the fancy one */
};

/* To an aligned line the library writes past the cache, and reading that back is slow. */
enum { LINE_OFFSET = 8 };

_Static_assert((int)SPLIT_STEP <= (int)ROW_SLACK, "the last step ends in the row's slack");

static stoker_status read_line(jpeg_decoder *decoder, stoker_error *error) {
  JPEG_GUARD(&decoder->reader.trap, error);
  JSAMPROW line = decoder->line.data + LINE_OFFSET;
  jpeg_read_scanlines(&decoder->reader.jpeg, &line, 1);
  return STOKER_OK;
}

static stoker_status start_decompress(jpeg_reader *reader, stoker_error *error) {
  JPEG_GUARD(&reader->trap, error);
  reader->jpeg.dct_method = JDCT_ISLOW;
  reader->jpeg.do_fancy_upsampling = TRUE;
  if (reader->jpeg.out_color_space == JCS_RGB)
    reader->jpeg.out_color_space = JCS_EXT_RGBX;
  jpeg_start_decompress(&reader->jpeg);
  return STOKER_OK;
}

static stoker_status narrow_columns(jpeg_reader *reader, JDIMENSION *left, JDIMENSION *width,
                                    stoker_error *error) {
  JPEG_GUARD(&reader->trap, error);
  jpeg_crop_scanline(&reader->jpeg, left, width);
  return STOKER_OK;
}

/* The library upsamples as if the image ended where its crop does, so it gets a pixel more on each
 * side. It then moves the left edge back to a whole MCU. */
static stoker_status choose_columns(jpeg_decoder *decoder, rect crop, stoker_error *error) {
  int32_t image_width = (int32_t)decoder->reader.jpeg.image_width;
  int32_t right = MIN(MAX(crop.x + crop.width + 1, LEAST_WIDTH), image_width);
  JDIMENSION left = MAX(MIN(crop.x - 1, right - LEAST_WIDTH), 0), width = right - left;
  TRY(narrow_columns(&decoder->reader, &left, &width, error));
  decoder->margin = crop.x - left;
  return STOKER_OK;
}

static stoker_status skip_lines(jpeg_reader *reader, JDIMENSION count, stoker_error *error) {
  JPEG_GUARD(&reader->trap, error);
  jpeg_skip_scanlines(&reader->jpeg, count);
  return STOKER_OK;
}

stoker_status jpeg_decoder_begin(jpeg_decoder *decoder, rect crop, stoker_error *error) {
  jpeg_reader *reader = &decoder->reader;
  size_t line_size = LINE_OFFSET + ((size_t)reader->jpeg.image_width + SPLIT_STEP) * PIXEL_SIZE;
  TRY(buffer_reserve(&decoder->line, line_size, error));
  TRY(start_decompress(reader, error));
  decoder->margin = crop.x;
  decoder->width = crop.width;

  /* The blocks of an incomplete file are smoothed by their neighbours, which a crop would hide.
   * And of a scaled image, the library crops some samplings wrongly. */
  if (jpeg_reader_is_complete(reader) && reader->jpeg.scale_denom == 1)
    TRY(choose_columns(decoder, crop, error));
  return crop.y > 0 ? skip_lines(reader, crop.y, error) : STOKER_OK;
}

stoker_status jpeg_decoder_start(jpeg_decoder *decoder, byte_span file, const image_info *info,
                                 rect crop, int reduction, int *planes, stoker_error *error) {
  const struct jpeg_decompress_struct *jpeg = &decoder->reader.jpeg;
  TRY(jpeg_reader_open(&decoder->reader, file, STOKER_ERROR_CORRUPT, error));
  if (jpeg->image_width != info->width || jpeg->image_height != info->height)
    return FAIL(error, STOKER_ERROR_CORRUPT, "the JPEG's size is not the record's");
  *planes = jpeg->num_components == 1 ? 1 : 3;
  decoder->reader.jpeg.scale_denom = 1 << reduction;
  return jpeg_decoder_begin(decoder, crop, error);
}

static void split_rgb(uint8_t *restrict red, uint8_t *restrict green, uint8_t *restrict blue,
                      const uint8_t *restrict pixels, size_t width) {
  for (size_t x = 0; x < round_up(width, SPLIT_STEP); x++) {
    uint32_t pixel = load_u32(pixels + x * PIXEL_SIZE);
    red[x] = (uint8_t)pixel;
    green[x] = (uint8_t)(pixel >> 8);
    blue[x] = (uint8_t)(pixel >> 16);
  }
}

/* Inks are stored inverted, as Pillow always takes them: a colour is its ink times black. */
static void split_cmyk(uint8_t *row, size_t plane_stride, const uint8_t *pixels, size_t width) {
  for (size_t plane = 0; plane < 3; plane++, row += plane_stride)
    for (size_t x = 0; x < width; x++)
      row[x] = (uint8_t)((pixels[x * PIXEL_SIZE + plane] * pixels[x * PIXEL_SIZE + 3] + 127) / 255);
}

stoker_status jpeg_decoder_row(jpeg_decoder *decoder, uint8_t *row, size_t plane_stride,
                               stoker_error *error) {
  TRY(read_line(decoder, error));
  const struct jpeg_decompress_struct *jpeg = &decoder->reader.jpeg;
  const uint8_t *pixels =
      decoder->line.data + LINE_OFFSET + decoder->margin * jpeg->output_components;
  if (jpeg->out_color_space == JCS_GRAYSCALE)
    memcpy(row, pixels, decoder->width);
  else if (jpeg->out_color_space == JCS_CMYK)
    split_cmyk(row, plane_stride, pixels, decoder->width);
  else
    split_rgb(row, row + plane_stride, row + 2 * plane_stride, pixels, decoder->width);
  return STOKER_OK;
}

void jpeg_decoder_free(jpeg_decoder *decoder) {
  jpeg_reader_free(&decoder->reader);
  buffer_free(&decoder->line);
}
