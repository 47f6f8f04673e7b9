#include "codec/decoder.h"

#include <stdlib.h>

#include "codec/bounds.h"
#include "codec/jpeg_decoder.h"
#include "codec/pixels_reader.h"
#include "codec/png_reader.h"
#include "codec/stored.h"
#include "codec/tiles_decoder.h"

struct image_decoder {
  uint8_t codec;
  rect crop; /* for pixels, `y` moves on to the next row */
  tiles_decoder tiles;
  pixels_reader pixels;
  jpeg_decoder jpeg;
  png_reader png;
  byte_buffer file, png_runs;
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
  buffer_free(&decoder->file);
  buffer_free(&decoder->png_runs);
  free(decoder);
}

/* Gives back what a huge image needed. */
static void end_image(image_decoder *decoder) {
  if (decoder->codec == CODEC_JPEG)
    jpeg_reader_close(&decoder->jpeg.reader);
  else if (decoder->codec == CODEC_PNG)
    png_reader_close(&decoder->png);
  scratch_trim(&decoder->file);
}

static byte_span joined_file(const image_decoder *decoder) {
  return (byte_span){decoder->file.data, decoder->file.size};
}

static stoker_status start_png(image_decoder *decoder, const image_info *info, int *planes,
                               stoker_error *error) {
  png_reader *png = &decoder->png;
  TRY(png_reader_open(png, joined_file(decoder), STOKER_ERROR_CORRUPT, error));
  if (png->format.width != info->width || png->format.height != info->height)
    return FAIL(error, STOKER_ERROR_CORRUPT, "the PNG's size is not the record's");
  *planes = pixels_planes(&png->format);
  for (int32_t y = 0; y < decoder->crop.y; y++)
    TRY(png_reader_row(png, NULL, error));
  return buffer_reserve(&decoder->png_runs, pixels_row_size(&png->format), error);
}

stoker_status image_decoder_start(image_decoder *decoder, record_reader *record, uint16_t field,
                                  const image_info *info, rect crop, int *planes,
                                  stoker_error *error) {
  end_image(decoder);
  decoder->codec = info->codec;
  decoder->crop = crop;
  section data;
  TRY(find_image_data(record, field, info, &data, error));
  if (info->codec == CODEC_TILES)
    return tiles_decoder_start(&decoder->tiles, &data, info, crop, planes, error);
  if (info->codec == CODEC_PIXELS) {
    TRY(pixels_reader_open(&decoder->pixels, &data, info, crop.y + crop.height, error));
    *planes = pixels_planes(&decoder->pixels.format);
    return STOKER_OK;
  }
  TRY(section_join_chunks(&data, &decoder->file, error));
  if (info->codec == CODEC_JPEG)
    return jpeg_decoder_start(&decoder->jpeg, joined_file(decoder), info, crop, planes, error);
  return start_png(decoder, info, planes, error);
}

stoker_status image_decoder_row(image_decoder *decoder, uint8_t *row, size_t plane_stride,
                                stoker_error *error) {
  if (decoder->codec == CODEC_TILES)
    return tiles_decoder_row(&decoder->tiles, row, plane_stride, error);
  if (decoder->codec == CODEC_JPEG)
    return jpeg_decoder_row(&decoder->jpeg, row, plane_stride, error);
  if (decoder->codec == CODEC_PIXELS) {
    const uint8_t *runs;
    TRY(pixels_reader_row(&decoder->pixels, decoder->crop.y++, &runs, error));
    pixels_show(&decoder->pixels.format, runs, decoder->crop, row, plane_stride);
  } else {
    TRY(png_reader_row(&decoder->png, decoder->png_runs.data, error));
    pixels_show(&decoder->png.format, decoder->png_runs.data, decoder->crop, row, plane_stride);
  }
  return STOKER_OK;
}
