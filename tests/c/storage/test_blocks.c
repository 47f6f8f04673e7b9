/* The order of block shuffling, and its states. STOKER_SWEEP=N tries N times as many cases. */
#include <stdio.h>
#include <stdlib.h>

#include "../loader/fixture.h"
#include "base/hash.h"
#include "base/random.h"
#include "loader/state.h"

enum { RECORD_SIZE = 100000, MEMORY_PER_RECORD = 3 * (RECORD_SIZE + 128), MOST_RANKS = 9 };

static int sweep(int cases) {
  const char *times = getenv("STOKER_SWEEP");
  return cases * (times ? (int)strtol(times, NULL, 10) : 1);
}

static sample_order order_of(int64_t size, int32_t ranks, int32_t batch_size, int64_t window) {
  return (sample_order){.size = size,
                        .seed = 7,
                        .batch_size = batch_size,
                        .world_size = ranks,
                        .shuffle = true,
                        .in_blocks = true,
                        .blocks =
                            blocks_plan(size, ranks, RECORD_SIZE, window * MEMORY_PER_RECORD)};
}

static sample_order random_order(random_stream *random, int64_t size) {
  int32_t ranks = 1 + (int32_t)random_below(random, MOST_RANKS);
  int32_t batch_size = 1 + (int32_t)random_below(random, 7);
  int64_t window = (int64_t)random_below(random, 2 << random_below(random, 11));
  sample_order order = order_of(size, ranks, batch_size, window);
  order.pad = random_below(random, 2);
  return order;
}

static order_place restore(sample_order *order, const char *state) {
  order_place place;
  expect_ok(state_read(state, order, 0, &place, &last_error));
  return place;
}

/* Counts what all ranks get in one step. */
static void take_step(sample_order order, order_place place, uint8_t *seen) {
  int64_t batches = order_batches(&order, place.position);
  for (order.rank = 0; order.rank < order.world_size; order.rank++) {
    if (order.pad)
      assert_int_equal(order_batches(&order, place.position), batches);
    for (int32_t row = 0; row < order_rows(&order, place.position); row++) {
      sample next = order_sample(&order, place, row);
      assert_in_range(next.index, 0, order.size - 1);
      seen[next.index] += next.valid;
    }
  }
}

static void test_each_record_comes_once_however_often_the_ranks_change(void **state) {
  (void)state;
  size_t longest_state = 0;
  for (int trial = 0; trial < sweep(120); trial++) {
    random_stream random = {trial};
    int64_t size = 1 + (int64_t)random_below(&random, 2 << random_below(&random, 12));
    uint64_t most_steps = 1 << random_below(&random, 7);
    uint8_t *seen = test_allocate(size);
    char saved[STATE_SIZE] = "";
    for (order_place place = {trial, 0}; place.position < size;) {
      sample_order order = random_order(&random, size);
      if (*saved)
        place = restore(&order, saved);
      for (uint64_t steps = random_below(&random, most_steps + 1); steps--;) {
        take_step(order, place, seen);
        place = order_advance(&order, place, 1);
      }
      order.rank = (int32_t)random_below(&random, order.world_size);
      state_write(saved, &order, 0, place);
      longest_state = MAX(longest_state, strlen(saved));
    }
    for (int64_t index = 0; index < size; index++)
      assert_int_equal(seen[index], 1);
    free(seen);
  }
  assert_in_range(longest_state, 350, 600); /* long enough to have filled its list */
}

static void test_same_ranks_and_memory_resume_the_same_order(void **state) {
  (void)state;
  for (int trial = 0; trial < sweep(60); trial++) {
    random_stream random = {trial};
    int64_t size = 1 + (int64_t)random_below(&random, 3000);
    sample_order unbroken = random_order(&random, size), resumed = unbroken;
    for (order_place place = {0}; place.position < size;) {
      char saved[STATE_SIZE];
      state_write(saved, &resumed, 0, place);
      resumed = unbroken;
      resumed.batch_size = 1 + (int32_t)random_below(&random, 50);
      restore(&resumed, saved);
      resumed.rank = unbroken.rank = (int32_t)random_below(&random, unbroken.world_size);
      for (int32_t row = 0; row < order_rows(&resumed, place.position); row++)
        assert_int_equal(order_sample(&resumed, place, row).index,
                         order_sample(&unbroken, place, row).index);
      place = order_advance(&resumed, place, 1);
    }
  }
}

/* The runs of neighbouring records that have one owner. */
static int64_t count_runs(sample_order order, order_place place) {
  uint8_t *owners = test_allocate(order.size);
  for (order.rank = 0; order.rank < order.world_size; order.rank++)
    for (int32_t row = 0; row < order_samples(&order, place.position); row++)
      owners[order_sample(&order, place, row).index] = 1 + order.rank;
  int64_t runs = 0;
  for (int64_t i = 0; i < order.size; i++)
    runs += owners[i] && (!i || owners[i] != owners[i - 1]);
  free(owners);
  return runs;
}

static void test_ranks_own_long_runs_also_after_a_change_of_ranks(void **state) {
  (void)state;
  enum { SIZE = 40000, WINDOW = 800, BLOCK = (8 << 20) / RECORD_SIZE };
  sample_order two = order_of(SIZE, 2, 100, WINDOW), three = order_of(SIZE, 3, 64, WINDOW);
  assert_in_range(count_runs(two, (order_place){0}), 100, SIZE / BLOCK + 8);
  char saved[STATE_SIZE];
  state_write(saved, &two, 0, order_advance(&two, (order_place){0}, 100));
  /* Only the round that was cut has holes. */
  assert_in_range(count_runs(three, restore(&three, saved)), 100, SIZE / BLOCK + WINDOW / 2);
}

static void test_a_batch_mixes_all_the_blocks_of_its_window(void **state) {
  (void)state;
  enum { SIZE = 100000, BATCH = 64, APART = 200 };
  sample_order order = order_of(SIZE, 1, BATCH, 830);
  int64_t firsts[2];
  for (int epoch = 0; epoch < 2; epoch++) {
    firsts[epoch] = order_sample(&order, (order_place){epoch, 0}, 0).index;
    for (int64_t position = 0; position + BATCH <= SIZE; position += 97 * BATCH) {
      bool is_met[SIZE / APART] = {0};
      int regions = 0;
      for (int32_t row = 0; row < BATCH; row++) {
        int64_t region = order_sample(&order, (order_place){epoch, position}, row).index / APART;
        regions += !is_met[region];
        is_met[region] = true;
      }
      assert_in_range(regions, 7, 30);
    }
  }
  assert_int_not_equal(firsts[0], firsts[1]);
}

static void test_impossible_rounds_are_refused(void **state) {
  (void)state;
  static const char *const endings[] = {"",
                                        ",\"block\":0,\"rounds\":[]",
                                        ",\"block\":1001,\"rounds\":[]",
                                        ",\"block\":4,\"rounds\":3",
                                        ",\"block\":4,\"rounds\":[[0,100,100]]",
                                        ",\"block\":4,\"rounds\":[[0,100,100,0]]",
                                        ",\"block\":4,\"rounds\":[[-2,100,100,2]]",
                                        ",\"block\":4,\"rounds\":[[0,2000,2000,2]]",
                                        ",\"block\":4,\"rounds\":[[0,31,100,2]]",
                                        ",\"block\":4,\"rounds\":[[60,100,100,2]]",
                                        ",\"block\":4,\"rounds\":[[0,30,100,2],[20,90,90,2]]"};
  for (size_t i = 0; i < COUNT_OF(endings); i++) {
    char text[STATE_SIZE];
    snprintf(text, sizeof text,
             "{\"version\":1,\"dataset\":\"0000000000000000\",\"shuffle\":\"blocks\",\"seed\":1,"
             "\"epoch\":0,\"position\":50%s}",
             endings[i]);
    sample_order order = order_of(1000, 2, 5, 100);
    order_place place;
    assert_int_equal(state_read(text, &order, 0, &place, &last_error), STOKER_ERROR_ARGUMENT);
    assert_non_null(strstr(last_error.message, "block or rounds"));
    assert_int_equal(order.seed, 7);
  }
}

/* A saved state must resume with the same samples in every later version. */
static void test_order_and_state_never_change(void **state) {
  (void)state;
  enum { SIZE = 1281167 };
  static const struct {
    int32_t ranks, steps;
    int64_t window;
  } runs[] = {{8, 30, 894}, {3, 2, 200}, {64, 1, 894}, {2, 3, 5000}, {5, 5200, 894}};
  char saved[STATE_SIZE] = "";
  uint64_t hash = 0;
  order_place place = {3, 0};
  for (size_t i = 0; i < COUNT_OF(runs); i++) {
    sample_order order = order_of(SIZE, runs[i].ranks, 50, runs[i].window);
    if (i)
      place = restore(&order, saved);
    for (int step = 0; step < runs[i].steps; step++) {
      order.rank = step % order.world_size;
      sample next = order_sample(&order, place, step % 50);
      hash = hash_bytes(&(uint64_t[]){next.index, next.key}, 2 * sizeof(uint64_t), hash);
      place = order_advance(&order, place, 1);
    }
    state_write(saved, &order, 0, place);
    if (i == 3)
      assert_string_equal(saved,
                          "{\"version\":1,\"dataset\":\"0000000000000000\",\"shuffle\":\"blocks\","
                          "\"seed\":7,\"epoch\":3,\"position\":15800,\"block\":83,\"rounds\":["
                          "[6640,12000,13280,8],[12000,12300,12600,3],[12300,15500,65420,64],"
                          "[15500,25460,25460,2]]}");
  }
  assert_int_equal(hash, 0xc0e6aadc9be61b3c);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(test_each_record_comes_once_however_often_the_ranks_change),
      cmocka_unit_test(test_same_ranks_and_memory_resume_the_same_order),
      cmocka_unit_test(test_ranks_own_long_runs_also_after_a_change_of_ranks),
      cmocka_unit_test(test_a_batch_mixes_all_the_blocks_of_its_window),
      cmocka_unit_test(test_impossible_rounds_are_refused),
      cmocka_unit_test(test_order_and_state_never_change),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
