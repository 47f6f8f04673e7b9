#include "augment/any_step.h"

#include <stdlib.h>

static void expect_taken(stoker_status status) {
  if (status != STOKER_OK)
    abort();
}

static stoker_status append_move(stoker_transform *to, random_stream *random, stoker_filter filter,
                                 const uint8_t *fill) {
  static const double degrees[] = {-180, 180}, translate[] = {0.3, 0.2}, scale[] = {0.5, 2};
  static const double shear[] = {-20, 20, -10, 30}, centre[] = {3, 7.5};
  int32_t width = draw_whole(random, 1, 40), height = draw_whole(random, 1, 40), padding[4];
  for (int side = 0; side < 4; side++)
    padding[side] = draw_whole(random, 0, 6);
  stoker_border border = draw_up_to(random, STOKER_BORDER_SYMMETRIC);
  double angle = 15 * draw_whole(random, -12, 12);
  switch (draw_up_to(random, 8)) {
  case 0:
    return stoker_transform_random_resized_crop(to, height, width, 0.2, 1, 0.5, 2, filter, NULL);
  case 1:
    return stoker_transform_random_crop(to, height, width, padding, true, border, fill, NULL);
  case 2:
    return stoker_transform_horizontal_flip(to, 0.8, NULL);
  case 3:
    return stoker_transform_vertical_flip(to, 0.8, NULL);
  case 4:
    return stoker_transform_pad(to, padding, border, fill, NULL);
  case 5:
    return stoker_transform_random_affine(to, degrees, translate, scale, shear, NULL, filter,
                                          border, fill, NULL);
  case 6:
    return stoker_transform_random_affine(to, NULL, translate, NULL, NULL, NULL, filter, border,
                                          fill, NULL);
  case 7:
    return stoker_transform_random_rotation(to, degrees, false, centre, filter, fill, NULL);
  default:
    return stoker_transform_random_rotation(to, (double[]){angle, angle}, true, NULL, filter, fill,
                                            NULL);
  }
}

void append_any_move(stoker_transform *transform, random_stream *random, stoker_filter filter,
                     const uint8_t *fill) {
  expect_taken(append_move(transform, random, filter, fill));
}

static stoker_status append_colouring(stoker_transform *to, random_stream *random) {
  static const double factor[] = {0.3, 1.8}, hue[] = {-0.5, 0.5}, sigma[] = {0.1, 4};
  static const double scale[] = {0.02, 0.5}, ratio[] = {0.3, 3.3};
  int32_t across = draw_whole(random, 0, 9), down = draw_whole(random, 0, 9);
  stoker_adjustment adjustment = draw_up_to(random, STOKER_ADJUST_INVERT);
  double amount = draw_up_to(random, adjustment == STOKER_ADJUST_SOLARIZE ? 255 : 8);
  switch (draw_up_to(random, 7)) {
  case 0:
    return stoker_transform_color_jitter(to, factor, factor, factor, hue, NULL);
  case 1:
    return stoker_transform_grayscale(to, across % 2 ? 1 : 3, NULL);
  case 2:
    return stoker_transform_gaussian_blur(to, 2 * across + 1, 2 * down + 1, sigma, NULL);
  case 3:
    return stoker_transform_random_erasing(to, 0.9, scale, ratio, &amount, across % 2, NULL);
  default:
    return stoker_transform_random_adjust(to, adjustment, amount, 0.9, NULL);
  }
}

void append_any_colouring(stoker_transform *transform, random_stream *random) {
  expect_taken(append_colouring(transform, random));
}

void append_any_step(stoker_transform *transform, random_stream *random) {
  static const uint8_t fill[] = {10, 120, 250, 77};
  stoker_filter filter = draw_up_to(random, STOKER_FILTER_BICUBIC);
  stoker_border border = draw_up_to(random, STOKER_BORDER_SYMMETRIC);
  double zoom = draw_whole(random, 5, 20) / 10.0;
  int kind = draw_up_to(random, 10);
  if (kind == 0)
    expect_taken(stoker_transform_rand_augment(transform, 2, 9, 31, filter, fill, NULL));
  else if (kind == 1)
    expect_taken(stoker_transform_trivial_augment_wide(transform, 31, filter, fill, NULL));
  else if (kind == 2)
    expect_taken(stoker_transform_random_affine(transform, NULL, (double[]){0.2, 0.2},
                                                (double[]){zoom, zoom}, NULL, NULL, filter, border,
                                                fill, NULL));
  else if (kind < 7)
    append_any_move(transform, random, filter, fill);
  else
    append_any_colouring(transform, random);
}
