/* Damages, in every place, a data set with every type of field and every codec, and one with
 * several index pages. Each time, verification must report it, readers must give the right data or
 * name the place, and a repair must save exactly the records that were not touched.
 *
 * With STOKER_ALL_FAULTS set, no place is passed over. */
#include <stdio.h>
#include <unistd.h>

#include "base/random.h"
#include "readers.h"

enum { BLOCK = 512, FLIP_STRIDE = 193, CUT_STRIDE = 389, SWAP_STRIDE = 23, RANDOM_TRIALS = 40 };

typedef struct {
  specimen *specimen;
  readings intact[MOST_SHARDS];
  size_t trials, refusals, lost, unlabelled;
} sweep;

static stoker_dataset *open_set(void) {
  stoker_dataset *dataset;
  assert_ok(stoker_dataset_open("set", NULL, &dataset, &last_error));
  return dataset;
}

static void run_sweep(const char *what, void (*damage)(sweep *sweep)) {
  static const char *const names[] = {"everything", "numbers"};
  for (size_t i = 0; i < COUNT_OF(names); i++) {
    sweep sweep = {.specimen = specimen_make(names[i])};
    stoker_dataset *dataset = open_set();
    for (size_t shard = 0; shard < sweep.specimen->shard_count; shard++)
      read_shard(dataset, &sweep.specimen->shards[shard], &sweep.intact[shard]);
    stoker_dataset_close(dataset);
    damage(&sweep);
    print_message("%s, %s: %zu trials, %zu refused by readers; %zu records lost, %zu unlabelled\n",
                  names[i], what, sweep.trials, sweep.refusals, sweep.lost, sweep.unlabelled);
    specimen_free(sweep.specimen);
  }
}

static void check_readers(sweep *sweep, size_t number) {
  const specimen_shard *shard = &sweep->specimen->shards[number];
  const char *messages;
  assert_true(count_damage("set", &messages) > 0);
  assert_contains(messages, shard->path.text);
  stoker_dataset *dataset = open_set();
  sweep->refusals += assert_right_or_refused(dataset, shard, &sweep->intact[number]);
  stoker_dataset_close(dataset);
}

static void check_repair(sweep *sweep, const bool lost[MOST_RECORDS]) {
  repair_summary summary = assert_repair_loses(sweep->specimen, lost);
  sweep->trials++;
  sweep->lost += sweep->specimen->count - summary.saved;
  sweep->unlabelled += summary.unlabelled;
}

/* Repairs with the manifest, and then without. */
static void check_repairs(sweep *sweep, const bool lost[MOST_RECORDS]) {
  check_repair(sweep, lost);
  assert_int_equal(unlink(MANIFEST), 0);
  assert_repair_loses(sweep->specimen, lost);
  specimen_restore(sweep->specimen);
}

/* ---- Flips ---- */

static void assert_loss_is_named(const specimen *specimen, const bool lost[MOST_RECORDS]) {
  for (size_t i = 0; i < specimen->count; i++) {
    char place[64];
    snprintf(place, sizeof place, "record %zu (%s): ", i, specimen->records[i].digest.key);
    if (lost[i])
      assert_contains(told, place);
  }
}

static void flip_shards(sweep *sweep) {
  for (size_t number = 0; number < sweep->specimen->shard_count; number++) {
    const specimen_shard *shard = &sweep->specimen->shards[number];
    for (size_t at = 0; at < shard->bytes.size; at += stride_of(FLIP_STRIDE)) {
      flip_byte(shard->path.text, at);
      check_readers(sweep, number);
      bool lost[MOST_RECORDS];
      find_touched(sweep->specimen, lost);
      check_repair(sweep, lost);
      assert_loss_is_named(sweep->specimen, lost);
      flip_byte(shard->path.text, at);
    }
  }
}

static void test_a_flip_in_a_shard_costs_at_most_its_record(void **state) {
  (void)state;
  run_sweep("flips in shards", flip_shards);
}

static void check_manifest(sweep *sweep) {
  stoker_dataset *dataset;
  assert_fails(stoker_dataset_open("set", NULL, &dataset, &last_error), STOKER_ERROR_CORRUPT,
               MANIFEST);
  sweep->refusals++;
  check_repair(sweep, (bool[MOST_RECORDS]){0});
  specimen_restore(sweep->specimen);
}

static void flip_manifest(sweep *sweep) {
  for (size_t at = 0; at < sweep->specimen->manifest.size; at += stride_of(FLIP_STRIDE / 4)) {
    flip_byte(MANIFEST, at);
    check_manifest(sweep);
  }
}

static void cut_manifest(sweep *sweep) {
  for (size_t at = 0; at < sweep->specimen->manifest.size; at += stride_of(CUT_STRIDE / 4)) {
    assert_int_equal(truncate(MANIFEST, (off_t)at), 0);
    check_manifest(sweep);
  }
}

static void test_a_damaged_manifest_is_refused_and_costs_no_record(void **state) {
  (void)state;
  run_sweep("flips in the manifest", flip_manifest);
  run_sweep("cuts of the manifest", cut_manifest);
}

/* ---- Cuts ---- */

static void cut_shards(sweep *sweep) {
  for (size_t number = 0; number < sweep->specimen->shard_count; number++) {
    const specimen_shard *shard = &sweep->specimen->shards[number];
    for (size_t size = 0; size < shard->bytes.size; size += stride_of(CUT_STRIDE)) {
      /* This one has checked the shard's size and read its index before it shrinks. */
      stoker_dataset *reading = open_set();
      char key[STOKER_KEY_SIZE];
      assert_ok(stoker_dataset_key(reading, (int64_t)shard->first, key, sizeof key, &last_error));
      assert_int_equal(truncate(shard->path.text, (off_t)size), 0);
      assert_right_or_refused(reading, shard, &sweep->intact[number]);
      stoker_dataset_close(reading);

      check_readers(sweep, number);
      bool lost[MOST_RECORDS];
      find_touched(sweep->specimen, lost);
      check_repairs(sweep, lost);
    }
  }
}

static void test_a_cut_before_or_during_reading_costs_only_the_records_after_it(void **state) {
  (void)state;
  run_sweep("cuts of shards", cut_shards);
}

/* ---- Swaps ---- */

static void swap_shards(sweep *sweep) {
  const specimen_shard *shards = sweep->specimen->shards;
  for (size_t a = 0; a < sweep->specimen->shard_count; a++) {
    for (size_t b = 0; b < a; b++) {
      write_file(shards[a].path.text, shards[b].bytes.data, shards[b].bytes.size);
      write_file(shards[b].path.text, shards[a].bytes.data, shards[a].bytes.size);
      check_readers(sweep, a);
      assert_int_equal(count_damage("set", NULL), 2);
      check_repairs(sweep, (bool[MOST_RECORDS]){0});
    }
  }
}

static void test_swapped_shards_are_refused_and_put_back(void **state) {
  (void)state;
  run_sweep("swaps of shards", swap_shards);
}

typedef struct {
  size_t shard, at;
} block;

static bool next_block(const specimen *specimen, block *next) {
  next->at += BLOCK;
  if (next->at + BLOCK > specimen->shards[next->shard].bytes.size)
    *next = (block){next->shard + 1, 0};
  return next->shard < specimen->shard_count;
}

static void overwrite(const char *path, size_t at, const void *data, size_t size) {
  byte_buffer bytes = read_file(path);
  memcpy(bytes.data + at, data, size);
  write_file(path, bytes.data, bytes.size);
  buffer_free(&bytes);
}

/* With both of a shard's descriptions gone, its records' lists of classes mean nothing. */
static bool takes_both_descriptions(const specimen *specimen, block a, block b) {
  return a.shard == b.shard && a.at < specimen->records[specimen->shards[a.shard].first].offset &&
         b.at + BLOCK > specimen->shards[b.shard].description_at;
}

static void swap_blocks(sweep *sweep) {
  const specimen *specimen = sweep->specimen;
  block a = {0};
  size_t pairs = 0;
  do {
    for (block b = a; next_block(specimen, &b);) {
      /* Those at one offset of two shards are the likeliest to pass for each other. */
      if (pairs++ % stride_of(SWAP_STRIDE) && (a.at || b.at))
        continue;
      const specimen_shard *first = &specimen->shards[a.shard],
                           *second = &specimen->shards[b.shard];
      overwrite(first->path.text, a.at, second->bytes.data + b.at, BLOCK);
      overwrite(second->path.text, b.at, first->bytes.data + a.at, BLOCK);
      check_readers(sweep, a.shard);
      bool lost[MOST_RECORDS];
      find_touched(specimen, lost);
      if (!takes_both_descriptions(specimen, a, b))
        check_repair(sweep, lost);
      else
        sweep->trials++;
      specimen_restore(specimen);
    }
  } while (next_block(specimen, &a));
}

static void test_swapped_blocks_cost_only_the_records_in_them(void **state) {
  (void)state;
  run_sweep("swaps of blocks", swap_blocks);
}

/* ---- Much at once ---- */

/* Zeros runs of each shard after its header, and may cut it short too. */
static void ruin(sweep *sweep) {
  static const uint8_t zeros[BLOCK];
  const specimen *specimen = sweep->specimen;
  for (size_t trial = 0; trial < RANDOM_TRIALS * (stride_of(2) == 1 ? 50 : 1); trial++) {
    random_stream random = {random_key(trial, 0)};
    for (size_t i = 0; i < specimen->shard_count; i++) {
      const specimen_shard *shard = &specimen->shards[i];
      size_t start = specimen->records[shard->first].offset, room = shard->bytes.size - start;
      for (uint64_t runs = random_next(&random) % 6; runs; runs--) {
        size_t at = start + random_next(&random) % room, size = random_next(&random) % BLOCK;
        overwrite(shard->path.text, at, zeros, MIN(size, shard->bytes.size - at));
      }
      if (random_next(&random) % 4 == 0)
        assert_int_equal(truncate(shard->path.text, (off_t)(start + random_next(&random) % room)),
                         0);
    }
    bool lost[MOST_RECORDS];
    find_touched(specimen, lost);
    check_repairs(sweep, lost);
  }
}

static void test_many_damages_at_once_cost_only_the_records_that_they_touch(void **state) {
  (void)state;
  run_sweep("random ruin", ruin);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      scratch_test(test_a_flip_in_a_shard_costs_at_most_its_record),
      scratch_test(test_a_damaged_manifest_is_refused_and_costs_no_record),
      scratch_test(test_a_cut_before_or_during_reading_costs_only_the_records_after_it),
      scratch_test(test_swapped_shards_are_refused_and_put_back),
      scratch_test(test_swapped_blocks_cost_only_the_records_in_them),
      scratch_test(test_many_damages_at_once_cost_only_the_records_that_they_touch),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
