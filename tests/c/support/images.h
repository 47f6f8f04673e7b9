/* Makes JPEG and PNG files in memory, and decodes them whole with their own libraries, as the
 * reference. Nothing here uses Stoker's codecs. A failure ends the test program. Free a file with
 * buffer_free, and an image with test_image_free. */
#ifndef STOKER_TESTS_IMAGES_H
#define STOKER_TESTS_IMAGES_H

#include <stdbool.h>

#include "base/buffer.h"

typedef struct {
  int32_t width, height;
  uint8_t *rgb; /* height x width x 3, as stored: no orientation is applied */
} test_image;

typedef enum { TEST_YCBCR, TEST_GRAY, TEST_RGB, TEST_CMYK, TEST_YCCK } test_colour;

typedef enum {
  TEST_PHOTO, /* slopes, edges and a little grain */
  TEST_NOISE,
  TEST_FLAT,
  /* For JPEGs only, with random tables and no regard for `quality`: */
  TEST_AT_LIMIT,  /* coefficients as large as tiles allow */
  TEST_PAST_LIMIT /* the same, but for one block that is just too large */
} test_content;

/* Only the size must be set. */
typedef struct {
  int32_t width, height;
  uint64_t seed;
  test_content content;
  test_colour colour;
  uint8_t sampling[4];  /* by component, as in the frame header: {0x22} is 4:2:0. 0 means 0x11 */
  int quality;          /* 0 means 85 */
  int restart_interval; /* in MCUs */
  int orientation;      /* 0: no EXIF segment */
  int scans;            /* of a progressive file: if not 0, stop after this many */
  bool progressive, arithmetic, optimised;
  bool separate_scans; /* never interleave components */
  bool wide_tables;    /* let quantisation tables have 16-bit entries */
} test_jpeg;

/* Only the size must be set. */
typedef struct {
  int32_t width, height;
  uint64_t seed;
  test_content content;
  int channels;    /* 0 means 3 */
  int bits;        /* 0 means 8 */
  int orientation; /* 0: no eXIf chunk */
  bool palette;    /* implies one channel */
  bool interlaced;
} test_png;

byte_buffer test_jpeg_make(const test_jpeg *jpeg);
byte_buffer test_png_make(const test_png *png);

/* Decodes a JPEG or a PNG. */
test_image test_image_decode(byte_span file);
void test_image_free(test_image *image);

static inline byte_span test_span(byte_buffer buffer) {
  return (byte_span){buffer.data, buffer.size};
}

/* ---- For the makers ---- */

enum { TEST_EXIF_SIZE = 26 };

/* A TIFF header and a directory with an orientation. Odd orientations are big-endian. */
void test_exif(uint8_t exif[TEST_EXIF_SIZE], int orientation);

/* Gives height x width x channels bytes, to be freed. */
uint8_t *test_samples(int32_t width, int32_t height, int channels, test_content content,
                      uint64_t seed);

/* Zeroed, and never NULL. */
void *test_allocate(size_t size);
void test_append(byte_buffer *buffer, const void *data, size_t size);

test_image test_jpeg_decode(byte_span file);
test_image test_jpeg_decode_reduced(byte_span file, int halvings);
test_image test_png_decode(byte_span file);

#endif
