#include <png.h>
#include <stdlib.h>

#include "support/reference.h"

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
  png_set_user_limits(writer, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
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
  for (size_t i = 0; bits < 8 && i < (size_t)png->width * png->height; i++)
    samples[i] >>= 8 - bits;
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

/* Destroy both afterwards. */
static png_structp read_whole(byte_span file, int transforms, png_infop *header) {
  png_structp reader = png_create_read_struct(PNG_LIBPNG_VER_STRING, NULL, NULL, ignore_warning);
  *header = png_create_info_struct(reader);
  png_set_read_fn(reader, &file, read_bytes);
  png_read_png(reader, *header, transforms, NULL);
  return reader;
}

static void append_rows(byte_buffer *bytes, png_structp reader, png_infop header) {
  for (size_t y = 0; y < png_get_image_height(reader, header); y++)
    test_append(bytes, png_get_rows(reader, header)[y], png_get_rowbytes(reader, header));
}

test_image test_png_decode(byte_span file) {
  png_infop header;
  png_structp reader = read_whole(file,
                                  PNG_TRANSFORM_EXPAND | PNG_TRANSFORM_STRIP_16 |
                                      PNG_TRANSFORM_STRIP_ALPHA | PNG_TRANSFORM_GRAY_TO_RGB,
                                  &header);
  byte_buffer rgb = {0};
  append_rows(&rgb, reader, header);
  test_image image = {(int32_t)png_get_image_width(reader, header),
                      (int32_t)png_get_image_height(reader, header), rgb.data};
  png_destroy_read_struct(&reader, &header, NULL);
  return image;
}

byte_buffer test_png_essence(byte_span file) {
  enum { SIGNATURE_SIZE = 8, FRAME_SIZE = 12 };
  png_infop header;
  png_structp reader = read_whole(file, PNG_TRANSFORM_PACKING, &header);
  byte_buffer essence = {0};
  append_rows(&essence, reader, header);
  png_destroy_read_struct(&reader, &header, NULL);
  size_t at = SIGNATURE_SIZE;
  for (size_t size; memcmp(file.data + at + 4, "IEND", 4) != 0; at += size) {
    size = FRAME_SIZE + png_get_uint_32(file.data + at);
    if (memcmp(file.data + at + 4, "IDAT", 4) != 0)
      test_append(&essence, file.data + at, size);
  }
  test_append(&essence, file.data + at, file.size - at);
  return essence;
}
