/* Shrinking images and their masks. The Python tests compare the pixels with Pillow's. */
#include "harness.h"

#include <stdlib.h>

#include "codec/restore.h"
#include "codec/source_rows.h"
#include "other_files.h"
#include "pack/shrink.h"

enum { MAX_SIDE = 8 };

static shrinker *shared;

static int start(void **state) {
  shared = shrinker_create(&(shrink_options){.max_side = MAX_SIDE});
  return !shared || harness_start(state);
}

static int end(void **state) {
  shrinker_destroy(shared);
  return harness_end(state);
}

/* As an image, or as a mask for `image` if `is_mask`. NULL if it is refused. */
static stored_image *try_shrink(stoker_value value, bool is_mask, shrunk_image *image) {
  record_builder record = {0};
  expect_ok(record_begin(&record, "key", 0, &last_error));
  size_t empty_size = record_size(&record);
  image_info info;
  stoker_status status =
      is_mask ? shrinker_add_mask(shared, &value, image, &record, 0, &info, &last_error)
              : shrinker_add_image(shared, &value, &record, 0, image, &last_error);
  if (status == STOKER_OK)
    return stored_from(&record, is_mask ? info : image->stored);
  assert_int_equal(status, STOKER_ERROR_SOURCE);
  assert_int_equal(record_size(&record), empty_size);
  record_builder_free(&record);
  return NULL;
}

/* Also frees it. */
static void expect_shrunk(stored_image *stored, image_size former, image_size size) {
  if (!stored) {
    expect_ok(STOKER_ERROR_SOURCE);
    return;
  }
  section section;
  assert_true(record_find_section(&stored->reader, "SIZE", 0, &section));
  expect_same_bytes(section.preamble, (byte_span){(uint8_t *)&former, sizeof former});
  assert_int_equal(stored->info.width, size.width);
  assert_int_equal(stored->info.height, size.height);
  assert_int_equal(stored->info.orientation, 1);
  test_image image;
  expect_ok(decode(stored, whole_of(stored), &image));
  test_image_free(&image);
  stored_free(stored);
}

static void test_every_format_shrinks_and_records_its_former_size(void **state) {
  (void)state;
  for (int kind = 0; kind < OTHER_KINDS; kind++) {
    name_case("kind %d", kind);
    byte_buffer file = other_file_make(kind);
    shrunk_image image;
    expect_shrunk(try_shrink(value_of_file(test_span(file)), false, &image),
                  (image_size){OTHER_WIDTH, OTHER_HEIGHT}, (image_size){MAX_SIDE, 5});
    bool is_lossless = image.stored.bits == 16 || image.stored.channels == 4;
    assert_string_equal(image_restored_extension(&image.stored), is_lossless ? ".png" : ".jpg");
    buffer_free(&file);
  }
}

static void test_a_turned_photo_and_its_mask_become_upright_together(void **state) {
  (void)state;
  static const uint8_t zeros[40 * 20];
  byte_buffer file = test_jpeg_make(&(test_jpeg){40, 20, .orientation = 6});
  image_size former = {20, 40}, size = {4, MAX_SIDE};
  shrunk_image image;
  expect_shrunk(try_shrink(value_of_file(test_span(file)), false, &image), former, size);
  expect_shrunk(try_shrink((stoker_value){zeros, sizeof zeros, 0, 20, 40, 1, 8}, true, &image),
                former, size);
  expect_shrunk(try_shrink((stoker_value){zeros, sizeof zeros, 0, 40, 20, 1, 8}, true, &image),
                former, size);
  assert_null(try_shrink((stoker_value){zeros, 32, 0, 8, 4, 1, 8}, true, &image));
  expect_message("the mask is 4x8, but its image is 20x40");
  buffer_free(&file);
}

static void test_a_thin_image_keeps_a_pixel_and_its_sixteen_bits(void **state) {
  (void)state;
  enum { LENGTH = 3000, VALUE = 4001 };
  static uint16_t samples[LENGTH];
  for (size_t i = 0; i < LENGTH; i++)
    samples[i] = VALUE;
  shrunk_image image;
  expect_shrunk(
      try_shrink((stoker_value){samples, sizeof samples, 0, LENGTH, 1, 1, 16}, false, &image),
      (image_size){1, LENGTH}, (image_size){1, MAX_SIDE});
  assert_int_equal(image.peak, VALUE);
}

static void test_a_cut_file_is_refused_when_it_would_shrink(void **state) {
  (void)state;
  byte_buffer files[] = {test_jpeg_make(&(test_jpeg){.width = 64, .height = 64}),
                         test_jpeg_make(&(test_jpeg){64, 64, .progressive = true}),
                         test_jpeg_make(&(test_jpeg){64, 64, .arithmetic = true}),
                         test_png_make(&(test_png){64, 64, .bits = 16})};
  for (size_t i = 0; i < COUNT_OF(files); i++) {
    for (size_t size = files[i].size / 2; size < files[i].size - 30; size += files[i].size / 50) {
      name_case("file %zu, cut to %zu", i, size);
      shrunk_image image;
      assert_null(try_shrink(value_of_file((byte_span){files[i].data, size}), false, &image));
      expect_message("truncated");
    }
    buffer_free(&files[i]);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(test_every_format_shrinks_and_records_its_former_size),
      cmocka_unit_test(test_a_turned_photo_and_its_mask_become_upright_together),
      cmocka_unit_test(test_a_thin_image_keeps_a_pixel_and_its_sixteen_bits),
      cmocka_unit_test(test_a_cut_file_is_refused_when_it_would_shrink),
  };
  return cmocka_run_group_tests(tests, start, end);
}
