/* What a loader asks of its storage. STOKER_SWEEP=N tries N times as many cases. */
#include <stdio.h>
#include <stdlib.h>

#include "base/permutation.h"
#include "base/random.h"
#include "loader/order.h"
#include "watched_set.h"

typedef struct {
  int64_t indices[2 * SET_RECORDS], count;
} delivered;

static stoker_loader *start(const stoker_dataset *dataset, const stoker_loader_options *options) {
  stoker_loader *loader;
  expect_ok(stoker_loader_create(dataset, options, &loader, &last_error));
  return loader;
}

static void take_epoch(stoker_loader *loader, const int64_t *records, delivered *all) {
  for (stoker_batch *batch; (batch = next_batch(loader));)
    take_rows(batch, records, all->indices, &all->count);
}

static void run_epoch(const stoker_dataset *dataset, const stoker_loader_options *options,
                      const int64_t *records, delivered *all) {
  stoker_loader *loader = start(dataset, options);
  take_epoch(loader, records, all);
  stoker_loader_close(loader);
}

static void assert_each_once(const delivered *all, int64_t size) {
  bool seen[SET_RECORDS] = {0};
  assert_int_equal(all->count, size);
  for (int64_t i = 0; i < size; i++) {
    assert_false(seen[all->indices[i]]);
    seen[all->indices[i]] = true;
  }
}

static void test_blocks_are_read_in_long_runs(void **state) {
  (void)state;
  for (int is_remote = 0; is_remote < 2; is_remote++) {
    watched_set *set = watched_open(is_remote);
    stoker_loader_options options = watched_options(STOKER_SHUFFLE_BLOCKS);
    options.read_ahead = 2 << 20;
    delivered all = {0};
    run_epoch(set->dataset, &options, NULL, &all);
    assert_each_once(&all, SET_RECORDS);
    assert_in_range(set->record_reads, 1, SET_RECORDS / 50);
    watched_close(set);
  }
}

static void test_all_ranks_together_read_little_more_than_the_data_set(void **state) {
  (void)state;
  for (stoker_shuffle shuffle = 0; shuffle <= STOKER_SHUFFLE_BLOCKS; shuffle++) {
    stoker_loader_options options = watched_options(shuffle);
    options.world_size = shuffle == STOKER_SHUFFLE_BLOCKS ? 4 : 3;
    delivered all = {0};
    int64_t bytes = 0, total = 0;
    for (; options.rank < options.world_size; options.rank++) {
      watched_set *set = watched_open(true);
      run_epoch(set->dataset, &options, NULL, &all);
      bytes += set->bytes;
      total = watched_total_bytes(set);
      watched_close(set);
    }
    assert_each_once(&all, SET_RECORDS);
    assert_in_range(bytes, total * 9 / 10, total * 12 / 10);
  }
}

static void test_ranks_that_differ_in_memory_share_the_blocks_out_exactly(void **state) {
  (void)state;
  static const uint64_t memories[] = {1 << 30, 100000, 2 << 20};
  watched_set *set = watched_open(false);
  stoker_loader_options options = watched_options(STOKER_SHUFFLE_BLOCKS);
  options.world_size = COUNT_OF(memories);
  delivered all = {0};
  for (; options.rank < options.world_size; options.rank++) {
    options.read_ahead = memories[options.rank];
    set->record_reads = 0;
    run_epoch(set->dataset, &options, NULL, &all);
    if (options.read_ahead >= 2 << 20) /* which holds a window */
      assert_in_range(set->record_reads, 1, SET_RECORDS / 50);
  }
  assert_each_once(&all, SET_RECORDS);
  watched_close(set);
}

static void test_blocks_of_a_random_split_are_runs_too(void **state) {
  (void)state;
  enum { CHOSEN = SET_RECORDS / 2 };
  int64_t records[CHOSEN];
  for (int i = 0; i < CHOSEN; i++) /* the last ten are repeats */
    records[i] = (int64_t)permute(1, SET_RECORDS, i % (CHOSEN - 10));
  watched_set *set = watched_open(false);
  stoker_dataset *subset;
  expect_ok(stoker_dataset_subset(set->dataset, records, CHOSEN, &subset, &last_error));
  stoker_loader_options options = watched_options(STOKER_SHUFFLE_BLOCKS);
  delivered all = {0};
  run_epoch(subset, &options, records, &all);
  assert_each_once(&all, CHOSEN);
  assert_in_range(set->record_reads, 1, CHOSEN / 20);
  stoker_dataset_close(subset);
  watched_close(set);
}

static void test_full_shuffle_of_a_url_has_many_single_requests_under_way(void **state) {
  (void)state;
  watched_set *set = watched_open(true);
  set->pause_nanoseconds = 10000000;
  stoker_loader_options options = watched_options(STOKER_SHUFFLE_RECORDS);
  options.world_size = 4;
  delivered all = {0};
  run_epoch(set->dataset, &options, NULL, &all);
  assert_in_range(set->reads, 1, all.count * 12 / 10);
  assert_true(set->most_under_way > 4 * options.threads);
  watched_close(set);
}

static void test_slow_disk_gets_one_read_at_a_time(void **state) {
  (void)state;
  watched_set *set = watched_open(false);
  set->pause_nanoseconds = 3000000;
  stoker_loader_options options = watched_options(STOKER_SHUFFLE_BLOCKS);
  options.read_ahead = 4 << 20;
  stoker_loader *loader = start(set->dataset, &options);
  set->most_under_way = 0; /* making it has looked at the labels */
  delivered all = {0};
  take_epoch(loader, NULL, &all);
  assert_int_equal(set->most_under_way, 1);
  stoker_loader_close(loader);
  watched_close(set);
}

static void test_stored_order_turns_to_runs_on_a_slow_disk(void **state) {
  (void)state;
  watched_set *set = watched_open(false);
  set->pause_nanoseconds = 5000000;
  stoker_loader_options options = watched_options(STOKER_SHUFFLE_NONE);
  options.read_ahead = 2 << 20; /* too little to hold it all */
  delivered all = {0};
  run_epoch(set->dataset, &options, NULL, &all);
  assert_each_once(&all, SET_RECORDS);
  assert_in_range(set->reads, 1, SET_RECORDS / 10);
  watched_close(set);
}

static void test_small_records_are_read_once(void **state) {
  (void)state;
  watched_set *set = watched_open(false);
  stoker_loader_options options = watched_options(STOKER_SHUFFLE_RECORDS);
  options.threads = 1;
  stoker_loader *loader = start(set->dataset, &options);
  for (int epoch = 0; epoch < 3; epoch++) {
    delivered all = {0};
    take_epoch(loader, NULL, &all);
    assert_each_once(&all, SET_RECORDS);
  }
  stoker_loader_close(loader);
  assert_in_range(set->bytes, 1, watched_total_bytes(set) * 11 / 10);
  watched_close(set);
}

static void test_no_more_than_read_ahead_is_read_ahead(void **state) {
  (void)state;
  for (stoker_shuffle shuffle = 0; shuffle <= STOKER_SHUFFLE_BLOCKS; shuffle++) {
    watched_set *set = watched_open(true);
    stoker_loader_options options = watched_options(shuffle);
    options.read_ahead = 400000;
    options.prefetch = 1;
    stoker_loader *loader = start(set->dataset, &options);
    delivered all = {0};
    int64_t total = watched_total_bytes(set), index = SET_RECORDS * 40;
    for (stoker_batch *batch; (batch = next_batch(loader));) {
      take_rows(batch, NULL, all.indices, &all.count);
      int64_t used = total * (all.count + options.batch_size) / SET_RECORDS;
      assert_true(set->bytes <= used + index + (int64_t)options.read_ahead);
    }
    stoker_loader_close(loader);
    watched_close(set);
  }
}

static void check_blame(stoker_shuffle shuffle, bool garbles) {
  watched_set *set = watched_open(false);
  set->bad_record = 1234;
  set->garbles = garbles;
  stoker_loader_options options = watched_options(shuffle);
  stoker_loader *loader = start(set->dataset, &options);
  delivered all = {0};
  stoker_batch *batch;
  while (stoker_loader_next(loader, -1, &batch, &last_error) == STOKER_OK)
    take_rows(batch, NULL, all.indices, &all.count);
  assert_int_equal(stoker_loader_next(loader, -1, &batch, &last_error),
                   garbles ? STOKER_ERROR_CORRUPT : STOKER_ERROR_IO);
  assert_non_null(strstr(last_error.message, "record 1234 (1234)"));
  set->bad_record = -1;
  take_epoch(loader, NULL, &all);
  assert_each_once(&all, SET_RECORDS);
  stoker_loader_close(loader);

  set->bad_record = 1234;
  set->garbles = true;
  options.on_error = STOKER_ON_ERROR_SKIP;
  all.count = 0;
  run_epoch(set->dataset, &options, NULL, &all);
  all.indices[all.count++] = 1234;
  assert_each_once(&all, SET_RECORDS);
  watched_close(set);
}

static void test_fault_in_a_run_is_blamed_on_its_record_and_can_be_mended(void **state) {
  (void)state;
  for (int garbles = 0; garbles < 2; garbles++) {
    check_blame(STOKER_SHUFFLE_BLOCKS, garbles);
    check_blame(STOKER_SHUFFLE_RECORDS, garbles);
  }
}

/* A loader of indices alone reads no record, so it says what the other must give. */
static void expect_same_batch(stoker_batch *batch, stoker_batch *plain) {
  assert_int_equal(!batch, !plain);
  if (!batch)
    return;
  const stoker_tensor *indices = stoker_batch_field(plain, 0);
  assert_int_equal(stoker_batch_field(batch, 2)->shape[0], indices->shape[0]);
  assert_memory_equal(stoker_batch_field(batch, 2)->data, indices->data,
                      indices->shape[0] * sizeof(int64_t));
  delivered all;
  all.count = 0;
  take_rows(batch, NULL, all.indices, &all.count);
  stoker_batch_release(plain);
}

static stoker_loader_options random_options(random_stream *random, stoker_shuffle shuffle) {
  stoker_loader_options options = watched_options(shuffle);
  /* Only one rank alone has windows that are small enough to be many here. */
  options.world_size = random_below(random, 3) ? 3 + (int32_t)random_below(random, 20) : 1;
  options.rank = (int32_t)random_below(random, options.world_size);
  options.batch_size = 1 + (int32_t)random_below(random, 60);
  options.read_ahead = random_below(random, 1000 << random_below(random, 12));
  options.drop_last = (int32_t)random_below(random, 2);
  options.pad = random_below(random, 3);
  options.threads = 1 + (int32_t)random_below(random, 4);
  options.prefetch = (int64_t)random_below(random, 6);
  return options;
}

static void test_jumps_and_any_memory_change_no_batch(void **state) {
  (void)state;
  const char *times = getenv("STOKER_SWEEP");
  for (int trial = 0; trial < 24 * (times ? strtol(times, NULL, 10) : 1); trial++) {
    random_stream random = {trial};
    watched_set *set = watched_open(trial % 4);
    stoker_loader_options options = random_options(&random, trial % 3);
    stoker_loader *loaders[2] = {start(set->dataset, &options)};
    options.fields += 2;
    options.field_count = options.threads = 1;
    loaders[1] = start(set->dataset, &options);
    stoker_loader_options other = random_options(&random, options.shuffle);
    stoker_loader *saver = start(set->dataset, &other);

    for (int step = 0; step < 40; step++) {
      uint64_t choice = random_below(&random, 16);
      const char *saved;
      stoker_batch *batches[2] = {0};
      stoker_batch_release(next_batch(saver));
      expect_ok(stoker_loader_save(saver, &saved, &last_error));
      for (int i = 0; i < 2; i++) {
        if (choice == 0)
          expect_ok(stoker_loader_restore(loaders[i], saved, &last_error));
        else if (choice == 1)
          expect_ok(stoker_loader_set_epoch(loaders[i], step % 3, &last_error));
        else if (choice == 2)
          expect_ok(stoker_loader_batch(loaders[i], 1, -1, &batches[i], &last_error));
        else
          batches[i] = next_batch(loaders[i]);
      }
      expect_same_batch(batches[0], batches[1]);
    }
    stoker_loader_close(saver);
    stoker_loader_close(loaders[0]);
    stoker_loader_close(loaders[1]);
    watched_close(set);
  }
}

static void test_labels_and_keys_of_a_url_take_few_requests(void **state) {
  (void)state;
  watched_set *set = watched_open(true);
  for (int64_t i = 0; i < SET_RECORDS; i++) {
    int64_t record = (int64_t)permute(5, SET_RECORDS, i), label;
    char key[STOKER_KEY_SIZE];
    expect_ok(stoker_dataset_integers(set->dataset, "label", record, 1, &label, &last_error));
    expect_ok(stoker_dataset_key(set->dataset, record, key, sizeof key, &last_error));
    assert_int_equal(label, record);
    assert_int_equal(strtol(key, NULL, 10), record);
  }
  assert_in_range(set->reads, 1, 17 + 4 * SET_SHARDS);
  watched_close(set);
}

static void test_all_labels_of_a_url_come_from_its_shards_at_once(void **state) {
  (void)state;
  watched_set *set = watched_open(true);
  set->pause_nanoseconds = 100000000;
  static int64_t labels[SET_RECORDS];
  expect_ok(stoker_dataset_integers(set->dataset, "label", 0, SET_RECORDS, labels, &last_error));
  for (int64_t i = 0; i < SET_RECORDS; i++)
    assert_int_equal(labels[i], i);
  assert_true(set->most_under_way > 1);
  /* The index with the footer, and the description. */
  assert_in_range(set->reads, 1, 1 + 2 * SET_SHARDS);
  watched_close(set);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(test_blocks_are_read_in_long_runs),
      cmocka_unit_test(test_all_ranks_together_read_little_more_than_the_data_set),
      cmocka_unit_test(test_ranks_that_differ_in_memory_share_the_blocks_out_exactly),
      cmocka_unit_test(test_blocks_of_a_random_split_are_runs_too),
      cmocka_unit_test(test_full_shuffle_of_a_url_has_many_single_requests_under_way),
      cmocka_unit_test(test_slow_disk_gets_one_read_at_a_time),
      cmocka_unit_test(test_stored_order_turns_to_runs_on_a_slow_disk),
      cmocka_unit_test(test_small_records_are_read_once),
      cmocka_unit_test(test_no_more_than_read_ahead_is_read_ahead),
      cmocka_unit_test(test_fault_in_a_run_is_blamed_on_its_record_and_can_be_mended),
      cmocka_unit_test(test_jumps_and_any_memory_change_no_batch),
      cmocka_unit_test(test_labels_and_keys_of_a_url_take_few_requests),
      cmocka_unit_test(test_all_labels_of_a_url_come_from_its_shards_at_once),
  };
  return cmocka_run_group_tests(tests, watched_set_make, watched_set_remove);
}
