#include "harness.h"

#include <inttypes.h>

static const test_png types[] = {
    {.channels = 1, .bits = 1},   {.channels = 1, .bits = 2},   {.channels = 1, .bits = 4},
    {.channels = 1, .bits = 8},   {.channels = 1, .bits = 16},  {.channels = 2, .bits = 8},
    {.channels = 2, .bits = 16},  {.channels = 3, .bits = 8},   {.channels = 3, .bits = 16},
    {.channels = 4, .bits = 8},   {.channels = 4, .bits = 16},  {.palette = true, .bits = 1},
    {.palette = true, .bits = 2}, {.palette = true, .bits = 4}, {.palette = true, .bits = 8}};

static void test_every_type_crops_and_restores_exactly(void **state) {
  (void)state;
  uint64_t as_pixels[COUNT_OF(types)] = {0};
  for (uint64_t seed = 0; seed < case_count(8 * COUNT_OF(types)); seed++) {
    random_stream random = {seed};
    test_png png = types[seed % COUNT_OF(types)];
    uint64_t longest = random_below(&random, 4) ? 20 : 200;
    png.width = 1 + (int32_t)random_below(&random, longest);
    png.height = 1 + (int32_t)random_below(&random, longest);
    png.seed = seed;
    png.content = (test_content)random_below(&random, TEST_FLAT + 1);
    png.interlaced = random_below(&random, 2);
    name_case("PNG %" PRIu64, seed);
    byte_buffer file = test_png_make(&png);
    image_info info = expect_round_trip(test_span(file));
    assert_int_equal(info.source, SOURCE_PNG);
    assert_int_equal(info.bits, png.bits);
    assert_int_equal(info.channels, png.palette ? 1 : png.channels);
    assert_int_equal(info.flags, png.palette ? IMAGE_HAS_PALETTE : 0);
    as_pixels[seed % COUNT_OF(types)] += info.codec == CODEC_PIXELS;
    buffer_free(&file);
  }
  for (size_t i = 0; i < COUNT_OF(types); i++)
    assert_true(as_pixels[i] > 0);
}

static void test_pixels_lie_in_bands_that_are_compressed_where_it_pays(void **state) {
  (void)state;
  enum { SIDE = 200, RAW_SIZE = SIDE * SIDE * 3 };
  for (test_content content = TEST_NOISE; content <= TEST_FLAT; content++) {
    byte_buffer file = test_png_make(&(test_png){SIDE, SIDE, .content = content});
    assert_int_equal(expect_round_trip(test_span(file)).codec, CODEC_PIXELS);
    stored_image *stored = store(test_span(file), STOKER_STORE_FAST);
    section data;
    assert_true(record_find_section(&stored->reader, "DATA", 0, &data));
    assert_true(data.chunk_count > 1);
    size_t size = 0;
    for (uint32_t i = 0; i < data.chunk_count; i++)
      size += section_chunk_size(&data, i);
    assert_true(content == TEST_NOISE ? size == RAW_SIZE : size < RAW_SIZE / 20);
    stored_free(stored);
    buffer_free(&file);
  }
}

static void test_a_png_keeps_its_bytes_where_pixels_would_take_too_much_room(void **state) {
  (void)state;
  byte_buffer file =
      test_png_make(&(test_png){400, 400, .content = TEST_NOISE, .channels = 1, .bits = 1});
  image_info info = expect_round_trip(test_span(file));
  assert_int_equal(info.codec, CODEC_PNG);
  assert_int_equal(info.kept, KEPT_SIZE);
  /* The rest is still checked once pixels are given up. */
  expect_refusal((byte_span){file.data, file.size - 100}, "truncated");
  buffer_free(&file);
}

static void test_a_png_needs_all_its_pixels_but_not_its_end(void **state) {
  (void)state;
  for (int interlaced = 0; interlaced < 2; interlaced++) {
    byte_buffer file = test_png_make(&(test_png){9, 7, .interlaced = interlaced});
    size_t end = find_bytes(&file, "tEXt", 0) - 4;
    for (size_t size = 8; size < end; size++)
      expect_refusal((byte_span){file.data, size}, "truncated");
    test_image expected = test_image_decode(test_span(file));
    for (stoker_store how = STOKER_STORE_FAST; how <= STOKER_STORE_ORIGINAL; how++) {
      stored_image *stored = store((byte_span){file.data, end}, how);
      expect_crops(stored, &expected, 1, 0);
      stored_free(stored);
    }
    test_image_free(&expected);
    buffer_free(&file);
  }
}

static void test_damaged_pixels_are_refused_and_damaged_text_is_not(void **state) {
  (void)state;
  byte_buffer file = test_png_make(&(test_png){.width = 30, .height = 20});
  file.data[find_bytes(&file, "Title", 0)] ^= 1;
  test_append(&file, "trailer", 7);
  assert_int_equal(expect_round_trip(test_span(file)).codec, CODEC_PIXELS);
  file.data[find_bytes(&file, "IDAT", 0) + 100] ^= 1;
  expect_refusal(test_span(file), "the PNG can't be decoded");
  buffer_free(&file);
}

static void test_a_png_past_the_size_limit_is_refused(void **state) {
  (void)state;
  byte_buffer file = test_png_make(
      &(test_png){IMAGE_MAX_SIDE + 1, 1, .content = TEST_FLAT, .channels = 1, .bits = 1});
  expect_refusal(test_span(file), "too large at 1048577x1");
  buffer_free(&file);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(test_every_type_crops_and_restores_exactly),
      cmocka_unit_test(test_pixels_lie_in_bands_that_are_compressed_where_it_pays),
      cmocka_unit_test(test_a_png_keeps_its_bytes_where_pixels_would_take_too_much_room),
      cmocka_unit_test(test_a_png_needs_all_its_pixels_but_not_its_end),
      cmocka_unit_test(test_damaged_pixels_are_refused_and_damaged_text_is_not),
      cmocka_unit_test(test_a_png_past_the_size_limit_is_refused),
  };
  return cmocka_run_group_tests(tests, harness_start, harness_end);
}
