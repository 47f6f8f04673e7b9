/* A loader in a C program's process: forks, stuck reads, and what is left after it. */
#include <math.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "failing_memory.h"
#include "sweep.h"
#include "variety.h"

enum { PAUSE_MICROSECONDS = 1000, LOADERS = 1000, FORKS = 10 };

static const stoker_shuffle SHUFFLES[] = {STOKER_SHUFFLE_NONE, STOKER_SHUFFLE_RECORDS,
                                          STOKER_SHUFFLE_BLOCKS};

static stoker_loader_options usual_options(size_t number) {
  stoker_loader_options options;
  stoker_loader_options_init(&options, sizeof options);
  options.shuffle = SHUFFLES[number % COUNT_OF(SHUFFLES)];
  options.threads = 2;
  return options;
}

static stoker_status try_loader(stoker_loader_options options, stoker_loader **loader) {
  stoker_dataset *dataset;
  assert_ok(stoker_dataset_open("set", NULL, &dataset, &last_error));
  stoker_status status = stoker_loader_create(dataset, &options, loader, &last_error);
  stoker_dataset_close(dataset);
  return status;
}

static stoker_loader *open_loader(stoker_loader_options options) {
  stoker_loader *loader;
  assert_ok(try_loader(options, &loader));
  return loader;
}

static int enter_with_data(void **state) {
  int failure = enter_scratch(state);
  assert_ok(variety_write("set", NULL));
  return failure;
}

typedef struct {
  int threads, descriptors;
} holdings;

static holdings holdings_now(void) {
  return (holdings){count_entries("/proc/self/task"), count_entries("/proc/self/fd")};
}

/* If that never comes, the test's time limit fails it. */
static void await_holdings(holdings most) {
  while (holdings_now().threads > most.threads || holdings_now().descriptors > most.descriptors)
    usleep(PAUSE_MICROSECONDS);
}

/* Some end before their first batch, and the rest before their batch does. */
static void make_and_close_loaders(size_t count) {
  for (size_t i = 0; i < count; i++) {
    stoker_loader *loader = open_loader(usual_options(i));
    stoker_batch *batch = NULL;
    if (i % 4 == 0)
      assert_ok(stoker_loader_next(loader, -1, &batch, &last_error));
    stoker_loader_close(loader);
    stoker_batch_release(batch);
  }
}

static void test_a_thousand_loaders_leave_nothing_behind(void **state) {
  (void)state;
  enum { WARMING = 12, KEPT_STACKS = 64 }; /* glibc keeps a block with each stack that it reuses */
  make_and_close_loaders(WARMING);
  holdings before = holdings_now();
  int64_t blocks = memory_live_blocks();
  make_and_close_loaders(LOADERS);
  await_holdings(before);
  assert_true(memory_live_blocks() <= blocks + KEPT_STACKS);
}

static bool refuses_all(stoker_loader *loader) {
  stoker_batch *batch;
  const char *text;
  const stoker_status statuses[] = {stoker_loader_next(loader, -1, &batch, &last_error),
                                    stoker_loader_batch(loader, 0, -1, &batch, &last_error),
                                    stoker_loader_set_epoch(loader, 1, &last_error),
                                    stoker_loader_save(loader, &text, &last_error),
                                    stoker_loader_restore(loader, "{}", &last_error),
                                    stoker_loader_stats(loader, &text, &last_error)};
  for (size_t i = 0; i < COUNT_OF(statuses); i++)
    if (statuses[i] != STOKER_ERROR_ARGUMENT)
      return false;
  return strstr(last_error.message, "fork") && !stoker_loader_warning(loader);
}

static void test_a_forked_child_is_refused_the_loader_and_can_close_it(void **state) {
  (void)state;
  for (size_t i = 0; i < FORKS; i++) {
    stoker_loader *loader = open_loader(usual_options(i));
    stoker_batch *batch;
    assert_ok(stoker_loader_next(loader, -1, &batch, &last_error));
    pid_t child = fork();
    if (child == 0) {
      bool refused = refuses_all(loader);
      stoker_loader_close(loader);
      _exit(!refused);
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    stoker_batch_release(batch);
    assert_ok(stoker_loader_next(loader, -1, &batch, &last_error));
    stoker_batch_release(batch);
    stoker_loader_close(loader);
  }
}

/* Takes batches until the one that needs the second shard times out. On a busy machine, a read that
 * isn't stuck may time out too. */
static stoker_loader *time_out(size_t number, int32_t wait_ms) {
  short_path shard = shard_path("set", 1);
  assert_int_equal(symlink(shard.text, "stalled"), 0);
  stoker_loader_options options = usual_options(number);
  options.timeout = 0.05;
  options.prefetch = 1;
  stoker_transform *resize;
  assert_ok(stoker_transform_create(&resize, &last_error));
  assert_ok(stoker_transform_resize(resize, 8, 8, STOKER_FILTER_NEAREST, &last_error));
  options.transform = resize;
  stoker_loader *loader;
  while (try_loader(options, &loader) != STOKER_OK)
    assert_contains(last_error.message, "timed out");
  stoker_transform_destroy(resize);
  for (;;) {
    stoker_batch *batch;
    stoker_status status = stoker_loader_next(loader, wait_ms, &batch, &last_error);
    stoker_batch_release(batch);
    if (status == STOKER_OK || status == STOKER_AGAIN)
      continue;
    assert_fails(status, STOKER_ERROR_IO, "timed out");
    if (strstr(last_error.message, shard.text))
      return loader;
  }
}

static void test_a_batch_that_timed_out_comes_once_the_read_ends(void **state) {
  (void)state;
  stoker_loader *loader = time_out(0, 10);
  int64_t remaining = stoker_loader_remaining(loader);
  assert_int_equal(remove("stalled"), 0);
  stoker_batch *batch;
  while (stoker_loader_next(loader, -1, &batch, &last_error) != STOKER_OK)
    assert_contains(last_error.message, "timed out");
  assert_int_equal(stoker_loader_remaining(loader), remaining - 1);
  stoker_batch_release(batch);
  stoker_loader_close(loader);
}

static void test_a_stuck_thread_outlives_its_loader_and_then_cleans_up(void **state) {
  (void)state;
  holdings before = holdings_now();
  for (size_t i = 0; i < COUNT_OF(SHUFFLES); i++) {
    stoker_loader_close(time_out(i, -1));
    assert_int_equal(remove("stalled"), 0);
    await_holdings(before);
  }
}

static void test_making_a_loader_times_out_on_a_stuck_index(void **state) {
  (void)state;
  holdings before = holdings_now();
  short_path shard = shard_path("set", 1);
  assert_int_equal(symlink(shard.text, "stalled"), 0);
  stoker_loader_options options = usual_options(0);
  options.timeout = 0.05;
  stoker_loader *loader;
  do
    assert_fails(try_loader(options, &loader), STOKER_ERROR_IO, "timed out");
  while (!strstr(last_error.message, shard.text));
  assert_int_equal(remove("stalled"), 0);
  await_holdings(before);
}

static void test_a_timeout_or_on_error_that_means_nothing_is_refused(void **state) {
  (void)state;
  stoker_loader *loader;
  stoker_loader_options options = usual_options(0);
  options.timeout = NAN;
  assert_fails(try_loader(options, &loader), STOKER_ERROR_ARGUMENT, "timeout must be");
  options.timeout = INFINITY;
  options.on_error = (stoker_on_error)2;
  assert_fails(try_loader(options, &loader), STOKER_ERROR_ARGUMENT, "on_error is not");
}

#define data_test(test) cmocka_unit_test_setup_teardown(test, enter_with_data, leave_scratch)

int main(void) {
  const struct CMUnitTest tests[] = {
      data_test(test_a_thousand_loaders_leave_nothing_behind),
      data_test(test_a_forked_child_is_refused_the_loader_and_can_close_it),
      data_test(test_a_batch_that_timed_out_comes_once_the_read_ends),
      data_test(test_a_stuck_thread_outlives_its_loader_and_then_cleans_up),
      data_test(test_making_a_loader_times_out_on_a_stuck_index),
      data_test(test_a_timeout_or_on_error_that_means_nothing_is_refused),
  };
  return cmocka_run_group_tests(tests, variety_make_files, variety_free_files);
}
