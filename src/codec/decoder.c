#include "codec/decoder.h"

#include <stdlib.h>

#include "codec/bounds.h"
#include "codec/jpeg_decoder.h"
#include "codec/pixels_reader.h"
#include "codec/png_reader.h"
#include "codec/stored.h"
#include "codec/tiles_decoder.h"
#include "codec/webp_decoder.h"

struct image_decoder {
  pixel_request asked, request; /* for the next image, and for this one */
  uint8_t codec;
  rect crop;       /* `y` moves on to the next row */
  int jpeg_planes; /* what tiles or a JPEG give, if that isn't yet what was asked for. Else 0 */
  tiles_decoder tiles;
  pixels_reader pixels;
  jpeg_decoder jpeg;
  png_reader png;
  webp_decoder webp;
  byte_buffer file, line;
};

image_decoder *image_decoder_create(void) {
  return calloc(1, sizeof(image_decoder));
}

void image_decoder_destroy(image_decoder *decoder) {
  if (!decoder)
    return;
  tiles_decoder_free(&decoder->tiles);
  pixels_reader_free(&decoder->pixels);
  jpeg_decoder_free(&decoder->jpeg);
  png_reader_free(&decoder->png);
  buffer_free(&decoder->webp.pixels);
  buffer_free(&decoder->file);
  buffer_free(&decoder->line);
  free(decoder);
}

void image_decoder_ask(image_decoder *decoder, const pixel_request *request) {
  decoder->asked = *request;
}

/* Gives back what a huge image needed. */
static void end_image(image_decoder *decoder) {
  if (decoder->codec == CODEC_JPEG)
    jpeg_reader_close(&decoder->jpeg.reader);
  else if (decoder->codec == CODEC_PNG)
    png_reader_close(&decoder->png);
  scratch_trim(&decoder->webp.pixels);
  scratch_trim(&decoder->file);
}

static byte_span joined_file(const image_decoder *decoder) {
  return (byte_span){decoder->file.data, decoder->file.size};
}

static stoker_status start_png(image_decoder *decoder, const image_info *info,
                               stoker_error *error) {
  png_reader *png = &decoder->png;
  TRY(png_reader_open(png, joined_file(decoder), STOKER_ERROR_CORRUPT, error));
  if (png->format.width != info->width || png->format.height != info->height)
    return FAIL(error, STOKER_ERROR_CORRUPT, "the PNG's size is not the record's");
  for (int32_t y = 0; y < decoder->crop.y; y++)
    TRY(png_reader_row(png, NULL, error));
  return buffer_reserve(&decoder->line, pixels_row_size(&png->format), error);
}

static stoker_status start_jpeg(image_decoder *decoder, const section *data, const image_info *info,
                                int *planes, stoker_error *error) {
  rect crop = decoder->crop;
  int own, reduction = decoder->request.reduction;
  TRY(info->codec == CODEC_TILES
          ? tiles_decoder_start(&decoder->tiles, data, info, crop, reduction, &own, error)
          : jpeg_decoder_start(&decoder->jpeg, joined_file(decoder), info, crop, reduction, &own,
                               error));
  *planes = request_planes(&decoder->request, own == COLOURS);
  decoder->jpeg_planes = *planes == own ? 0 : own;
  return buffer_reserve(&decoder->line, decoder->jpeg_planes * row_stride(crop.width), error);
}

stoker_status image_decoder_start(image_decoder *decoder, record_reader *record, uint16_t field,
                                  const image_info *info, rect crop, int *planes,
                                  stoker_error *error) {
  end_image(decoder);
  decoder->request = decoder->asked;
  decoder->codec = info->codec;
  decoder->crop = crop;
  section data;
  TRY(find_image_data(record, field, info, &data, error));
  if (codec_is_file(info->codec))
    TRY(section_join_chunks(&data, &decoder->file, error));
  bool has_colour = true;
  switch (info->codec) {
  case CODEC_PIXELS:
    TRY(pixels_reader_open(&decoder->pixels, &data, info, crop.y + crop.height, error));
    has_colour = pixels_have_colour(&decoder->pixels.format);
    break;
  case CODEC_PNG:
    TRY(start_png(decoder, info, error));
    has_colour = pixels_have_colour(&decoder->png.format);
    break;
  case CODEC_WEBP:
    TRY(webp_decoder_start(&decoder->webp, joined_file(decoder), info, crop, error));
    break;
  default:
    return start_jpeg(decoder, &data, info, planes, error);
  }
  *planes = request_planes(&decoder->request, has_colour);
  return STOKER_OK;
}

static stoker_status next_jpeg_row(image_decoder *decoder, uint8_t *row, size_t plane_stride,
                                   stoker_error *error) {
  return decoder->codec == CODEC_TILES
             ? tiles_decoder_row(&decoder->tiles, row, plane_stride, error)
             : jpeg_decoder_row(&decoder->jpeg, row, plane_stride, error);
}

static stoker_status next_samples(image_decoder *decoder, sample_row *samples,
                                  stoker_error *error) {
  rect crop = decoder->crop;
  decoder->crop.y++;
  const uint8_t *runs = decoder->line.data;
  switch (decoder->codec) {
  case CODEC_PIXELS:
    TRY(pixels_reader_row(&decoder->pixels, crop.y, &runs, error));
    *samples = samples_part(pixels_row_of_runs(&decoder->pixels.format, runs), crop.x, crop.width);
    return STOKER_OK;
  case CODEC_PNG:
    *samples = samples_part(pixels_row_of_runs(&decoder->png.format, runs), crop.x, crop.width);
    return png_reader_row(&decoder->png, decoder->line.data, error);
  case CODEC_WEBP:
    *samples = webp_decoder_row(&decoder->webp, crop);
    return STOKER_OK;
  default:
    *samples = samples_planar(runs, row_stride(crop.width), crop.width, decoder->jpeg_planes);
    return next_jpeg_row(decoder, decoder->line.data, row_stride(crop.width), error);
  }
}

stoker_status image_decoder_row(image_decoder *decoder, uint8_t *row, size_t plane_stride,
                                stoker_error *error) {
  if ((decoder->codec == CODEC_TILES || decoder->codec == CODEC_JPEG) && !decoder->jpeg_planes)
    return next_jpeg_row(decoder, row, plane_stride, error);
  sample_row samples;
  TRY(next_samples(decoder, &samples, error));
  samples_show(&samples, &decoder->request, row, plane_stride);
  return STOKER_OK;
}
