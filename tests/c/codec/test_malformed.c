/* Records whose checksums hold but whose content is wrong, and source files with random damage. */
#include "harness.h"

#include <inttypes.h>

#include "codec/restore.h"

enum { MOST_CHUNKS = 8, DATA = 0, METADATA = 1 };

/* A record taken apart, to be changed and sealed again. */
typedef struct {
  image_info info;
  struct part {
    const char *tag; /* NULL: left out */
    byte_buffer preamble, chunks[MOST_CHUNKS];
    uint32_t count;
  } parts[2];
} draft;

/* Frees the file. */
static draft take_apart(byte_buffer file, stoker_store how) {
  stored_image *stored = store(test_span(file), how);
  draft taken = {.info = stored->info};
  const char *tags[] = {"DATA", stored->info.source == SOURCE_JPEG ? "JMET" : "PMET"};
  for (size_t i = 0; i < COUNT_OF(tags); i++) {
    section found;
    if (!record_find_section(&stored->reader, tags[i], 0, &found))
      continue;
    struct part *part = &taken.parts[i];
    part->tag = tags[i];
    test_append(&part->preamble, found.preamble.data, found.preamble.size);
    for (; part->count < MIN(found.chunk_count, MOST_CHUNKS); part->count++) {
      byte_span chunk;
      expect_ok(section_chunk(&found, part->count, part->count, &chunk, &last_error));
      test_append(&part->chunks[part->count], chunk.data, chunk.size);
    }
  }
  stored_free(stored);
  buffer_free(&file);
  return taken;
}

/* Frees the draft. */
static stored_image *seal(draft *changed) {
  record_builder record = {0};
  expect_ok(record_begin(&record, "key", 0, &last_error));
  for (struct part *part = changed->parts; part < changed->parts + 2; part++) {
    if (part->tag)
      expect_ok(
          record_add_section(&record, part->tag, 0, false, test_span(part->preamble), &last_error));
    for (uint32_t i = 0; i < MOST_CHUNKS; i++) {
      if (part->tag && i < part->count)
        expect_ok(record_add_chunk(&record, test_span(part->chunks[i]), &last_error));
      buffer_free(&part->chunks[i]);
    }
    buffer_free(&part->preamble);
  }
  return stored_from(&record, changed->info);
}

static byte_buffer small_jpeg(bool progressive) {
  return test_jpeg_make(&(test_jpeg){70, 40, .sampling = {0x22}, .progressive = progressive});
}

static byte_buffer palette_png(void) {
  return test_png_make(&(test_png){20, 15, .content = TEST_FLAT, .palette = true, .bits = 4});
}

static draft tiles(void) {
  return take_apart(small_jpeg(false), STOKER_STORE_FAST);
}

static draft pixels(void) {
  return take_apart(palette_png(), STOKER_STORE_FAST);
}

static stoker_status try_decode(stored_image *stored, rect area) {
  test_image crop;
  stoker_status status = decode(stored, area, &crop);
  test_image_free(&crop);
  return status;
}

static stoker_status try_restore(stored_image *stored) {
  byte_buffer file = {0};
  stoker_status status = image_restore(&stored->reader, 0, &stored->info, &file, &last_error);
  buffer_free(&file);
  return status;
}

static void expect_failure(draft *changed, stoker_status status, const char *cause) {
  stored_image *stored = seal(changed);
  assert_int_equal(try_decode(stored, whole_of(stored)), status);
  expect_message(cause);
  if (!stored->info.kept) {
    assert_int_equal(try_restore(stored), status);
    expect_message(cause);
  }
  stored_free(stored);
}

static void test_wrong_lengths_in_tiles_are_corrupt(void **state) {
  (void)state;
  draft changed = tiles();
  changed.parts[DATA].chunks[1].size--;
  expect_failure(&changed, STOKER_ERROR_CORRUPT, "band 1");
  changed = tiles();
  changed.parts[DATA].chunks[0].size = 0;
  expect_failure(&changed, STOKER_ERROR_CORRUPT, "band 0");
  changed = tiles();
  store_u16(changed.parts[DATA].chunks[0].data, 5);
  expect_failure(&changed, STOKER_ERROR_CORRUPT, "band 0");
  changed = tiles();
  changed.parts[DATA].count--;
  expect_failure(&changed, STOKER_ERROR_CORRUPT, "bands");
  changed = tiles();
  changed.parts[DATA].preamble.size--;
  expect_failure(&changed, STOKER_ERROR_CORRUPT, "preamble");
}

static void test_wrong_lengths_in_pixels_are_corrupt(void **state) {
  (void)state;
  draft changed = pixels();
  changed.parts[DATA].chunks[0].size--;
  expect_failure(&changed, STOKER_ERROR_CORRUPT, "does not expand");
  changed = pixels();
  changed.info.width++;
  changed.parts[METADATA].tag = NULL;
  expect_failure(&changed, STOKER_ERROR_CORRUPT, "does not expand");
  changed = pixels();
  store_u32(changed.parts[DATA].preamble.data, 0);
  expect_failure(&changed, STOKER_ERROR_CORRUPT, "preamble");
  changed = pixels();
  store_u32(changed.parts[DATA].preamble.data + 4, 257);
  expect_failure(&changed, STOKER_ERROR_CORRUPT, "preamble");
  changed = pixels();
  changed.info.height++;
  expect_failure(&changed, STOKER_ERROR_CORRUPT, "number of bands");
  changed = pixels();
  changed.info.bits = 3;
  expect_failure(&changed, STOKER_ERROR_CORRUPT, "3 bits");
}

static void test_a_kept_file_must_match_its_column(void **state) {
  (void)state;
  for (int i = 0; i < 4; i++) {
    draft changed = take_apart(i % 2 ? small_jpeg(false) : palette_png(), STOKER_STORE_ORIGINAL);
    if (i / 2)
      changed.info.width++;
    else
      changed.parts[DATA].chunks[0].size -= 45;
    expect_failure(&changed, STOKER_ERROR_CORRUPT, i / 2 ? "size is not" : "truncated");
  }
}

static void test_a_missing_image_is_corrupt_and_a_new_codec_unsupported(void **state) {
  (void)state;
  draft changed = tiles();
  changed.parts[DATA].tag = NULL;
  expect_failure(&changed, STOKER_ERROR_CORRUPT, "no image");
  changed = tiles();
  changed.info.codec = 200;
  expect_failure(&changed, STOKER_ERROR_UNSUPPORTED, "Upgrade");
}

static void test_an_index_past_the_palette_is_black(void **state) {
  (void)state;
  draft changed = pixels();
  changed.parts[DATA].preamble.size = 8;
  store_u32(changed.parts[DATA].preamble.data + 4, 0);
  stored_image *stored = seal(&changed);
  test_image black = {20, 15, test_allocate((size_t)20 * 15 * 3)};
  expect_crops(stored, &black, 0, 0);
  test_image_free(&black);
  stored_free(stored);
}

static void test_an_image_without_metadata_restores_to_the_same_pixels(void **state) {
  (void)state;
  for (int i = 0; i < 2; i++) {
    draft changed = i ? tiles() : pixels();
    changed.parts[METADATA].tag = NULL;
    stored_image *stored = seal(&changed);
    byte_buffer file = {0};
    expect_ok(image_restore(&stored->reader, 0, &stored->info, &file, &last_error));
    test_image restored = test_image_decode(test_span(file));
    expect_crops(stored, &restored, 0, 0);
    test_image_free(&restored);
    buffer_free(&file);
    stored_free(stored);
  }
}

static void test_a_record_past_4_gib_is_refused_before_it_is_copied(void **state) {
  (void)state;
  record_builder record = {0};
  expect_ok(record_begin(&record, "key", 0, &last_error));
  expect_ok(record_add_section(&record, "DATA", 0, true, (byte_span){0}, &last_error));
  byte_span claimed = {(const uint8_t *)"", UINT32_MAX - record_size(&record)};
  assert_int_equal(record_add_chunk(&record, claimed, &last_error), STOKER_ERROR_SOURCE);
  expect_message("4 GiB");
  record_builder_free(&record);
}

static void damage_bytes(byte_buffer *bytes, random_stream *random) {
  if (bytes->size == 0)
    return;
  /* Lengths and headers come first. */
  size_t reach = random_below(random, 2) ? bytes->size : MIN(bytes->size, 24);
  if (random_below(random, 4) == 0)
    bytes->size = random_below(random, reach);
  else
    for (uint64_t count = 1 + random_below(random, 3); count > 0; count--)
      bytes->data[random_below(random, reach)] = (uint8_t)random_next(random);
}

static void damage_draft(draft *changed, random_stream *random) {
  struct part *part = &changed->parts[random_below(random, 4) == 0];
  switch (random_below(random, 12)) {
  case 0:
    changed->info.width = 1 + random_below(random, 200);
    break;
  case 1:
    changed->info.height = 1 + random_below(random, 70);
    break;
  case 2:
    changed->info.channels = random_below(random, 6);
    changed->info.bits = 1 << random_below(random, 6);
    changed->info.flags = random_below(random, 2);
    break;
  case 3:
    changed->info.codec = random_below(random, CODEC_PNG + 1);
    break;
  case 4:
  case 5:
    damage_bytes(&part->preamble, random);
    break;
  default:
    damage_bytes(&part->chunks[random_below(random, MAX(part->count, 1))], random);
  }
}

static byte_buffer draw_file(random_stream *random) {
  uint64_t kind = random_below(random, 4);
  if (kind < 2)
    return small_jpeg(kind);
  return kind == 2 ? palette_png()
                   : test_png_make(&(test_png){9, 11, .bits = 16, .interlaced = true});
}

static void test_random_damage_to_a_record_is_corrupt_or_harmless(void **state) {
  (void)state;
  uint64_t count = case_count(1500), corrupt = 0;
  for (uint64_t seed = 0; seed < count; seed++) {
    name_case("damaged record %" PRIu64, seed);
    random_stream random = {seed};
    draft changed = take_apart(draw_file(&random), (stoker_store)(seed % 4 == 0));
    damage_draft(&changed, &random);
    stored_image *stored = seal(&changed);
    rect whole = whole_of(stored);
    stoker_status statuses[] = {
        try_decode(stored, test_draw_crop(&random, whole.width, whole.height)),
        try_decode(stored, whole), try_restore(stored)};
    for (size_t i = 0; i < COUNT_OF(statuses); i++)
      assert_true(statuses[i] == STOKER_OK || statuses[i] == STOKER_ERROR_CORRUPT);
    corrupt += statuses[1] == STOKER_ERROR_CORRUPT;
    stored_free(stored);
  }
  assert_in_range(corrupt, count / 4, count - count / 10);
}

static void test_a_damaged_jpeg_is_refused_or_stored_exactly(void **state) {
  (void)state;
  uint64_t count = case_count(1000), accepted = 0;
  for (uint64_t seed = 0; seed < count; seed++) {
    name_case("damaged JPEG %" PRIu64, seed);
    random_stream random = {seed};
    byte_buffer file = small_jpeg(seed % 2);
    damage_bytes(&file, &random);
    stored_image *stored = try_store(test_span(file), STOKER_STORE_FAST);
    if (stored) {
      accepted++;
      test_image expected = test_image_decode(test_span(file));
      expect_crops(stored, &expected, 2, seed);
      expect_ok(try_restore(stored));
      test_image_free(&expected);
      stored_free(stored);
    }
    buffer_free(&file);
  }
  assert_in_range(accepted, count / 10, count - count / 10);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(test_wrong_lengths_in_tiles_are_corrupt),
      cmocka_unit_test(test_wrong_lengths_in_pixels_are_corrupt),
      cmocka_unit_test(test_a_kept_file_must_match_its_column),
      cmocka_unit_test(test_a_missing_image_is_corrupt_and_a_new_codec_unsupported),
      cmocka_unit_test(test_an_index_past_the_palette_is_black),
      cmocka_unit_test(test_an_image_without_metadata_restores_to_the_same_pixels),
      cmocka_unit_test(test_a_record_past_4_gib_is_refused_before_it_is_copied),
      cmocka_unit_test(test_random_damage_to_a_record_is_corrupt_or_harmless),
      cmocka_unit_test(test_a_damaged_jpeg_is_refused_or_stored_exactly),
  };
  return cmocka_run_group_tests(tests, harness_start, harness_end);
}
