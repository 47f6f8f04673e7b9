/* WebP, TIFF, BMP, GIF and PNM, whole and damaged. The Python tests compare them with Pillow. */
#include "harness.h"

#include <stdlib.h>
#include <webp/decode.h>

#include "codec/encoder.h"
#include "codec/restore.h"
#include "other_files.h"

static void test_crops_of_a_webp_equal_its_full_decode(void **state) {
  (void)state;
  random_stream random = {1};
  for (uint64_t i = 0; i < case_count(24); i++) {
    name_case("WebP %d", (int)i);
    int32_t limit = i % 4 ? 70 : 5;
    test_image expected = {1 + (int32_t)random_below(&random, limit),
                           1 + (int32_t)random_below(&random, limit), NULL};
    byte_buffer file = webp_make(expected.width, expected.height, i % 2, (float)(i % 3 * 40));
    expected.rgb = WebPDecodeRGB(file.data, file.size, NULL, NULL);
    stored_image *stored = store(test_span(file), STOKER_STORE_FAST);
    assert_int_equal(stored->info.codec, CODEC_WEBP);
    expect_crops(stored, &expected, 30, i);
    stored_free(stored);
    WebPFree(expected.rgb);
    buffer_free(&file);
  }
}

static void test_a_webp_of_another_size_than_its_column_is_corrupt(void **state) {
  (void)state;
  byte_buffer file = webp_make(9, 9, false, 50);
  stored_image *stored = store(test_span(file), STOKER_STORE_FAST);
  stored->info.height++;
  test_image crop;
  assert_int_equal(decode(stored, whole_of(stored), &crop), STOKER_ERROR_CORRUPT);
  test_image_free(&crop);
  stored_free(stored);
  buffer_free(&file);
}

static void test_a_restored_file_has_the_same_pixels(void **state) {
  (void)state;
  for (int kind = 0; kind < OTHER_KINDS; kind++) {
    name_case("kind %d", kind);
    byte_buffer file = other_file_make(kind), restored = {0};
    stored_image *stored = store(test_span(file), STOKER_STORE_ORIGINAL);
    expect_ok(image_restore(&stored->reader, 0, &stored->info, &restored, &last_error));
    if (stored->info.source == SOURCE_WEBP) {
      assert_null(image_restored_extension(&stored->info));
      expect_same_bytes(test_span(restored), test_span(file));
    } else {
      assert_string_equal(image_restored_extension(&stored->info), ".png");
      test_image expected = test_png_decode(test_span(restored));
      expect_crops(stored, &expected, 3, kind);
      test_image_free(&expected);
    }
    stored_free(stored);
    buffer_free(&restored);
    buffer_free(&file);
  }
}

static void test_a_cut_file_is_refused_unless_no_pixel_is_lost(void **state) {
  (void)state;
  enum { LONGEST_SIGNATURE = 18, LAST_BYTES = 24, STEP = 7 };
  for (int kind = 0; kind < OTHER_KINDS; kind++) {
    byte_buffer file = other_file_make(kind);
    stored_image *whole = store(test_span(file), STOKER_STORE_FAST);
    test_image expected;
    expect_ok(decode(whole, whole_of(whole), &expected));
    for (size_t size = 1; size < file.size; size += size + LAST_BYTES < file.size ? STEP : 1) {
      name_case("kind %d, cut from %zu to %zu", kind, file.size, size);
      stored_image *cut = try_store((byte_span){file.data, size}, STOKER_STORE_FAST);
      if (cut) {
        expect_crops(cut, &expected, 0, 0);
        stored_free(cut);
      } else if (size >= LONGEST_SIGNATURE) {
        expect_message("truncated");
      }
    }
    test_image_free(&expected);
    stored_free(whole);
    buffer_free(&file);
  }
}

static bool is_small(byte_span file) {
  return image_value_memory(&(stoker_value){.data = file.data, .size = file.size}, false) < 4 << 20;
}

static void test_a_damaged_file_is_refused_or_loads(void **state) {
  (void)state;
  random_stream random = {2};
  for (int kind = 0; kind < OTHER_KINDS; kind++) {
    byte_buffer file = other_file_make(kind), damaged = {0};
    for (uint64_t i = 0; i < case_count(150); i++) {
      name_case("kind %d, damage %d", kind, (int)i);
      damaged.size = 0;
      test_append(&damaged, file.data, file.size);
      for (uint64_t n = 0; n <= i % 3; n++) {
        /* Headers lie at either end. */
        size_t at = random_below(&random, i % 4 ? MIN(file.size, 160) : file.size);
        damaged.data[i % 4 == 1 ? file.size - 1 - at : at] ^=
            i % 2 ? 1U << random_below(&random, 8) : random_next(&random);
      }
      stored_image *stored =
          is_small(test_span(damaged)) ? try_store(test_span(damaged), STOKER_STORE_FAST) : NULL;
      if (!stored)
        continue;
      test_image image;
      expect_ok(decode(stored, whole_of(stored), &image));
      expect_ok(image_restore(&stored->reader, 0, &stored->info, &damaged, &last_error));
      test_image_free(&image);
      stored_free(stored);
    }
    buffer_free(&damaged);
    buffer_free(&file);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(test_crops_of_a_webp_equal_its_full_decode),
      cmocka_unit_test(test_a_webp_of_another_size_than_its_column_is_corrupt),
      cmocka_unit_test(test_a_restored_file_has_the_same_pixels),
      cmocka_unit_test(test_a_cut_file_is_refused_unless_no_pixel_is_lost),
      cmocka_unit_test(test_a_damaged_file_is_refused_or_loads),
  };
  return cmocka_run_group_tests(tests, harness_start, harness_end);
}
