/* Seeded JPEGs of every kind, against libjpeg-turbo's full decode. */
#include "harness.h"

#include <inttypes.h>

enum { CASES = 700, CROPS = 6 };

static test_case draw_case(uint64_t seed) {
  test_case drawn = test_case_make(seed);
  const test_jpeg *jpeg = &drawn.recipe;
  name_case("case %" PRIu64 " (%dx%d, colour %d, sampling %02x %02x %02x, content %d, scans %d)",
            seed, jpeg->width, jpeg->height, jpeg->colour, jpeg->sampling[0], jpeg->sampling[1],
            jpeg->sampling[2], jpeg->content, jpeg->scans);
  return drawn;
}

static void test_crops_of_tiles_equal_the_full_decode(void **state) {
  (void)state;
  uint64_t count = case_count(CASES), reasons[KEPT_SIZE + 1] = {0}, tiled_at_limit = 0;
  for (uint64_t seed = 0; seed < count; seed++) {
    test_case drawn = draw_case(seed);
    stored_image *stored = store(test_span(drawn.file), STOKER_STORE_FAST);
    int kept = stored->info.kept;
    if (kept != KEPT_SIZE || (drawn.kept != KEPT_NOT && drawn.kept != KEPT_RANGE))
      assert_int_equal(kept, drawn.kept);
    assert_int_equal(stored->info.codec, kept ? CODEC_JPEG : CODEC_TILES);
    reasons[kept]++;
    tiled_at_limit += !kept && drawn.recipe.content == TEST_AT_LIMIT;
    expect_crops(stored, &drawn.expected, CROPS, seed);
    stored_free(stored);
    test_case_free(&drawn);
  }
  assert_true(reasons[KEPT_NOT] > count / 2);
  assert_true(tiled_at_limit > count / 8);
  for (int kept = KEPT_COLOUR; kept <= KEPT_SIZE; kept++)
    assert_true(reasons[kept] > 0);
}

static void test_crops_of_kept_bytes_equal_the_full_decode(void **state) {
  (void)state;
  for (uint64_t seed = 0; seed < case_count(CASES); seed++) {
    test_case drawn = draw_case(seed);
    stored_image *stored = store(test_span(drawn.file), STOKER_STORE_ORIGINAL);
    assert_int_equal(stored->info.codec, CODEC_JPEG);
    expect_crops(stored, &drawn.expected, CROPS, seed);
    stored_free(stored);
    test_case_free(&drawn);
  }
}

static void test_reduced_crops_equal_the_scaled_decode(void **state) {
  (void)state;
  for (uint64_t seed = 0; seed < case_count(CASES); seed++) {
    test_case drawn = draw_case(seed);
    stored_image *stored =
        store(test_span(drawn.file), seed % 4 ? STOKER_STORE_FAST : STOKER_STORE_ORIGINAL);
    stored->reduction = 1 + (int)(seed % 3);
    test_image expected = test_jpeg_decode_reduced(test_span(drawn.file), stored->reduction);
    expect_crops(stored, &expected, CROPS, seed);
    test_image_free(&expected);
    stored_free(stored);
    test_case_free(&drawn);
  }
}

static void test_restored_jpeg_differs_only_in_its_entropy_coding(void **state) {
  (void)state;
  for (uint64_t seed = 0; seed < case_count(CASES) / 2; seed++) {
    test_case drawn = draw_case(seed);
    stored_image *stored = store(test_span(drawn.file), STOKER_STORE_FAST);
    expect_restored(stored, test_span(drawn.file));
    stored_free(stored);
    test_case_free(&drawn);
  }
}

/* Upsampling goes wrong at edges: those of the image, of MCUs, of bands and of the crop. */
static void test_a_crop_may_start_at_any_row_and_column(void **state) {
  (void)state;
  static const uint8_t samplings[] = {0x11, 0x21, 0x22, 0x12, 0x41};
  for (size_t i = 0; i < 2 * COUNT_OF(samplings); i++) {
    test_jpeg jpeg = {67, 70, .content = TEST_NOISE, .sampling = {samplings[i / 2]}};
    name_case("sampling %02x", jpeg.sampling[0]);
    byte_buffer file = test_jpeg_make(&jpeg);
    test_image expected = test_image_decode(test_span(file));
    stored_image *stored = store(test_span(file), (stoker_store)(i % 2));
    assert_int_equal(stored->info.codec, i % 2 ? CODEC_JPEG : CODEC_TILES);
    for (int32_t x = 0; x < jpeg.width; x++)
      expect_crop(stored, &expected, (rect){x, 0, 1, 3});
    for (int32_t y = 0; y < jpeg.height; y++)
      expect_crop(stored, &expected, (rect){31, y, 2, jpeg.height - y});
    stored_free(stored);
    test_image_free(&expected);
    buffer_free(&file);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(test_crops_of_tiles_equal_the_full_decode),
      cmocka_unit_test(test_crops_of_kept_bytes_equal_the_full_decode),
      cmocka_unit_test(test_reduced_crops_equal_the_scaled_decode),
      cmocka_unit_test(test_restored_jpeg_differs_only_in_its_entropy_coding),
      cmocka_unit_test(test_a_crop_may_start_at_any_row_and_column),
  };
  return cmocka_run_group_tests(tests, harness_start, harness_end);
}
