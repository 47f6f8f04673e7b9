/* Puts images in memory through transforms, with no data set. A failure fails the test. */
#ifndef STOKER_TESTS_PICTURES_H
#define STOKER_TESTS_PICTURES_H

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include "augment/any_step.h"
#include "augment/runner.h"
#include "support/images.h"

#include <cmocka.h>

#define assert_ok(call) assert_int_equal(call, STOKER_OK)

/* Free `bytes`. */
typedef struct {
  int32_t width, height;
  int channels;
  uint8_t *bytes; /* interleaved */
} picture;

static inline uint8_t *pixel_at(const picture *image, int32_t x, int32_t y) {
  return image->bytes + ((size_t)y * image->width + x) * image->channels;
}

static inline size_t picture_size(const picture *image) {
  return (size_t)image->width * image->height * image->channels;
}

/* Of up to 40 pixels a side. */
picture any_picture(random_stream *random, int channels);

plan_input input_of(const picture *image);

/* Runs a plan into a canvas of this layout and map. Free its data. */
canvas run_plan(const plan *plan, const picture *image, stoker_layout layout, const value_map *map);

picture transformed_as(plan_input input, const picture *image, const stoker_transform *transform,
                       uint64_t key);

static inline picture transformed(const picture *image, const stoker_transform *transform,
                                  uint64_t key) {
  return transformed_as(input_of(image), image, transform, key);
}

#endif
