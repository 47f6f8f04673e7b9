/* Packing gives the same bytes however it runs, and changes no data set when it can't finish. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "pack/pack.h"
#include "packing.h"

enum { PHOTOS = 40 };

static short_path photo_path(int number) {
  short_path path;
  snprintf(path.text, sizeof path.text, "in/%d/%02d.jpg", number / 10, number);
  return path;
}

static void write_source(void) {
  for (int i = 0; i < PHOTOS; i++)
    write_photo(photo_path(i).text, i);
}

static pack_summary summary;

static stoker_status pack(const stoker_pack_options *options, const io_table *io) {
  return pack_source(&(pack_request){"in", "out", options, io, 0}, &summary, &last_error);
}

static void test_threads_budget_and_place_change_no_byte(void **state) {
  (void)state;
  write_source();
  write_text("in/1/bad.jpg", "");
  assert_int_equal(symlink("in", "moved"), 0);
  stoker_pack_options options = listening();
  options.shard_size = 20000;
  options.shuffle = options.threads = 1;
  assert_ok(pack(&options, NULL));
  /* With a budget of 1, every image is too large, and must go alone. */
  static const size_t budgets[] = {0, 1, 3000, 300000};
  for (size_t i = 0; i < COUNT_OF(budgets); i++) {
    options.threads = 2 + 3 * (int)i;
    assert_ok(pack_source(&(pack_request){"moved/", "again", &options, NULL, budgets[i]}, &summary,
                          &last_error));
    assert_int_equal(directory_hash("again"), directory_hash("out"));
    remove_tree("again");
  }
}

/* Checks that each record is its key's file, and gives how many are in their sorted place. */
static int check_original_files(void) {
  store *store;
  assert_ok(store_open("out", &store, &last_error));
  assert_int_equal(store_size(store), PHOTOS);
  uint64_t seen = 0;
  int in_place = 0;
  for (int i = 0; i < PHOTOS; i++) {
    char key[STOKER_KEY_SIZE];
    assert_ok(store_key(store, i, key, &last_error));
    long number = strtol(key + strlen("0/"), NULL, 10);
    byte_buffer file = make_photo(number);
    assert_stored_file("out", i, test_span(file));
    buffer_free(&file);
    seen |= UINT64_C(1) << number;
    in_place += number == i;
  }
  store_release(store);
  assert_int_equal(seen, (UINT64_C(1) << PHOTOS) - 1);
  return in_place;
}

static void test_shuffle_stores_each_file_once_in_the_order_of_its_seed(void **state) {
  (void)state;
  write_source();
  stoker_pack_options options = listening();
  options.store = STOKER_STORE_ORIGINAL;
  options.overwrite = 1;
  assert_ok(pack(&options, NULL));
  assert_int_equal(check_original_files(), PHOTOS);
  options.shuffle = 1;
  assert_ok(pack(&options, NULL));
  assert_true(check_original_files() < PHOTOS / 4);
  short_path first = shard_path("out", 0);
  options.seed = 1;
  assert_ok(pack(&options, NULL));
  assert_string_not_equal(shard_path("out", 0).text, first.text);
}

static void test_packing_the_same_again_writes_nothing(void **state) {
  (void)state;
  write_source();
  write_text("in/1/bad.jpg", "");
  stoker_pack_options options = listening();
  assert_ok(pack(&options, NULL));
  stoker_pack_progress first = last_progress;
  write_photo(photo_path(3).text, 3);
  options.threads = 5;
  watched_io watched;
  watch_io(&watched, 0);
  assert_ok(pack(&options, &watched.table));
  assert_true(summary.splits[0].was_there);
  assert_int_equal(watched.changes, 0);
  assert_true(last_progress.packed == PHOTOS && last_progress.skipped == 1);
  assert_int_equal(last_progress.stored_bytes, first.stored_bytes);
}

static void test_packing_again_restores_a_lost_shard(void **state) {
  (void)state;
  write_source();
  assert_ok(pack(NULL, NULL));
  uint64_t whole = directory_hash("out");
  assert_int_equal(unlink(shard_path("out", 0).text), 0);
  assert_ok(pack(NULL, NULL));
  assert_int_equal(directory_hash("out"), whole);
}

static void test_any_change_needs_overwrite(void **state) {
  (void)state;
  write_source();
  assert_ok(pack(NULL, NULL));
  uint64_t before = directory_hash("out");
  stoker_pack_options changed[] = {listening(), listening(), listening()};
  changed[0].store = STOKER_STORE_ORIGINAL;
  changed[1].shard_size = 1 << 20;
  changed[2].shuffle = 1;
  for (size_t i = 0; i < COUNT_OF(changed); i++)
    assert_fails(pack(&changed[i], NULL), STOKER_ERROR_IO, "--overwrite");

  flip_byte(photo_path(7).text, 15);
  assert_fails(pack(NULL, NULL), STOKER_ERROR_IO, "--overwrite");
  flip_byte(photo_path(7).text, 15);
  write_text("in/0-empty/.keep", "");
  assert_fails(pack(NULL, NULL), STOKER_ERROR_IO, "--overwrite");
  assert_int_equal(directory_hash("out"), before);
}

static int cancel_at_the_end(void *context, const stoker_pack_progress *progress) {
  (void)context;
  return progress->packed == progress->total;
}

static void test_cancelling_keeps_the_shards_and_the_old_data_set(void **state) {
  (void)state;
  write_source();
  stoker_pack_options options = listening();
  options.progress = cancel_at_the_end;
  options.shard_size = 10000;
  options.overwrite = 1;
  assert_status(pack(&options, NULL), STOKER_ERROR_CANCELLED);
  assert_false(exists("out/manifest.json"));
  assert_ok(pack(NULL, NULL));
  short_path old = shard_path("out", 0);
  assert_status(pack(&options, NULL), STOKER_ERROR_CANCELLED);
  assert_string_equal(shard_path("out", 0).text, old.text);
  assert_int_equal(count_damage("out", NULL), 0);
  options.progress = NULL;
  assert_ok(pack(&options, NULL));
  assert_contains(warnings, "resuming out after the 40 images");
}

static void test_failed_write_stops_workers_that_wait_for_room(void **state) {
  (void)state;
  write_source();
  stoker_pack_options options = listening();
  options.shard_size = 1;
  options.threads = 4;
  watched_io watched;
  watch_io(&watched, 9);
  assert_fails(
      pack_source(&(pack_request){"in", "out", &options, &watched.table, 1}, &summary, &last_error),
      STOKER_ERROR_IO, "No space left");
  assert_false(exists("out/manifest.json"));
}

static void test_wrong_arguments_are_refused(void **state) {
  (void)state;
  stoker_pack_options wrong[] = {listening(), listening(), listening(), {0}};
  wrong[0].store = (stoker_store)7;
  wrong[1].shard_size = 0;
  wrong[2].threads = -1;
  for (size_t i = 0; i < COUNT_OF(wrong); i++)
    assert_status(stoker_pack("in", "out", &wrong[i], NULL), STOKER_ERROR_ARGUMENT);
  assert_status(stoker_pack(NULL, "out", NULL, NULL), STOKER_ERROR_ARGUMENT);
  assert_status(stoker_pack("in", "", NULL, NULL), STOKER_ERROR_ARGUMENT);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      scratch_test(test_threads_budget_and_place_change_no_byte),
      scratch_test(test_shuffle_stores_each_file_once_in_the_order_of_its_seed),
      scratch_test(test_packing_the_same_again_writes_nothing),
      scratch_test(test_packing_again_restores_a_lost_shard),
      scratch_test(test_any_change_needs_overwrite),
      scratch_test(test_cancelling_keeps_the_shards_and_the_old_data_set),
      scratch_test(test_failed_write_stops_workers_that_wait_for_room),
      scratch_test(test_wrong_arguments_are_refused),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
