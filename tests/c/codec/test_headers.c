/* What is read from a file without decoding it: its format and its orientation. */
#include "harness.h"

#include <stdlib.h>

#include "codec/exif.h"

#define SPAN(text)                                                                                 \
  { (const uint8_t *)(text), sizeof(text) - 1 }

static void test_other_files_are_refused_with_what_they_are(void **state) {
  (void)state;
  static const struct {
    byte_span file;
    const char *cause;
  } files[] = {{SPAN(""), "the file is empty"},
               {SPAN("RIFF\0\0\0\0WEBPVP8 "), "the WebP's header is malformed"},
               {SPAN("II*\0\x10\0\0\0CR"), "camera raw is not supported"},
               {SPAN("BMW,Audi,Volvo,Fiat,Kia"), "not a JPEG, PNG"},
               {SPAN("P7\nWIDTH 1"), "PAM is not supported"},
               {SPAN("\0\0\0\030ftypheic"), "HEIC is not supported"},
               {SPAN("\0\0\0\030ftypavif"), "AVIF is not supported"},
               {SPAN("<!DOCTYPE html>"), "HTML"},
               {SPAN("version https://git-lfs"), "git lfs pull"},
               {SPAN("\x89PNG\n\x1A\n"), "signature is damaged"},
               {SPAN("\xFF"), "not a JPEG, PNG"},
               {SPAN("some text"), "not a JPEG, PNG"}};
  for (size_t i = 0; i < COUNT_OF(files); i++)
    expect_refusal(files[i].file, files[i].cause);
}

static void test_orientation_is_read_from_jpegs_and_pngs(void **state) {
  (void)state;
  for (int orientation = 0; orientation <= 9; orientation++) {
    byte_buffer files[] = {test_jpeg_make(&(test_jpeg){8, 5, .orientation = orientation}),
                           test_png_make(&(test_png){8, 5, .orientation = orientation})};
    for (size_t i = 0; i < COUNT_OF(files); i++) {
      image_info info = expect_round_trip(test_span(files[i]));
      assert_int_equal(info.orientation, orientation % 9 ? orientation : 1);
      buffer_free(&files[i]);
    }
  }
}

static void test_orientation_is_found_after_other_segments_and_entries(void **state) {
  (void)state;
  static const char segments[] = "\xFF\xE1\0\x05XMP"
                                 "\xFF\xE1\0\052Exif\0\0II*\0\x08\0\0\0\x02\0"
                                 "\x0F\x01\x02\0\x04\0\0\0Cam\0"
                                 "\x12\x01\x04\0\x01\0\0\0\x08\0\0\0";
  byte_buffer file = test_jpeg_make(&(test_jpeg){.width = 8, .height = 5});
  replace_bytes(&file, 2, 0, segments, sizeof segments - 1);
  assert_int_equal(expect_round_trip(test_span(file)).orientation, 8);
  buffer_free(&file);
}

static void test_damaged_exif_gives_a_valid_orientation(void **state) {
  (void)state;
  enum { ENTRY_END = TEST_EXIF_SIZE - 4 };
  uint8_t whole[TEST_EXIF_SIZE];
  for (int orientation = 5; orientation <= 6; orientation++) {
    test_exif(whole, orientation);
    for (size_t size = 1; size <= sizeof whole; size++) {
      uint8_t *exif = memcpy(test_allocate(size), whole, size);
      assert_int_equal(exif_orientation((byte_span){exif, size}),
                       size >= ENTRY_END ? orientation : 1);
      for (size_t at = 0; at < size; at++) {
        for (int step = 0; step < 256; step++) {
          exif[at]++;
          assert_in_range(exif_orientation((byte_span){exif, size}), 1, 8);
        }
      }
      free(exif);
    }
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(test_other_files_are_refused_with_what_they_are),
      cmocka_unit_test(test_orientation_is_read_from_jpegs_and_pngs),
      cmocka_unit_test(test_orientation_is_found_after_other_segments_and_entries),
      cmocka_unit_test(test_damaged_exif_gives_a_valid_orientation),
  };
  return cmocka_run_group_tests(tests, harness_start, harness_end);
}
