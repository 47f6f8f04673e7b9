/* The loader's threads, queue and state. These also run under the thread sanitizer. */
#include <fcntl.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/random.h"
#include "fixture.h"

enum { RECORDS = 101, SIDE = 24, SAMPLE_SIZE = SIDE * SIDE * 3 };

static const char *const fields[] = {"image", "label", "index", "valid"};
static stoker_transform *transform;
static byte_buffer files[RECORDS];

/* What each position of an epoch gave. */
typedef struct {
  int64_t index[RECORDS];
  uint64_t hash[RECORDS];
} epoch;

static int start(void **state) {
  for (int i = 0; i < RECORDS; i++)
    files[i] = test_jpeg_make(&(test_jpeg){40 + i, 90 - i / 2, i, .sampling = {0x22}});
  *state = fixture_make(files, RECORDS);
  return stoker_transform_create(&transform, NULL) ||
         stoker_transform_random_resized_crop(transform, SIDE, SIDE, 0.08, 1, 0.75, 1.33,
                                              STOKER_FILTER_BILINEAR, NULL);
}

static int end(void **state) {
  fixture_free(*state);
  stoker_transform_destroy(transform);
  for (int i = 0; i < RECORDS; i++)
    buffer_free(&files[i]);
  return 0;
}

static stoker_loader_options shuffling(int32_t batch_size, int32_t threads) {
  stoker_loader_options options = usual_options();
  options.transform = transform;
  options.fields = fields;
  options.field_count = COUNT_OF(fields);
  options.shuffle = STOKER_SHUFFLE_RECORDS;
  options.batch_size = batch_size;
  options.threads = threads;
  return options;
}

/* Notes the batch's rows from `position` on, `step` apart, releases it, and gives the next
 * position. */
static int64_t note_batch(epoch *seen, stoker_batch *batch, int64_t position, int step) {
  const stoker_tensor *images = stoker_batch_field(batch, 0);
  const int64_t *labels = stoker_batch_field(batch, 1)->data;
  const int64_t *indices = stoker_batch_field(batch, 2)->data;
  const uint8_t *valid = stoker_batch_field(batch, 3)->data;
  for (int64_t row = 0; row < images->shape[0]; row++, position += step) {
    assert_int_equal(labels[row], indices[row] % CLASS_COUNT);
    assert_int_equal(valid[row], position < RECORDS);
    if (position < RECORDS) {
      seen->index[position] = indices[row];
      seen->hash[position] =
          hash_bytes((uint8_t *)images->data + row * SAMPLE_SIZE, SAMPLE_SIZE, 0);
    }
  }
  stoker_batch_release(batch);
  return position;
}

static int64_t note_rest(epoch *seen, stoker_loader *loader, int64_t position, int step) {
  for (stoker_batch *batch; (batch = next_batch(loader));)
    position = note_batch(seen, batch, position, step);
  return position;
}

static epoch plain_epoch(const fixture *packed, int64_t number) {
  stoker_loader_options options = shuffling(RECORDS, 1);
  stoker_loader *loader = make_loader(packed, &options);
  expect_ok(stoker_loader_set_epoch(loader, number, &last_error));
  epoch seen = {0};
  assert_int_equal(note_rest(&seen, loader, 0, 1), RECORDS);
  stoker_loader_close(loader);
  return seen;
}

static void test_epochs_are_whole_and_the_same_at_any_thread_count(void **state) {
  stoker_loader_options options = shuffling(7, 5);
  stoker_loader *loader = make_loader(*state, &options);
  for (int number = 0; number < 4; number++) {
    epoch seen = {0}, expected = plain_epoch(*state, number);
    note_rest(&seen, loader, 0, 1);
    assert_memory_equal(&seen, &expected, sizeof seen);
    bool delivered[RECORDS] = {0};
    for (int i = 0; i < RECORDS; i++) {
      assert_false(delivered[seen.index[i]]);
      delivered[seen.index[i]] = true;
    }
  }
  stoker_loader_close(loader);
}

static void test_state_resumes_on_other_ranks_and_batch_sizes(void **state) {
  enum { RANKS = 4, TAKEN = 3, BATCH = 6 };
  epoch seen = {0}, expected = plain_epoch(*state, 2);
  stoker_loader_options options = shuffling(BATCH, 2);
  stoker_loader *first = make_loader(*state, &options);
  expect_ok(stoker_loader_set_epoch(first, 2, &last_error));
  for (int i = 0; i < TAKEN; i++)
    note_batch(&seen, next_batch(first), i * BATCH, 1);
  const char *saved;
  expect_ok(stoker_loader_save(first, &saved, &last_error));

  options = shuffling(5, 2);
  options.seed = 99; /* the state's seed wins */
  options.world_size = RANKS;
  for (options.rank = 0; options.rank < RANKS; options.rank++) {
    stoker_loader *loader = make_loader(*state, &options);
    expect_ok(stoker_loader_restore(loader, saved, &last_error));
    expect_ok(stoker_loader_set_epoch(loader, 2, &last_error));
    int64_t from = TAKEN * BATCH + options.rank;
    assert_int_equal(note_rest(&seen, loader, from, RANKS) - from,
                     round_up(RECORDS - TAKEN * BATCH, RANKS));
    stoker_loader_close(loader);
  }
  stoker_loader_close(first);
  assert_memory_equal(&seen, &expected, sizeof seen);
}

static void test_jumps_abandon_work_in_hand_safely(void **state) {
  enum { BATCH = 10, EPOCHS = 3 };
  epoch expected[EPOCHS];
  for (int number = 0; number < EPOCHS; number++)
    expected[number] = plain_epoch(*state, number);
  stoker_loader_options options = shuffling(BATCH, 4);
  stoker_loader *loader = make_loader(*state, &options);
  random_stream random = {3};
  for (int round = 0; round < 200; round++) {
    int64_t number = (int64_t)random_below(&random, EPOCHS);
    int64_t index = (int64_t)random_below(&random, stoker_loader_length(loader));
    expect_ok(stoker_loader_set_epoch(loader, number, &last_error));
    epoch seen = expected[number];
    stoker_batch *batch;
    stoker_status status = stoker_loader_batch(loader, index, round % 2 ? 0 : -1, &batch, NULL);
    if (status != STOKER_AGAIN) {
      expect_ok(status);
      note_batch(&seen, batch, index * BATCH, 1);
    }
    if (round % 3 == 0)
      note_batch(&seen, next_batch(loader), 0, 1);
    assert_memory_equal(&seen, &expected[number], sizeof seen);
  }
  stoker_loader_close(loader);
}

static void test_kept_batches_survive_later_epochs_and_close(void **state) {
  stoker_loader_options options = shuffling(1, 3);
  stoker_loader *loader = make_loader(*state, &options);
  stoker_batch *kept[RECORDS];
  for (int i = 0; i < RECORDS; i++)
    kept[i] = next_batch(loader);
  assert_null(next_batch(loader));
  epoch seen = {0}, expected = plain_epoch(*state, 0);
  note_rest(&seen, loader, 0, 1);
  stoker_loader_close(loader);
  for (int i = 0; i < RECORDS; i++)
    note_batch(&seen, kept[i], i, 1);
  assert_memory_equal(&seen, &expected, sizeof seen);
}

/* Flips a byte in the key of a record's head. */
static void flip_record(const fixture *packed, const char *key) {
  char pattern[sizeof packed->path + 16];
  snprintf(pattern, sizeof pattern, "%s/00000-*.shard", packed->path);
  glob_t shards;
  assert_int_equal(glob(pattern, 0, NULL, &shards), 0);
  int file = open(shards.gl_pathv[0], O_RDWR);
  globfree(&shards);
  static char bytes[1 << 17];
  ssize_t size = read(file, bytes, sizeof bytes);
  assert_true(size > 0);
  char *found = memmem(bytes, size, key + 1, strlen(key + 1));
  assert_non_null(found);
  found[-1] ^= 1;
  assert_int_equal(pwrite(file, found - 1, 1, found - 1 - bytes), 1);
  close(file);
}

static void test_failed_batch_names_its_first_bad_record_and_is_tried_again(void **state) {
  (void)state;
  fixture *packed = fixture_make(files, 10);
  flip_record(packed, "image-6");
  flip_record(packed, "image-8");
  stoker_loader_options options = shuffling(5, 4);
  options.shuffle = STOKER_SHUFFLE_NONE;
  stoker_loader *loader = make_loader(packed, &options);
  stoker_batch_release(next_batch(loader));
  for (int try = 0; try < 20; try++) {
    stoker_batch *batch;
    assert_int_equal(stoker_loader_next(loader, -1, &batch, &last_error), STOKER_ERROR_CORRUPT);
    assert_non_null(strstr(last_error.message, ".shard: record 6 (image-6)"));
  }
  flip_record(packed, "image-6");
  flip_record(packed, "image-8");
  stoker_batch *mended = next_batch(loader);
  assert_int_equal(*(int64_t *)stoker_batch_field(mended, 2)->data, 5);
  stoker_batch_release(mended);
  stoker_loader_close(loader);
  fixture_free(packed);
}

static void test_older_and_newer_options_structs_are_told_apart(void **state) {
  const fixture *packed = *state;
  struct {
    stoker_loader_options known;
    int64_t from_the_future;
  } newer;
  stoker_loader_options_init(&newer.known, sizeof newer);
  newer.known.transform = transform;
  stoker_loader_close(make_loader(packed, &newer.known));
  newer.from_the_future = 1;
  stoker_loader *loader;
  assert_int_equal(stoker_loader_create(packed->dataset, &newer.known, &loader, &last_error),
                   STOKER_ERROR_ARGUMENT);

  stoker_loader_options older = shuffling(1, 1);
  older.struct_size = offsetof(stoker_loader_options, world_size);
  older.world_size = -5;
  stoker_loader_close(make_loader(packed, &older));
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(test_epochs_are_whole_and_the_same_at_any_thread_count),
      cmocka_unit_test(test_state_resumes_on_other_ranks_and_batch_sizes),
      cmocka_unit_test(test_jumps_abandon_work_in_hand_safely),
      cmocka_unit_test(test_kept_batches_survive_later_epochs_and_close),
      cmocka_unit_test(test_failed_batch_names_its_first_bad_record_and_is_tried_again),
      cmocka_unit_test(test_older_and_newer_options_structs_are_told_apart),
  };
  return cmocka_run_group_tests(tests, start, end);
}
