/* What the kernels' arithmetic promises, beyond agreeing with each other. */
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>

#include "base/hash.h"
#include "base/random.h"
#include "dsp/dsp.h"

#include <cmocka.h>

static void assert_tile_survives(int16_t blocks[TILE_BLOCKS][64], size_t expected_size) {
  const int16_t *each[TILE_BLOCKS];
  tile_values ones, values;
  for (int block = 0; block < TILE_BLOCKS; block++) {
    each[block] = blocks[block];
    for (int k = 0; k < TILE_COEFFICIENTS; k++)
      ones.at[k][block] = 1;
  }
  uint8_t tile[TILE_MAX_SIZE + TILE_SLACK] = {0};
  assert_int_equal(dsp_best()->pack_tile(tile, each), expected_size);
  assert_int_equal(tile_size(tile), expected_size);
  assert_int_equal(dsp_best()->unpack_tile(&values, tile, &ones), expected_size);
  for (int block = 0; block < TILE_BLOCKS; block++)
    for (int k = 0; k < TILE_COEFFICIENTS; k++)
      assert_int_equal(values.at[k][tile_lane(block)], blocks[block][tile_zigzag[k]]);
}

static void test_each_pattern_takes_one_byte(void **state) {
  (void)state;
  dsp_best();
  int count = 0;
  for (; tile_patterns[count]; count++) {
    assert_true(count == 0 || tile_patterns[count] > tile_patterns[count - 1]);
    int16_t blocks[TILE_BLOCKS][64] = {0};
    for (int block = 0; block < TILE_BLOCKS; block++)
      blocks[block][1] = (int16_t)((int32_t)(tile_patterns[count] << (28 - 4 * block)) >> 28);
    assert_tile_survives(blocks, TILE_HEAD_SIZE + 1 + 1);
  }
  assert_int_equal(count, 1232);
}

static void test_each_width_holds_its_extremes(void **state) {
  (void)state;
  for (int width = 2; width <= 11; width++) {
    int16_t blocks[TILE_BLOCKS][64] = {0};
    for (int block = 0; block < TILE_BLOCKS; block++)
      blocks[block][0] = blocks[block][63] = (int16_t)((1 << (width - 1)) - 1) ^ -(block % 3 == 1);
    assert_tile_survives(blocks, TILE_HEAD_SIZE + 32 + 2 * (width == 11 ? 12 : width));
  }
}

static void test_colour_is_exact_for_all_chroma(void **state) {
  (void)state;
  enum { STRIDE = 256 + ROW_SLACK };
  uint8_t in[3][STRIDE] = {0}, expected[3][STRIDE], found[3][STRIDE];
  for (int luma = 0; luma < 256; luma += 51)
    for (int cb = 0; cb < 256; cb++) {
      for (int cr = 0; cr < 256; cr++)
        in[0][cr] = luma, in[1][cr] = cb, in[2][cr] = cr;
      dsp_at(CPU_SCALAR)->ycc_to_rgb((uint8_t *)expected, STRIDE, in[0], in[1], in[2], 256);
      for (cpu_level level = CPU_SCALAR + 1; level <= cpu_best_level(); level++) {
        dsp_at(level)->ycc_to_rgb((uint8_t *)found, STRIDE, in[0], in[1], in[2], 256);
        for (int c = 0; c < 3; c++)
          assert_memory_equal(found[c], expected[c], 256);
      }
    }
}

static double curve(stoker_filter kind, double t) {
  t = fabs(t);
  if (kind == STOKER_FILTER_BILINEAR)
    return fmax(1 - t, 0);
  return t < 1 ? 1.5 * t * t * t - 2.5 * t * t + 1
               : (t < 2) * (-0.5 * t * t * t + 2.5 * t * t - 4 * t + 2);
}

static void assert_weights_follow_curve(const filter *built, const axis_map *map, int32_t i) {
  double scale = (double)map->size / map->scaled, centre = (i + 0.5) * scale, total = 0;
  for (int32_t input = 0; input < map->size; input++)
    total += curve(map->filter, (input + 0.5 - centre) / fmax(scale, 1));
  int32_t sum = 0, twin = map->scaled - 1 - i;
  for (int32_t tap = 0; tap < built->taps[i]; tap++) {
    double exact = curve(map->filter, (built->first[i] + tap + 0.5 - centre) / fmax(scale, 1));
    int16_t weight = filter_weight(built, i, tap);
    assert_true(fabs(weight - exact / total * WEIGHT_ONE) < 1.02);
    assert_int_equal(weight, filter_weight(built, twin, built->taps[twin] - 1 - tap));
    sum += weight;
  }
  assert_int_equal(sum, WEIGHT_ONE);
}

static axis_map draw_axis(random_stream *random) {
  int32_t size = 1 + (int32_t)random_below(random, 1 << random_below(random, 11));
  int32_t scaled = 1 + (int32_t)random_below(random, 1 << random_below(random, 9));
  return (axis_map){0, size, scaled, 0, scaled, 1 + random_below(random, 2), 0, 0};
}

static void test_weights_are_symmetric_and_sum_to_one(void **state) {
  (void)state;
  random_stream random = {1};
  filter built = {0};
  for (int round = 0; round < 500; round++) {
    axis_map map = draw_axis(&random);
    assert_int_equal(filter_build_down(&built, &map, NULL), STOKER_OK);
    for (int32_t i = 0; i < map.count; i++)
      assert_weights_follow_curve(&built, &map, i);
  }
  filter_free(&built);
}

/* Users' runs depend on these exact weights, so this value may never change. */
static void test_weights_never_change(void **state) {
  (void)state;
  random_stream random = {2};
  filter built = {0};
  uint64_t hash = 0;
  for (int round = 0; round < 2000; round++) {
    axis_map map = draw_axis(&random);
    assert_int_equal(filter_build_down(&built, &map, NULL), STOKER_OK);
    for (int32_t i = 0; i < map.count; i++)
      for (int32_t tap = 0; tap < built.taps[i]; tap++) {
        int32_t entry[] = {built.first[i] + tap, filter_weight(&built, i, tap)};
        hash = hash_bytes(entry, sizeof entry, hash);
      }
  }
  filter_free(&built);
  assert_int_equal(hash, 0xb1d137679e29c0eb);
}

static void test_imagenet_normalization_needs_no_table(void **state) {
  (void)state;
  const normalization imagenet = {{0.485F, 0.456F, 0.406F, 0}, {0.229F, 0.224F, 0.225F, 1}};
  for (size_t count = 0; count <= 1; count++) {
    value_map map;
    value_map_build(&map, STOKER_DTYPE_FLOAT32, true, &imagenet, count);
    assert_true(map.computable);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(test_each_pattern_takes_one_byte),
      cmocka_unit_test(test_each_width_holds_its_extremes),
      cmocka_unit_test(test_colour_is_exact_for_all_chroma),
      cmocka_unit_test(test_weights_are_symmetric_and_sum_to_one),
      cmocka_unit_test(test_weights_never_change),
      cmocka_unit_test(test_imagenet_normalization_needs_no_table),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
