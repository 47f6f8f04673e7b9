/* JPEGs as they are found: odd, damaged and unsupported. */
#include "harness.h"

#include "codec/block_range.h"
#include "codec/encoder.h"

#define SOF0 "\xFF\xC0"
#define DHT "\xFF\xC4"
#define SOS "\xFF\xDA"
#define DQT "\xFF\xDB"
#define APP0 "\xFF\xE0"
#define INSERT(file, at, text) replace_bytes(file, at, 0, text, sizeof(text) - 1)

static byte_buffer make(test_jpeg jpeg) {
  jpeg.width = 50;
  jpeg.height = 40;
  jpeg.sampling[0] = 0x22;
  return test_jpeg_make(&jpeg);
}

static void remove_segment(byte_buffer *file, const char *marker) {
  size_t at = find_bytes(file, marker, 0);
  replace_bytes(file, at, 2 + (file->data[at + 2] << 8 | file->data[at + 3]), "", 0);
}

/* These two free the file. */
static void expect_kept(byte_buffer file, int reason) {
  assert_int_equal(expect_round_trip(test_span(file)).kept, reason);
  buffer_free(&file);
}

static void expect_refused(byte_buffer file, const char *cause) {
  expect_refusal(test_span(file), cause);
  buffer_free(&file);
}

static void test_segments_between_scans_and_the_trailer_are_restored(void **state) {
  (void)state;
  byte_buffer file = make((test_jpeg){.progressive = true, .orientation = 6});
  INSERT(&file, file.size, "trailer \xFF\xD8\xFF\xD9 and more");
  INSERT(&file, find_bytes(&file, "\xFF\xD9", 0), "\xFF\xEF\0\x06last");
  INSERT(&file, find_bytes(&file, SOS, 3), "\xFF\xFE\0\x09\xFF\xD9 note");
  INSERT(&file, 2, "\xFF\xE2\0\x02");
  expect_kept(file, KEPT_NOT);
}

static void test_repetitive_metadata_is_compressed(void **state) {
  (void)state;
  static const uint8_t segment[2 + 0xF000] = {0xFF, 0xE1, 0xF0, 0x00};
  byte_buffer file = make((test_jpeg){0});
  replace_bytes(&file, 2, 0, segment, sizeof segment);
  stored_image *stored = store(test_span(file), STOKER_STORE_FAST);
  assert_true(stored->bytes.size < sizeof segment / 10);
  stored_free(stored);
  expect_kept(file, KEPT_NOT);
}

static void test_no_jfif_segment_is_added(void **state) {
  (void)state;
  byte_buffer file = make((test_jpeg){0});
  remove_segment(&file, APP0);
  expect_kept(file, KEPT_NOT);
}

static void test_a_whole_file_may_lack_its_end_marker(void **state) {
  (void)state;
  for (int i = 0; i < 4; i++) {
    byte_buffer file = make((test_jpeg){.progressive = i / 2});
    test_image expected = test_image_decode(test_span(file));
    stored_image *stored = store((byte_span){file.data, file.size - 2}, (stoker_store)(i % 2));
    assert_int_equal(stored->info.kept, i % 2 ? KEPT_ASKED : KEPT_NOT);
    expect_crops(stored, &expected, 2, 0);
    expect_restored(stored, (byte_span){file.data, file.size - (i % 2 ? 2 : 0)});
    stored_free(stored);
    test_image_free(&expected);
    buffer_free(&file);
  }
}

static void test_a_file_cut_anywhere_is_refused_as_truncated(void **state) {
  (void)state;
  const test_jpeg kinds[] = {{.quality = 30},
                             {.quality = 30, .progressive = true},
                             {.quality = 30, .arithmetic = true},
                             {.quality = 30, .separate_scans = true},
                             {.quality = 30, .restart_interval = 1}};
  for (size_t i = 0; i < COUNT_OF(kinds); i++) {
    byte_buffer file = make(kinds[i]);
    for (size_t size = 3; size < file.size - 2; size++) {
      name_case("kind %zu, cut to %zu of %zu", i, size, file.size);
      expect_refusal((byte_span){file.data, size}, "truncated");
    }
    buffer_free(&file);
  }
}

static void test_a_scan_that_ends_early_is_refused(void **state) {
  (void)state;
  byte_buffer file = make((test_jpeg){0});
  replace_bytes(&file, file.size - 202, 200, "", 0);
  expect_refused(file, "premature end of data segment");
}

static void test_missing_huffman_tables_are_the_standard_ones_after_any_image(void **state) {
  (void)state;
  expect_kept(make((test_jpeg){.optimised = true}), KEPT_NOT);
  byte_buffer file = make((test_jpeg){0});
  for (int table = 0; table < 4; table++)
    remove_segment(&file, DHT);
  expect_kept(file, KEPT_NOT);
}

static void test_stray_bytes_between_segments_are_harmless(void **state) {
  (void)state;
  byte_buffer file = make((test_jpeg){0});
  INSERT(&file, file.size - 2, "stray bytes, more than a decoder reads ahead\xFF\xFF");
  INSERT(&file, find_bytes(&file, SOF0, 0), "stray\xFF\0");
  expect_kept(file, KEPT_NOT);
}

static void test_junk_after_the_only_scan_keeps_the_bytes(void **state) {
  (void)state;
  static const char *const endings[] = {"\xFF\x5A junk", "\xFF\xFE\x01\x01 a comment, cut short"};
  for (size_t i = 0; i < COUNT_OF(endings); i++) {
    byte_buffer file = make((test_jpeg){0});
    replace_bytes(&file, file.size - 2, 2, endings[i], strlen(endings[i]));
    expect_kept(file, KEPT_SCANS);
  }
}

static void test_a_component_without_a_scan_keeps_the_bytes(void **state) {
  (void)state;
  byte_buffer file = make((test_jpeg){.separate_scans = true});
  size_t at = find_bytes(&file, SOS, 2);
  replace_bytes(&file, at, file.size - 2 - at, "", 0);
  expect_kept(file, KEPT_SCANS);
}

static void test_a_table_redefined_between_its_uses_keeps_the_bytes(void **state) {
  (void)state;
  for (int scan = 1; scan <= 2; scan++) {
    uint8_t table[5 + 64] = DQT "\0\x43\x01";
    memset(table + 5, 3, 64);
    byte_buffer file = make((test_jpeg){.separate_scans = true});
    replace_bytes(&file, find_bytes(&file, SOS, scan), 0, table, sizeof table);
    /* Before the scans of both chromas, it merely replaces their table. */
    expect_kept(file, scan == 1 ? KEPT_NOT : KEPT_SCANS);
  }
}

static void test_a_late_segment_that_would_change_the_colours_keeps_the_bytes(void **state) {
  (void)state;
  byte_buffer file = make((test_jpeg){.progressive = true});
  remove_segment(&file, APP0);
  INSERT(&file, find_bytes(&file, SOS, 1), "\xFF\xEE\0\016Adobe\0\x64\0\0\0\0\0");
  expect_kept(file, KEPT_SCANS);
}

static void test_a_cut_frame_header_after_the_only_scan_keeps_the_bytes(void **state) {
  (void)state;
  byte_buffer file = make((test_jpeg){0});
  file.size -= strlen("\xFF\xD9");
  INSERT(&file, file.size, "\xFF\xC2\0\x20"); /* of a progressive frame */
  expect_kept(file, KEPT_SCANS);
}

static void test_tiny_files_become_tiles_and_bloating_ones_do_not(void **state) {
  (void)state;
  test_jpeg jpeg = {1, 1, .content = TEST_FLAT, .arithmetic = true};
  expect_kept(test_jpeg_make(&jpeg), KEPT_NOT);
  jpeg.width = jpeg.height = 400;
  expect_kept(test_jpeg_make(&jpeg), KEPT_SIZE);
}

static void test_range_check_is_exact_at_each_limit(void **state) {
  (void)state;
  static const struct {
    uint16_t quant;
    int16_t values[5];
    bool holds;
  } blocks[] = {
      {1, {1023}, true},      {1, {1024}, false},     {1, {-1024, -1023}, true},
      {1, {-1025}, false},    {1, {0, -1024}, false}, {2, {1023}, true},
      {2, {-1024}, false},    {23, {0, 88}, true},    {23, {0, 89}, false}, /* 2,047 */
      {23, {39, 79}, true},   {23, {39, 80}, false}, /* 2,047 again, by Pythagoras */
      {256, {256}, false},                           /* 0 in 16 bits */
      {65535, {0}, true},     {65535, {1}, false},    {0, {1023, 1023, 1023, 1023, 1023}, true},
      {0, {INT16_MIN}, false}};
  for (size_t i = 0; i < COUNT_OF(blocks); i++) {
    uint16_t quant[TILE_COEFFICIENTS];
    for (int k = 0; k < TILE_COEFFICIENTS; k++)
      quant[k] = blocks[i].quant;
    block_range range;
    block_range_init(&range, quant);
    int16_t values[2 * TILE_COEFFICIENTS] = {0};
    memcpy(values + TILE_COEFFICIENTS, blocks[i].values, sizeof blocks[i].values);
    assert_int_equal(block_range_holds(&range, values, 2), blocks[i].holds);
  }
}

static void test_unsupported_frames_are_refused_by_name(void **state) {
  (void)state;
  static const struct {
    size_t at;
    const char *bytes, *cause;
  } changes[] = {{4, "\x0C", "12-bit JPEG is not supported"},
                 {1, "\xC3", "lossless JPEG is not supported"},
                 {1, "\xC5", "hierarchical JPEG is not supported"},
                 {5, "\xF0\xF0\xF0\xF0", "too large at 61680x61680"},
                 {11, "\x31\x01\x02\x21", "can't be decoded"}};
  for (size_t i = 0; i < COUNT_OF(changes); i++) {
    byte_buffer file = make((test_jpeg){0});
    memcpy(file.data + find_bytes(&file, SOF0, 0) + changes[i].at, changes[i].bytes,
           strlen(changes[i].bytes));
    expect_refused(file, changes[i].cause);
  }
}

static void test_a_file_with_endless_scans_is_refused(void **state) {
  (void)state;
  byte_buffer file = make((test_jpeg){.progressive = true, .scans = 3}), scan = {0};
  size_t at = find_bytes(&file, SOS, 2);
  test_append(&scan, file.data + at, file.size - 2 - at);
  for (int i = 0; i < 500; i++)
    replace_bytes(&file, at, 0, scan.data, scan.size);
  buffer_free(&scan);
  expect_refused(file, "over 500 scans");
}

static void test_only_several_scans_need_memory_for_the_whole_image(void **state) {
  (void)state;
  for (int progressive = 0; progressive < 2; progressive++) {
    byte_buffer file = make((test_jpeg){.progressive = progressive});
    memset(file.data + find_bytes(&file, progressive ? "\xFF\xC2" : SOF0, 0) + 5, 0x10, 4);
    for (int i = 0; i < 0x1010; i++) /* so that it isn't plainly too short for that size */
      test_append(&file, "some trailing bytes", 16);
    size_t coefficients = (size_t)0x1010 * 0x1010 * 3,
           estimate =
               image_value_memory(&(stoker_value){.data = file.data, .size = file.size}, false);
    assert_true(progressive ? estimate >= coefficients : estimate < coefficients / 10);
    buffer_free(&file);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(test_segments_between_scans_and_the_trailer_are_restored),
      cmocka_unit_test(test_repetitive_metadata_is_compressed),
      cmocka_unit_test(test_no_jfif_segment_is_added),
      cmocka_unit_test(test_a_whole_file_may_lack_its_end_marker),
      cmocka_unit_test(test_a_file_cut_anywhere_is_refused_as_truncated),
      cmocka_unit_test(test_a_scan_that_ends_early_is_refused),
      cmocka_unit_test(test_missing_huffman_tables_are_the_standard_ones_after_any_image),
      cmocka_unit_test(test_stray_bytes_between_segments_are_harmless),
      cmocka_unit_test(test_junk_after_the_only_scan_keeps_the_bytes),
      cmocka_unit_test(test_a_component_without_a_scan_keeps_the_bytes),
      cmocka_unit_test(test_a_table_redefined_between_its_uses_keeps_the_bytes),
      cmocka_unit_test(test_a_late_segment_that_would_change_the_colours_keeps_the_bytes),
      cmocka_unit_test(test_a_cut_frame_header_after_the_only_scan_keeps_the_bytes),
      cmocka_unit_test(test_tiny_files_become_tiles_and_bloating_ones_do_not),
      cmocka_unit_test(test_range_check_is_exact_at_each_limit),
      cmocka_unit_test(test_unsupported_frames_are_refused_by_name),
      cmocka_unit_test(test_a_file_with_endless_scans_is_refused),
      cmocka_unit_test(test_only_several_scans_need_memory_for_the_whole_image),
  };
  return cmocka_run_group_tests(tests, harness_start, harness_end);
}
