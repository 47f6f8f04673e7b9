/* MixUp and CutMix on batches whose every element says where it came from. */
#include "augment/mix.h"
#include "pictures.h"

enum { WIDTH = 13, HEIGHT = 9, PIXELS = WIDTH * HEIGHT, MOST_ROWS = 4 };

/* Whole numbers that every dtype holds exactly. */
static float original(int row, int element) {
  return (float)(60 * row + element % 59);
}

static void check_batch(const mix_plan *mix, canvas sample, int rows) {
  stoker_dtype dtype = canvas_dtype(&sample);
  int count = PIXELS * sample.channels;
  size_t size = dtype_size(dtype);
  sample.data = test_allocate(rows * count * size);
  for (int i = 0; i < rows * count; i++)
    memcpy(sample.data + i * size, &(uint32_t){to_dtype(original(i / count, i % count), dtype)},
           size);
  byte_buffer scratch = {0};
  assert_ok(mix_run(mix, &sample, rows, &scratch, NULL));

  const double tolerances[] = {[STOKER_DTYPE_UINT8] = 0.501,
                               [STOKER_DTYPE_FLOAT32] = 1e-4,
                               [STOKER_DTYPE_FLOAT16] = 0.063,
                               [STOKER_DTYPE_BFLOAT16] = 0.501};
  int wrong = 0;
  for (int i = 0; i < rows * count; i++) {
    int row = i / count, element = i % count;
    int pixel = sample.layout == STOKER_LAYOUT_NCHW ? element % PIXELS : element / sample.channels;
    int x = pixel % WIDTH - mix->box.x, y = pixel / WIDTH - mix->box.y;
    bool in_box = x >= 0 && x < mix->box.width && y >= 0 && y < mix->box.height;
    double own = mix->cuts ? (float)!in_box : mix->weight;
    double expected =
        own * original(row, element) + (1 - own) * original((row + rows - 1) % rows, element);
    uint32_t bits = 0;
    memcpy(&bits, sample.data + i * size, size);
    wrong += fabs(from_dtype(bits, dtype) - expected) > tolerances[dtype];
  }
  assert_int_equal(wrong, 0);
  buffer_free(&scratch);
  free(sample.data);
}

static void test_each_row_takes_from_the_one_before(void **state) {
  (void)state;
  stoker_transform transform = {0};
  assert_ok(stoker_transform_mix(&transform, 1, 1, NULL));
  random_stream random = {1};
  int cuts = 0;
  for (uint64_t key = 0; key < 300; key++) {
    mix_plan mix = mix_draw(&transform, key, WIDTH, HEIGHT);
    cuts += mix.cuts;
    if (mix.cuts)
      assert_true(fabs(1 - mix.weight - (double)mix.box.width * mix.box.height / PIXELS) < 1e-6);
    value_map map = {.dtype = draw_whole(&random, STOKER_DTYPE_UINT8, STOKER_DTYPE_BFLOAT16)};
    canvas sample = {NULL,
                     WIDTH,
                     HEIGHT,
                     key % 2,
                     map.dtype == STOKER_DTYPE_UINT8 ? NULL : &map,
                     draw_whole(&random, 1, MAX_CHANNELS),
                     0};
    check_batch(&mix, sample, draw_whole(&random, 1, MOST_ROWS));
  }
  assert_in_range(cuts, 120, 180);
}

static void test_an_alpha_of_zero_leaves_its_kind_out(void **state) {
  (void)state;
  for (int cuts = 0; cuts <= 1; cuts++) {
    stoker_transform transform = {0};
    assert_ok(stoker_transform_mix(&transform, 1e-9 * !cuts, 1e9 * cuts, NULL));
    assert_true(transform_mixes(&transform));
    assert_int_equal(transform_has_mixup(&transform), !cuts);
    for (uint64_t key = 0; key < 100; key++) {
      mix_plan mix = mix_draw(&transform, key, WIDTH, HEIGHT);
      assert_true(mix.cuts == cuts && mix.weight >= 0 && mix.weight <= 1);
    }
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(test_each_row_takes_from_the_one_before),
      cmocka_unit_test(test_an_alpha_of_zero_leaves_its_kind_out),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
