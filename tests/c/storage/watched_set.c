#include "watched_set.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "format/manifest.h"
#include "format/record_layout.h"
#include "loader/dataset.h"
#include "support/remove_tree.h"

static char directory[] = "/tmp/stoker-test-XXXXXX";

static uint32_t word_of(int64_t record, int word) {
  return (uint32_t)(record * VALUE_WORDS + word) | 0xA0000000;
}

int watched_set_make(void **state) {
  (void)state;
  const stoker_field fields[] = {{.name = "value",
                                  .type = STOKER_FIELD_ARRAY,
                                  .dtype = STOKER_DTYPE_UINT32,
                                  .ndim = 1,
                                  .shape = {VALUE_WORDS}},
                                 {.name = "label", .type = STOKER_FIELD_INTEGER}};
  stoker_pack_options options;
  stoker_pack_options_init(&options, sizeof options);
  options.shard_size = 1200000;
  stoker_writer *writer;
  assert_non_null(mkdtemp(directory));
  expect_ok(stoker_writer_open(directory, fields, COUNT_OF(fields), &options, &writer, NULL));
  for (int64_t record = 0; record < SET_RECORDS; record++) {
    uint32_t words[VALUE_WORDS];
    for (int i = 0; i < VALUE_WORDS; i++)
      words[i] = word_of(record, i);
    char key[256];
    snprintf(key, sizeof key, "%d", (int)record);
    stoker_value values[] = {{.data = words, .size = sizeof words}, {.number = record}};
    expect_ok(stoker_writer_add(writer, key, values, &last_error));
  }
  expect_ok(stoker_writer_commit(writer, &last_error));
  stoker_writer_close(writer);
  return 0;
}

int watched_set_remove(void **state) {
  (void)state;
  remove_tree(directory);
  return 0;
}

static int watched_read(const io_table *io, io_file file, uint64_t offset, void *to, size_t size,
                        size_t *done) {
  watched_set *set = (watched_set *)io;
  set->reads++;
  set->bytes += (int64_t)size;
  int now = ++set->under_way, most = set->most_under_way;
  while (most < now && !atomic_compare_exchange_weak(&set->most_under_way, &most, now))
    continue;
  if (set->pause_nanoseconds)
    nanosleep(&(struct timespec){.tv_nsec = set->pause_nanoseconds}, NULL);
  int failure = io_posix.read(io, file, offset, to, size, done);
  set->under_way--;
  set->record_reads += !failure && *done >= sizeof(uint32_t) && load_u32(to) == RECORD_MARKER;
  if (failure || set->bad_record < 0)
    return failure;
  uint32_t middle[] = {word_of(set->bad_record, VALUE_WORDS / 2),
                       word_of(set->bad_record, VALUE_WORDS / 2 + 1)};
  uint8_t *found = memmem(to, *done, middle, sizeof middle);
  if (found && set->garbles)
    *found ^= 1;
  return found && !set->garbles ? EIO : 0;
}

watched_set *watched_open(bool is_remote) {
  watched_set *set = test_allocate(sizeof *set);
  set->io = io_posix;
  set->io.read = watched_read;
  set->io.is_remote = is_remote;
  set->bad_record = -1;
  expect_ok(dataset_create(NULL, &set->dataset, &last_error));
  expect_ok(store_open_with(&set->io, directory, &set->dataset->store, &last_error));
  set->dataset->schema = store_schema(set->dataset->store);
  set->dataset->size = SET_RECORDS;
  assert_int_equal(store_manifest(set->dataset->store)->shard_count, SET_SHARDS);
  return set;
}

void watched_close(watched_set *set) {
  stoker_dataset_close(set->dataset);
  free(set);
}

int64_t watched_total_bytes(const watched_set *set) {
  return (int64_t)store_manifest(set->dataset->store)->bytes;
}

stoker_loader_options watched_options(stoker_shuffle shuffle) {
  static const char *const fields[] = {"value", "label", "index", "valid"};
  stoker_loader_options options = usual_options();
  options.fields = fields;
  options.field_count = COUNT_OF(fields);
  options.shuffle = shuffle;
  options.batch_size = 25;
  options.threads = 2;
  return options;
}

void take_rows(stoker_batch *batch, const int64_t *records, int64_t *indices, int64_t *count) {
  const uint32_t *words = stoker_batch_field(batch, 0)->data;
  const int64_t *labels = stoker_batch_field(batch, 1)->data;
  const int64_t *named = stoker_batch_field(batch, 2)->data;
  const bool *valid = stoker_batch_field(batch, 3)->data;
  for (int64_t row = 0; row < stoker_batch_field(batch, 0)->shape[0]; row++) {
    int64_t record = records ? records[named[row]] : named[row];
    assert_int_equal(labels[row], record);
    assert_int_equal(words[row * VALUE_WORDS], word_of(record, 0));
    assert_int_equal(words[(row + 1) * VALUE_WORDS - 1], word_of(record, VALUE_WORDS - 1));
    if (valid[row])
      indices[(*count)++] = named[row];
  }
  stoker_batch_release(batch);
}
