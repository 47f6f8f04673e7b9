/* The cache, before a made-up source. An argument widens the random sweeps. */
#include <glob.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/random.h"
#include "base/threads.h"
#include "fixtures.h"
#include "io/cache/cache.h"

enum { SIZE = 300001, RECORD = 9973, THREADS = 8 };

static int rounds = 300;

typedef struct {
  cache_folder *folder;
  io_identity identity;
  atomic_size_t fetched;
  atomic_int wrong;
} shard;

static uint8_t byte_at(const shard *shard, uint64_t offset) {
  return (uint8_t)((offset + shard->identity.id) * 2654435761U >> 13);
}

static int make_up(void *context, uint64_t offset, scatter to) {
  shard *shard = context;
  shard->fetched += scatter_size(&to);
  shard->wrong += offset + scatter_size(&to) > shard->identity.size;
  for (int part = 0; part < SCATTER_PARTS; part++)
    for (size_t i = 0; i < to.parts[part].iov_len; i++)
      ((uint8_t *)to.parts[part].iov_base)[i] = byte_at(shard, offset++);
  return 0;
}

static void read_range(shard *shard, uint64_t offset, size_t size) {
  uint8_t *bytes = malloc(size);
  bool is_right =
      bytes && !cache_read(shard->folder, shard->identity, offset, bytes, size, make_up, shard);
  for (size_t i = 0; is_right && i < size; i++)
    is_right = bytes[i] == byte_at(shard, offset + i);
  shard->wrong += !is_right;
  free(bytes);
}

static void *read_records(void *context) {
  shard *shard = context;
  for (uint64_t at = 0; at < shard->identity.size; at += RECORD)
    read_range(shard, at, MIN(RECORD, shard->identity.size - at));
  return NULL;
}

static size_t fetched_by_an_epoch(shard *shard) {
  shard->fetched = 0;
  read_records(shard);
  assert_int_equal(shard->wrong, 0);
  return shard->fetched;
}

static shard open_shard(uint64_t id, uint64_t size, uint64_t limit) {
  shard shard = {.identity = {.size = size, .id = id}};
  assert_ok(cache_folder_open("cache", limit, &shard.folder, &last_error));
  assert_int_equal(cache_folder_expect(shard.folder, shard.identity), 0);
  return shard;
}

/* Gives their total size, and the path of the last. */
static uint64_t survey(short_path *last) {
  glob_t found = {0};
  glob("cache/*", 0, NULL, &found);
  uint64_t total = 0;
  for (size_t i = 0; i < found.gl_pathc; i++) {
    struct stat status;
    assert_int_equal(stat(found.gl_pathv[i], &status), 0);
    total += status.st_size;
    if (last)
      memcpy(last->text, found.gl_pathv[i], strlen(found.gl_pathv[i]) + 1);
  }
  globfree(&found);
  return total;
}

/* Often at or next to a page's edge. */
static uint64_t draw_offset(random_stream *random, uint64_t size) {
  uint64_t offset = random_below(random, size + 1);
  offset = random_below(random, 2) ? offset : offset / 512 * 512 + random_below(random, 2);
  return MIN(offset, size);
}

static void read_at_random(shard *shard, random_stream *random) {
  uint64_t start = draw_offset(random, shard->identity.size - 1);
  uint64_t longest = UINT64_C(4) << random_below(random, 16);
  uint64_t size = draw_offset(random, MIN(shard->identity.size - start, longest));
  read_range(shard, start, MAX(size, 1));
}

static void test_any_range_of_any_size_of_file_is_right_and_is_fetched_once(void **state) {
  (void)state;
  const uint64_t sizes[] = {1, 511, 512, 513, 65536, 65537, SIZE};
  for (size_t i = 0; i < COUNT_OF(sizes); i++) {
    shard shard = open_shard(i, sizes[i], 0);
    for (int pass = 0; pass < 2; pass++) {
      random_stream random = {i};
      shard.fetched = 0;
      for (int round = 0; round < rounds / 4; round++)
        read_at_random(&shard, &random);
    }
    assert_int_equal(shard.wrong, 0);
    assert_int_equal(shard.fetched, 0);
    cache_folder_close(shard.folder);
  }
}

static void test_threads_that_want_the_same_bytes_fetch_them_once(void **state) {
  (void)state;
  shard shard = open_shard(1, SIZE, 0);
  thread_pool pool;
  assert_ok(thread_pool_start(&pool, THREADS, "test", read_records, &shard, &last_error));
  thread_pool_join(&pool);
  assert_in_range(shard.fetched, SIZE, SIZE + SIZE / 10);
  assert_int_equal(fetched_by_an_epoch(&shard), 0);
  cache_folder_close(shard.folder);
}

static void test_no_damage_to_its_file_gives_a_wrong_byte_or_lasts(void **state) {
  (void)state;
  shard shard = open_shard(1, SIZE, 0);
  random_stream random = {7};
  fetched_by_an_epoch(&shard);
  for (int round = 0; round < rounds / 10; round++) {
    short_path path;
    uint64_t size = survey(&path), at = random_below(&random, round % 3 ? size : 40);
    if (round % 3 == 2)
      assert_int_equal(truncate(path.text, (off_t)at), 0);
    else
      flip_byte(path.text, at);
    flip_byte("cache/.stoker-cache-ledger", round % 16);
    read_at_random(&shard, &random);
    fetched_by_an_epoch(&shard);
    assert_int_equal(fetched_by_an_epoch(&shard), 0);
  }
  cache_folder_close(shard.folder);
}

static void test_data_sets_in_use_together_do_not_drive_each_other_out(void **state) {
  (void)state;
  enum { LIMIT = SIZE * 3 / 2 };
  shard first = open_shard(1, SIZE, LIMIT), second = open_shard(2, SIZE, LIMIT);
  for (int64_t opened = clock_read(CLOCK_REALTIME); clock_read(CLOCK_REALTIME_COARSE) < opened;)
    io_pause(1); /* files' clock runs behind */
  fetched_by_an_epoch(&first);
  fetched_by_an_epoch(&second);
  assert_int_equal(fetched_by_an_epoch(&first), 0);
  assert_in_range(fetched_by_an_epoch(&second), SIZE / 2, SIZE * 4 / 5);
  assert_in_range(survey(NULL), SIZE, LIMIT);
  cache_folder_close(first.folder);
  cache_folder_close(second.folder);

  shard smaller = open_shard(3, SIZE, SIZE / 2);
  assert_in_range(survey(NULL), 0, SIZE / 2);
  cache_folder_close(smaller.folder);
}

static void test_reading_goes_on_when_the_folder_is_removed(void **state) {
  (void)state;
  shard shard = open_shard(1, SIZE, 0);
  fetched_by_an_epoch(&shard);
  remove_tree("cache");
  assert_int_equal(fetched_by_an_epoch(&shard), SIZE);
  cache_folder_close(shard.folder);
}

int main(int count, char **arguments) {
  rounds = count > 1 ? (int)strtol(arguments[1], NULL, 10) : rounds;
  const struct CMUnitTest tests[] = {
      scratch_test(test_any_range_of_any_size_of_file_is_right_and_is_fetched_once),
      scratch_test(test_threads_that_want_the_same_bytes_fetch_them_once),
      scratch_test(test_no_damage_to_its_file_gives_a_wrong_byte_or_lasts),
      scratch_test(test_data_sets_in_use_together_do_not_drive_each_other_out),
      scratch_test(test_reading_goes_on_when_the_folder_is_removed),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
