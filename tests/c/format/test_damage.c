/* Damage anywhere is found by verification, and never gives a reader wrong data. */
#include <stdio.h>
#include <unistd.h>

#include "fixtures.h"
#include "format/shard_layout.h"

static const made_up SMALL = {.records = 6, .shard_size = 1000};

static uint64_t file_size(const char *path) {
  byte_buffer content = read_file(path);
  uint64_t size = content.size;
  buffer_free(&content);
  return size;
}

/* Each record must be right, or fail with this status and name the shard. Gives the failures. */
static size_t count_unreadable(const char *shard, stoker_status expected) {
  store *store;
  assert_ok(store_open("set", &store, &last_error));
  size_t failures = 0;
  for (uint64_t i = 0; i < store_size(store); i++) {
    bool is_right;
    stoker_status status = read_made_up(store, i, 0, &is_right, &last_error);
    if (is_right)
      continue;
    char record[32];
    snprintf(record, sizeof record, "record %d", (int)i);
    assert_fails(status, expected, shard);
    assert_contains(last_error.message, record);
    failures++;
  }
  store_release(store);
  return failures;
}

static void assert_one_damage(const char *part) {
  const char *messages;
  assert_int_equal(count_damage("set", &messages), 1);
  assert_contains(messages, part);
}

static void test_every_flipped_byte_of_a_shard_is_caught(void **state) {
  (void)state;
  assert_ok(write_made_up("set", SMALL));
  for (size_t number = 0; number < 2; number++) {
    short_path shard = shard_path("set", number);
    for (uint64_t at = 0, size = file_size(shard.text); at < size; at++) {
      flip_byte(shard.text, at);
      assert_one_damage(shard.text);
      count_unreadable(shard.text, STOKER_ERROR_CORRUPT);
      flip_byte(shard.text, at);
    }
  }
  assert_made_up("set", SMALL);
}

static void test_every_flipped_byte_of_the_manifest_is_caught(void **state) {
  (void)state;
  const char *path = "set/manifest.json";
  assert_ok(write_made_up("set", SMALL));
  for (uint64_t at = 0, size = file_size(path); at < size; at++) {
    flip_byte(path, at);
    store *store;
    assert_fails(store_open("set", &store, &last_error), STOKER_ERROR_CORRUPT, path);
    flip_byte(path, at);
  }
}

static void test_shard_cut_at_any_length_is_corrupt(void **state) {
  (void)state;
  assert_ok(write_made_up("set", SMALL));
  short_path shard = shard_path("set", 1);
  for (uint64_t size = file_size(shard.text); size-- > 0;) {
    assert_int_equal(truncate(shard.text, (off_t)size), 0);
    assert_one_damage("truncated");
  }
  assert_int_equal(count_unreadable(shard.text, STOKER_ERROR_CORRUPT), 3);
}

static void test_shard_cut_while_open_is_corrupt(void **state) {
  (void)state;
  assert_ok(write_made_up("set", SMALL));
  store *store;
  bool is_right;
  assert_ok(store_open("set", &store, &last_error));
  assert_ok(read_made_up(store, 0, 0, &is_right, &last_error));
  assert_int_equal(truncate(shard_path("set", 0).text, 300), 0);
  assert_fails(read_made_up(store, 2, 0, &is_right, &last_error), STOKER_ERROR_CORRUPT,
               "truncated");
  store_release(store);
}

static void test_shard_is_readable_once_its_copy_is_complete(void **state) {
  (void)state;
  assert_ok(write_made_up("set", SMALL));
  short_path shard = shard_path("set", 0);
  byte_buffer whole = read_file(shard.text);
  write_file(shard.text, whole.data, whole.size / 2);
  store *store;
  bool is_right;
  assert_ok(store_open("set", &store, &last_error));
  assert_status(read_made_up(store, 0, 0, &is_right, NULL), STOKER_ERROR_CORRUPT);
  write_file(shard.text, whole.data, whole.size);
  assert_ok(read_made_up(store, 0, 0, &is_right, &last_error));
  assert_true(is_right);
  store_release(store);
  buffer_free(&whole);
}

static void test_missing_shard_costs_only_its_records(void **state) {
  (void)state;
  assert_ok(write_made_up("set", SMALL));
  short_path shard = shard_path("set", 0);
  assert_int_equal(unlink(shard.text), 0);
  assert_int_equal(count_unreadable(shard.text, STOKER_ERROR_IO), 3);
  assert_one_damage("records 0 to 2: the shard is missing");
}

static void test_shard_of_another_data_set_is_refused(void **state) {
  (void)state;
  assert_ok(write_made_up("set", (made_up){.records = 3}));
  assert_ok(write_made_up("other", (made_up){.records = 3, .seed = 1}));
  short_path shard = shard_path("set", 0);
  assert_int_equal(rename(shard_path("other", 0).text, shard.text), 0);
  assert_int_equal(count_unreadable(shard.text, STOKER_ERROR_CORRUPT), 3);
  assert_one_damage("not the one that the manifest names");
}

static shard_footer read_footer(const byte_buffer *shard) {
  shard_footer footer;
  memcpy(&footer, shard->data + shard->size - sizeof footer, sizeof footer);
  return footer;
}

static void test_verification_goes_on_past_each_damage(void **state) {
  (void)state;
  assert_ok(write_made_up("set", (made_up){.records = 200}));
  short_path shard = shard_path("set", 0);
  byte_buffer bytes = read_file(shard.text);
  shard_footer footer = read_footer(&bytes);
  flip_byte(shard.text, 30);
  flip_byte(shard.text, load_u64(bytes.data + footer.index_at) + 5);
  flip_byte(shard.text, footer.index_at + index_size(PAGE_RECORDS, footer.row_size) + 99);
  flip_byte(shard.text, footer.description_at - 1);
  buffer_free(&bytes);

  const char *messages;
  assert_int_equal(count_damage("set", &messages), 4);
  assert_contains(messages, "header fails its checksum");
  assert_contains(messages, "records 0 to 63: key page 0 fails");
  assert_contains(messages, "records 64 to 127: index page 1 fails");
  assert_contains(messages, "record 199 (key/199): chunk 1 fails its checksum. Copy the shard");
}

/* Changes each byte of a block in turn, with the block's checksum made to fit. */
static void assert_lies_are_caught(const char *path, byte_buffer *shard, uint64_t start,
                                   uint64_t end, uint64_t seed) {
  uint8_t *checksum = shard->data + end - CHECKSUM_SIZE;
  uint64_t true_checksum = load_u64(checksum);
  assert_true(block_is_intact(shard->data + start, end - start, seed));
  for (uint8_t *byte = shard->data + start; byte < checksum; byte++) {
    for (int change = 1; change <= 0x80; change += 0x7F) {
      *byte ^= change;
      store_u64(checksum, hash_bytes(shard->data + start, end - start - CHECKSUM_SIZE, seed));
      write_file(path, shard->data, shard->size);
      assert_true(count_damage("set", NULL) > 0);
      *byte ^= change;
    }
  }
  store_u64(checksum, true_checksum);
}

static void test_lies_under_valid_checksums_are_caught(void **state) {
  (void)state;
  assert_ok(write_made_up("set", (made_up){.records = 3}));
  short_path path = shard_path("set", 0);
  byte_buffer shard = read_file(path.text);
  shard_footer footer = read_footer(&shard);
  uint64_t keys_at = footer.description_at + footer.description_size;
  uint64_t footer_at = shard.size - sizeof footer;
  uint64_t records_at = sizeof(shard_header) + footer.description_size + CHECKSUM_SIZE;
  assert_lies_are_caught(path.text, &shard, 0, records_at, 0);
  assert_lies_are_caught(path.text, &shard, keys_at, footer.index_at, footer.id + keys_at);
  assert_lies_are_caught(path.text, &shard, footer.index_at, footer_at,
                         footer.id + footer.index_at);
  assert_lies_are_caught(path.text, &shard, footer_at, shard.size, footer_at);
  buffer_free(&shard);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      scratch_test(test_every_flipped_byte_of_a_shard_is_caught),
      scratch_test(test_every_flipped_byte_of_the_manifest_is_caught),
      scratch_test(test_shard_cut_at_any_length_is_corrupt),
      scratch_test(test_shard_cut_while_open_is_corrupt),
      scratch_test(test_shard_is_readable_once_its_copy_is_complete),
      scratch_test(test_missing_shard_costs_only_its_records),
      scratch_test(test_shard_of_another_data_set_is_refused),
      scratch_test(test_verification_goes_on_past_each_damage),
      scratch_test(test_lies_under_valid_checksums_are_caught),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
