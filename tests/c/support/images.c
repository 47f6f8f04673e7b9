#include "support/images.h"

#include <stdlib.h>

#include "base/random.h"

void *test_allocate(size_t size) {
  void *memory = calloc(1, size ? size : 1);
  if (!memory)
    abort();
  return memory;
}

void test_append(byte_buffer *buffer, const void *data, size_t size) {
  if (buffer_append(buffer, data, size, NULL) != STOKER_OK)
    abort();
}

void test_exif(uint8_t exif[TEST_EXIF_SIZE], int orientation) {
  static const uint8_t big[TEST_EXIF_SIZE] = "MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01";
  static const uint8_t little[TEST_EXIF_SIZE] = "II*\0\x08\0\0\0\x01\0\x12\x01\x03\0\x01\0\0\0";
  enum { VALUE_AT = 18 };
  memcpy(exif, orientation % 2 ? big : little, TEST_EXIF_SIZE);
  exif[VALUE_AT + orientation % 2] = (uint8_t)orientation;
}

uint8_t *test_samples(int32_t width, int32_t height, int channels, test_content content,
                      uint64_t seed) {
  uint8_t *samples = test_allocate((size_t)width * height * channels);
  random_stream random = {seed};
  for (int channel = 0; channel < channels; channel++) {
    uint64_t level = random_below(&random, 256), cell = 5 + random_below(&random, 30);
    uint64_t across = random_below(&random, 9), down = random_below(&random, 9);
    for (uint64_t y = 0; y < (uint64_t)height; y++) {
      for (uint64_t x = 0; x < (uint64_t)width; x++) {
        uint64_t value = level;
        if (content == TEST_NOISE)
          value = random_next(&random);
        else if (content != TEST_FLAT)
          value += (x * across + y * down) / 4 + (x / cell + y / cell) % 2 * 70 +
                   random_below(&random, 12);
        samples[(y * width + x) * channels + channel] = (uint8_t)value;
      }
    }
  }
  return samples;
}

test_image test_image_decode(byte_span file) {
  return file.data[0] == 0xFF ? test_jpeg_decode(file) : test_png_decode(file);
}

void test_image_free(test_image *image) {
  free(image->rgb);
  *image = (test_image){0};
}
