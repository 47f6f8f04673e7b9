/* Seeded cases that every decoder of tiles must pass, on any device. */
#ifndef STOKER_TESTS_CASES_H
#define STOKER_TESTS_CASES_H

#include "base/random.h"
#include "codec/rect.h"
#include "support/images.h"

typedef struct {
  test_jpeg recipe;
  byte_buffer file;
  test_image expected;
  /* The KEPT_ reason that packing must give. Where it is KEPT_NOT or KEPT_RANGE, the packer may
   * find first that tiles are too large. */
  int kept;
} test_case;

/* Draws a JPEG: any size from 1x1, colour space, sampling, quality, entropy coding and content.
 * About two in three become tiles. */
test_case test_case_make(uint64_t seed);
void test_case_free(test_case *drawn);

/* A rectangle inside the image, which often touches an edge or is thin. */
rect test_draw_crop(random_stream *random, int32_t width, int32_t height);

#endif
