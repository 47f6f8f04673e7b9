#include <png.h>
#include <stdlib.h>

#include "support/images.h"

static void write_bytes(png_structp writer, png_bytep data, size_t size) {
  test_append(png_get_io_ptr(writer), data, size);
}

static void ignore_flush(png_structp writer) {
  (void)writer;
}

static void set_palette(png_structp writer, png_infop header, int bits, uint64_t seed) {
  int entries = 1 << bits;
  uint8_t *bytes = test_samples(entries, 1, 4, TEST_NOISE, ~seed);
  png_set_PLTE(writer, header, (png_const_colorp)bytes, entries);
  png_set_tRNS(writer, header, bytes + (size_t)3 * entries, entries / 2, NULL);
  free(bytes);
}

byte_buffer test_png_make(const test_png *png) {
  static const int types[] = {PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA, PNG_COLOR_TYPE_RGB,
                              PNG_COLOR_TYPE_RGB_ALPHA};
  int channels = png->palette ? 1 : png->channels ? png->channels : 3;
  int bits = png->bits ? png->bits : 8, pixel_size = channels * (bits == 16 ? 2 : 1);
  byte_buffer file = {0};
  png_structp writer = png_create_write_struct(PNG_LIBPNG_VER_STRING, NULL, NULL, NULL);
  png_infop header = png_create_info_struct(writer);
  png_set_write_fn(writer, &file, write_bytes, ignore_flush);
  png_set_IHDR(writer, header, png->width, png->height, bits,
               png->palette ? PNG_COLOR_TYPE_PALETTE : types[channels - 1], png->interlaced,
               PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
  if (png->palette)
    set_palette(writer, header, bits, png->seed);
  png_set_gAMA(writer, header, 1.0); /* which a decoder must not act on */
  png_write_info(writer, header);
  if (png->orientation) {
    uint8_t exif[TEST_EXIF_SIZE];
    test_exif(exif, png->orientation);
    png_write_chunk(writer, (png_const_bytep) "eXIf", exif, sizeof exif);
  }
  png_set_packing(writer);
  uint8_t *samples = test_samples(png->width, png->height, pixel_size, png->content, png->seed);
  for (int passes = png_set_interlace_handling(writer); passes > 0; passes--)
    for (int32_t y = 0; y < png->height; y++)
      png_write_row(writer, samples + (size_t)y * png->width * pixel_size);
  free(samples);
  png_write_chunk(writer, (png_const_bytep) "tEXt", (png_const_bytep) "Title\0Test", 10);
  png_write_end(writer, NULL);
  png_destroy_write_struct(&writer, &header);
  return file;
}

static void read_bytes(png_structp reader, png_bytep to, size_t size) {
  byte_span *rest = png_get_io_ptr(reader);
  if (size > rest->size)
    png_error(reader, "the file is truncated");
  memcpy(to, rest->data, size);
  *rest = (byte_span){rest->data + size, rest->size - size};
}

static void ignore_warning(png_structp reader, png_const_charp message) {
  (void)reader;
  (void)message;
}

test_image test_png_decode(byte_span file) {
  png_structp reader = png_create_read_struct(PNG_LIBPNG_VER_STRING, NULL, NULL, ignore_warning);
  png_infop header = png_create_info_struct(reader);
  png_set_read_fn(reader, &file, read_bytes);
  png_read_png(reader, header,
               PNG_TRANSFORM_EXPAND | PNG_TRANSFORM_STRIP_16 | PNG_TRANSFORM_STRIP_ALPHA |
                   PNG_TRANSFORM_GRAY_TO_RGB,
               NULL);
  size_t width = png_get_image_width(reader, header), height = png_get_image_height(reader, header);
  test_image image = {(int32_t)width, (int32_t)height, test_allocate(width * height * 3)};
  for (size_t y = 0; y < height; y++)
    memcpy(image.rgb + y * width * 3, png_get_rows(reader, header)[y], width * 3);
  png_destroy_read_struct(&reader, &header, NULL);
  return image;
}
