/* The order of samples and their random draws. */
#include <math.h>
#include <stdlib.h>

#include "augment/exact_math.h"
#include "augment/plan.h"
#include "base/hash.h"
#include "base/permutation.h"
#include "base/random.h"
#include "fixture.h"
#include "loader/order.h"

static void test_shuffle_is_one_to_one(void **state) {
  (void)state;
  for (uint64_t size = 1; size < 5000; size += 1 + size / 8) {
    uint8_t *seen = test_allocate(size);
    for (uint64_t position = 0; position < size; position++) {
      uint64_t index = permute(random_key(size, 0), size, position);
      assert_true(index < size && !seen[index]++);
    }
    free(seen);
  }
}

static double chi_square(const int *counts, int cells, double expected) {
  double sum = 0;
  for (int i = 0; i < cells; i++)
    sum += counts[i] ? pow(counts[i] - expected, 2) / expected : 0;
  return sum;
}

static void test_all_orders_of_five_are_equally_likely(void **state) {
  (void)state;
  enum { ORDERS = 120, EACH = 200, CELLS = 5 * 5 * 5 * 5 * 5 };
  static int counts[CELLS];
  int different = 0;
  for (int epoch = 0; epoch < ORDERS * EACH; epoch++) {
    uint64_t cell = 0;
    for (int position = 0; position < 5; position++)
      cell = 5 * cell + permute(random_key(0, epoch), 5, position);
    different += !counts[cell]++;
  }
  assert_int_equal(different, ORDERS);
  /* A fair shuffle exceeds this once in ten thousand seeds. */
  assert_true(chi_square(counts, CELLS, EACH) < 186);
}

static void test_neighbours_in_an_epoch_are_unrelated(void **state) {
  (void)state;
  enum { PARTS = 16, SIZE = PARTS * PARTS * 400 };
  int counts[PARTS * PARTS] = {0};
  for (uint64_t position = 0; position < SIZE; position++)
    counts[permute(1, SIZE, position) * PARTS / SIZE * PARTS +
           permute(1, SIZE, (position + 1) % SIZE) * PARTS / SIZE]++;
  assert_true(chi_square(counts, PARTS * PARTS, 400) < 313);
}

static void test_exact_math_agrees_with_libm(void **state) {
  (void)state;
  for (int i = -300; i <= 300; i++) {
    double x = i / 10.0;
    assert_true(fabs(exact_exp(x) / exp(x) - 1) < 1e-14);
    assert_true(fabs(exact_log(exp(x)) - x) < 1e-14);
  }
}

/* A saved state must resume with the same samples in every later version, so this value changes
 * only with ORDER_VERSION, and the old order then stays for old states. */
static void test_order_and_draws_never_change(void **state) {
  (void)state;
  stoker_transform *transform;
  expect_ok(stoker_transform_create(&transform, NULL));
  expect_ok(stoker_transform_random_resized_crop(transform, 40, 40, 0.08, 1, 0.75, 4.0 / 3,
                                                 STOKER_FILTER_BILINEAR, NULL));
  expect_ok(stoker_transform_random_crop(transform, 32, 32, NULL, 0, 0, NULL, NULL));
  expect_ok(stoker_transform_horizontal_flip(transform, 0.5, NULL));
  sample_order order = {
      .size = 1281167, .seed = 42, .batch_size = 1, .world_size = 1, .shuffle = 1};
  plan_input image = {.width = 500, .height = 375, .orientation = 1, .channels = 3};
  uint64_t hash = 0;
  for (int i = 0; i < 2000; i++) {
    sample next = order_sample(&order, (order_place){i % 7, i}, 0);
    plan plan;
    expect_ok(plan_draw(&plan, transform, &image, next.key, NULL));
    axis_map x = plan.ops[0].view.x, y = plan.ops[0].view.y;
    int64_t drawn[] = {next.index, x.start, x.size, x.offset, x.mirror, y.start, y.size, y.offset};
    hash = hash_bytes(drawn, sizeof drawn, hash);
  }
  stoker_transform_destroy(transform);
  assert_int_equal(hash, 0x266b3cdd95d09b82);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(test_shuffle_is_one_to_one),
      cmocka_unit_test(test_all_orders_of_five_are_equally_likely),
      cmocka_unit_test(test_neighbours_in_an_epoch_are_unrelated),
      cmocka_unit_test(test_exact_math_agrees_with_libm),
      cmocka_unit_test(test_order_and_draws_never_change),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
