/* The random values: that they have their distributions, and never change. */
#include "augment/mix.h"
#include "base/hash.h"
#include "pictures.h"

enum { DRAWS = 20000 };

static int compare(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Kolmogorov and Smirnov's test at 0.1%, of values that went through their distribution function.
 */
static void assert_uniform(double shares[DRAWS]) {
  qsort(shares, DRAWS, sizeof *shares, compare);
  for (int i = 0; i < DRAWS; i++)
    assert_true(fabs(shares[i] - (i + 0.5) / DRAWS) < 1.95 / sqrt(DRAWS));
}

static void test_sine_and_cosine_agree_with_libm(void **state) {
  (void)state;
  for (int i = -8000; i <= 8000; i++) {
    double degrees = i / 10.0;
    assert_true(fabs(exact_sin(degrees) - sin(degrees * M_PI / 180)) < 1e-14);
    assert_true(fabs(exact_cos(degrees) - cos(degrees * M_PI / 180)) < 1e-14);
  }
  assert_true(exact_sin(180) == 0 && exact_cos(-90) == 0 && exact_sin(270) == -1);
}

static void test_erasing_noise_is_normal(void **state) {
  (void)state;
  static double shares[DRAWS];
  for (int i = 0; i < DRAWS; i++)
    shares[i] = erfc(-normal_noise(1, i) / M_SQRT2) / 2;
  assert_uniform(shares);
}

/* These three have distribution functions in closed form. */
static void test_mixup_weights_follow_beta(void **state) {
  (void)state;
  static double shares[DRAWS];
  for (int halves = 1; halves <= 4; halves *= 2) {
    double alpha = halves / 2.0;
    stoker_transform transform = {0};
    assert_ok(stoker_transform_mix(&transform, alpha, 0, NULL));
    for (int i = 0; i < DRAWS; i++) {
      double x = mix_draw(&transform, i, 8, 8).weight;
      shares[i] = alpha < 1 ? asin(sqrt(x)) / M_PI_2 : alpha == 1 ? x : x * x * (3 - 2 * x);
    }
    assert_uniform(shares);
  }
}

static void test_colour_jitter_takes_each_order_equally_often(void **state) {
  (void)state;
  const double factor[] = {0.5, 1.5}, hue[] = {-0.1, 0.1};
  stoker_transform transform = {0};
  assert_ok(stoker_transform_color_jitter(&transform, factor, factor, factor, hue, NULL));
  int counts[256] = {0}, orders = 0;
  for (int key = 0; key < 24 * 400; key++) {
    plan plan;
    assert_ok(plan_draw(&plan, &transform, &(plan_input){8, 8, 1, .channels = 3}, key, NULL));
    int order = 0;
    for (const plan_op *op = plan.ops + 1; op <= plan_last(&plan); op++)
      order = 4 * order +
              (op->kind == OP_TONE ? op->tone.kind == TONE_CONTRAST : 2 + (op->kind == OP_HUE));
    counts[order]++;
  }
  for (int order = 0; order < 256; order++)
    if (counts[order]) {
      assert_in_range(counts[order], 320, 480);
      orders++;
    }
  assert_int_equal(orders, 24);
}

/* A saved state must resume with the same samples, in every later version and on every machine, so
 * these values may never change. */
static void test_draws_and_pixels_never_change(void **state) {
  (void)state;
  uint8_t bytes[37 * 29 * MAX_CHANNELS];
  random_stream random = {3};
  for (size_t i = 0; i < sizeof bytes; i++)
    bytes[i] = i / 32 + draw_up_to(&random, 100);
  uint64_t hash = 0;
  for (uint64_t key = 0; key < 1000; key++) {
    stoker_transform transform = {0};
    append_any_step(&transform, &random);
    picture made = transformed(&(picture){37, 29, 1 + key % MAX_CHANNELS, bytes}, &transform, key);
    hash = hash_bytes(made.bytes, picture_size(&made), hash);
    free(made.bytes);
  }
  assert_int_equal(hash, 0x163932d9530832c6);
}

static void test_mixing_draws_never_change(void **state) {
  (void)state;
  stoker_transform transform = {0};
  assert_ok(stoker_transform_mix(&transform, 0.2, 1, NULL));
  uint64_t hash = 0;
  for (uint64_t key = 0; key < 1000; key++) {
    mix_plan mix = mix_draw(&transform, key, 224, 160);
    hash = hash_bytes(&mix.box, sizeof mix.box, hash + bits_of(mix.weight) + mix.cuts);
  }
  assert_int_equal(hash, 0xeadb54aa853e930b);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(test_sine_and_cosine_agree_with_libm),
      cmocka_unit_test(test_erasing_noise_is_normal),
      cmocka_unit_test(test_mixup_weights_follow_beta),
      cmocka_unit_test(test_colour_jitter_takes_each_order_equally_often),
      cmocka_unit_test(test_draws_and_pixels_never_change),
      cmocka_unit_test(test_mixing_draws_never_change),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
