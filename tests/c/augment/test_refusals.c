/* What can't be done is refused before the first sample, whatever is drawn, and with its cause. */
#include <float.h>

#include "pictures.h"

static stoker_error error;

static void assert_refused(stoker_status status, const char *cause) {
  assert_int_equal(status, STOKER_ERROR_ARGUMENT);
  if (!strstr(error.message, cause))
    fail_msg("\"%s\" is not in: %s", cause, error.message);
}

/* For an image of 32 x 32. All keys must agree. */
static stoker_status planned(const stoker_transform *transform, int channels) {
  plan plan;
  const plan_input input = {32, 32, 1, .channels = channels};
  stoker_status status = plan_draw(&plan, transform, &input, 0, &error);
  for (uint64_t key = 1; key < 30; key++)
    assert_int_equal(plan_draw(&plan, transform, &input, key, &error), status);
  return status;
}

static stoker_transform sometimes(const stoker_transform *steps) {
  stoker_transform outer = {0};
  assert_ok(stoker_transform_random_apply(&outer, steps, 0.5, NULL));
  return outer;
}

static stoker_transform random_crop(int32_t side, int32_t padding) {
  stoker_transform crop = {0};
  const int32_t sides[] = {padding, padding, padding, padding};
  assert_ok(stoker_transform_random_crop(&crop, side, side, sides, false, 0, NULL, NULL));
  return crop;
}

static void test_a_size_that_varies_needs_a_later_step_to_set_it(void **state) {
  (void)state;
  stoker_transform smaller = random_crop(20, 0), chain = sometimes(&smaller);
  assert_refused(planned(&chain, 3), "RandomApply makes the size vary");
  assert_false(transform_fits_all_sizes(&chain));
  assert_ok(stoker_transform_center_crop(&chain, 24, 24, NULL));
  assert_ok(planned(&chain, 3));

  assert_ok(stoker_transform_random_rotation(&chain, (double[]){0, 90}, true, NULL, 0, NULL, NULL));
  assert_refused(planned(&chain, 3), "RandomRotation with expand makes the size vary");
  stoker_transform too_large = chain;
  assert_ok(stoker_transform_random_crop(&too_large, 25, 25, NULL, false, 0, NULL, NULL));
  assert_refused(planned(&too_large, 3), "may be as small as 24 x 24");
  assert_ok(stoker_transform_random_crop(&chain, 24, 24, NULL, false, 0, NULL, NULL));
  assert_ok(planned(&chain, 3));
}

static void test_random_apply_may_hold_a_crop_to_the_same_size(void **state) {
  (void)state;
  stoker_transform shift = random_crop(32, 4), chain = sometimes(&shift), sized = {0};
  assert_ok(planned(&chain, 3));
  assert_false(transform_fits_all_sizes(&chain));
  assert_ok(stoker_transform_resize(&sized, 32, 32, 0, NULL));
  assert_ok(stoker_transform_random_apply(&sized, &chain, 0.5, NULL));
  assert_true(transform_fits_all_sizes(&sized));
}

static void test_values_must_fit_the_channels(void **state) {
  (void)state;
  const double three[] = {0.5, 0.5, 0.5}, scale[] = {0.1, 0.2};
  stoker_transform normalize = {0}, erase = {0}, gray = {0};
  assert_ok(stoker_transform_normalize(&normalize, three, three, 3, NULL));
  assert_refused(planned(&normalize, 1), "Normalize has 3 values for an image of 1 channel.");
  assert_ok(stoker_transform_random_erasing(&erase, 0.01, scale, scale, three, 3, NULL));
  assert_refused(planned(&erase, 4), "RandomErasing has 3 values for an image of 4 channels");

  assert_ok(stoker_transform_grayscale(&gray, 3, NULL));
  stoker_transform chain = sometimes(&gray);
  assert_ok(planned(&chain, 3));
  assert_refused(planned(&chain, 1), "Use RandomGrayscale");
  assert_ok(stoker_transform_normalize(&gray, three, three, 3, NULL));
  assert_ok(planned(&gray, 1));
}

static void test_a_step_is_refused_where_scaling_would_change_it(void **state) {
  (void)state;
  const double half[] = {0.5, 0.5};
  stoker_transform chain = {0}, invert = {0};
  assert_ok(stoker_transform_random_adjust(&invert, STOKER_ADJUST_INVERT, 0, 1, NULL));
  assert_ok(stoker_transform_normalize(&chain, half, half, 1, NULL));
  assert_refused(stoker_transform_random_apply(&chain, &invert, 1, &error),
                 "RandomInvert changes colours");
  assert_int_equal(chain.step_count, 0);
  assert_refused(stoker_transform_random_apply(&invert, &chain, 1, &error), "can't hold");
  assert_refused(stoker_transform_random_rotation(&chain, half, false, NULL, 0, NULL, &error),
                 "pads with a constant");
  assert_ok(stoker_transform_random_erasing(&chain, 1, half, half, NULL, 0, NULL));
  assert_refused(stoker_transform_horizontal_flip(&chain, 1, &error),
                 "put RandomHorizontalFlip before it");
  assert_ok(stoker_transform_mix(&invert, 1, 0, NULL));
  assert_refused(stoker_transform_grayscale(&invert, 1, &error), "put Grayscale before them");
}

static void test_bad_arguments_are_refused_by_name(void **state) {
  (void)state;
  const double backwards[] = {2, 1}, unknown[] = {NAN, 1}, one[] = {1, 1};
  stoker_transform chain = {0};
  assert_refused(stoker_transform_color_jitter(&chain, NULL, backwards, NULL, NULL, &error),
                 "contrast");
  assert_refused(stoker_transform_color_jitter(&chain, NULL, NULL, NULL, one, &error), "hue");
  assert_refused(stoker_transform_random_rotation(&chain, unknown, false, NULL, 0, NULL, &error),
                 "degrees");
  assert_refused(stoker_transform_gaussian_blur(&chain, 4, 3, one, &error), "odd");
  assert_refused(stoker_transform_gaussian_blur(&chain, 3, -3, one, &error), "odd");
  assert_refused(stoker_transform_random_adjust(&chain, STOKER_ADJUST_POSTERIZE, 9, 1, &error),
                 "bits");
  assert_refused(stoker_transform_rand_augment(&chain, 2, 31, 31, 0, NULL, &error), "magnitude");
  assert_refused(stoker_transform_mix(&chain, 0, 0, &error), "alpha");
  assert_ok(stoker_transform_rand_augment(&chain, MAX_STEPS, 9, 31, 0, NULL, NULL));
  assert_refused(stoker_transform_grayscale(&chain, 1, &error), "at most");
  assert_ok(planned(&chain, 3));
}

static void test_a_warp_that_collapses_the_image_gives_the_fill(void **state) {
  (void)state;
  const double tiny[] = {DBL_MIN, DBL_MIN}, flat[] = {90, 90, 90, 90};
  uint8_t bytes[16] = {0};
  for (int filter = STOKER_FILTER_NEAREST; filter <= STOKER_FILTER_BICUBIC; filter++) {
    stoker_transform chain = {0};
    assert_ok(stoker_transform_random_affine(&chain, NULL, NULL, filter ? tiny : NULL,
                                             filter % 2 ? NULL : flat, NULL, filter, 0,
                                             (uint8_t[4]){9}, NULL));
    picture found = transformed(&(picture){4, 4, 1, bytes}, &chain, 0);
    for (int i = 0; i < 16; i++)
      assert_int_equal(found.bytes[i], 9);
    free(found.bytes);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(test_a_size_that_varies_needs_a_later_step_to_set_it),
      cmocka_unit_test(test_random_apply_may_hold_a_crop_to_the_same_size),
      cmocka_unit_test(test_values_must_fit_the_channels),
      cmocka_unit_test(test_a_step_is_refused_where_scaling_would_change_it),
      cmocka_unit_test(test_bad_arguments_are_refused_by_name),
      cmocka_unit_test(test_a_warp_that_collapses_the_image_gives_the_fill),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
