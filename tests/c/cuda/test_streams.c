/* Batches reach their consumers intact, however late the streams run. */
#include <pthread.h>
#include <stdatomic.h>

#include "trainer.h"

/* Far more batches than a pool has buffers. */
enum { BATCHES = 24 };

static intptr_t side_stream(void) {
  return stand_in_stream_create(0, false);
}

static void assert_copies(const batch_copy *copies, int count) {
  for (int i = 0; i < count; i++)
    if (!copy_is(&copies[i], i))
      fail_msg("batch %d was read wrong", i);
}

/* Has a prompt trainer take many batches, several at once, which overwrites every free buffer. */
static void churn(batch_pool *pool) {
  enum { AT_ONCE = DEPTH + 2 };
  intptr_t stream = side_stream();
  for (int first = BATCHES; first < 2 * BATCHES; first += AT_ONCE) {
    stoker_batch *batches[AT_ONCE];
    batch_copy copies[AT_ONCE];
    for (int i = 0; i < AT_ONCE; i++)
      batches[i] = make_batch(pool, first + i);
    for (int i = 0; i < AT_ONCE; i++) {
      consume(batches[i], stream, &copies[i]);
      stoker_batch_release(batches[i]);
    }
    stand_in_synchronize(stream);
    for (int i = 0; i < AT_ONCE; i++)
      assert_true(copy_is(&copies[i], first + i));
  }
}

static void test_only_a_declared_stream_waits_for_the_upload(void **state) {
  (void)state;
  batch_pool *pool = open_pool(ON_GPU);
  stoker_batch *batch = make_batch(pool, 0);
  assert_int_equal(stoker_batch_field(batch, IMAGE)->device, STOKER_DEVICE_CUDA);
  intptr_t stream = side_stream();
  batch_copy copy;
  queue_reads(batch, stream, &copy);
  stand_in_synchronize(stream);
  assert_false(copy_is(&copy, 0));
  consume(batch, stream, &copy);
  stand_in_synchronize(stream);
  assert_true(copy_is(&copy, 0));
  stoker_batch_release(batch);
  batch_pool_close(pool);
}

static void run_lagging_trainer(pool_kind kind, intptr_t stream) {
  batch_pool *pool = open_pool(kind);
  batch_copy copies[BATCHES];
  for (int i = 0; i < BATCHES; i++) {
    stoker_batch *batch = make_batch(pool, i);
    consume(batch, stream, &copies[i]);
    stoker_batch_release(batch);
  }
  assert_in_range(stand_in_device_bytes(), 0, (DEPTH + 2) * BATCH_BYTES);
  assert_in_range(stand_in_pinned_bytes(), 0, (DEPTH + 2) * BATCH_BYTES);
  stand_in_synchronize(stream);
  assert_copies(copies, BATCHES);
  batch_pool_close(pool);
}

static void test_lagging_trainer_gets_intact_batches_in_bounded_memory(void **state) {
  (void)state;
  const intptr_t streams[] = {0, LEGACY_STREAM, PER_THREAD_STREAM, side_stream(),
                              stand_in_stream_create(0, true)};
  for (size_t i = 0; i < sizeof streams / sizeof *streams; i++) {
    run_lagging_trainer(ON_GPU, streams[i]);
    run_lagging_trainer(PINNED, streams[i]);
  }
}

static void run_hoarder(void) {
  batch_pool *pool = open_pool(ON_GPU);
  stoker_batch *batches[BATCHES];
  batch_copy copies[BATCHES];
  for (int i = 0; i < BATCHES; i++)
    batches[i] = make_batch(pool, i);
  assert_in_range(stand_in_pinned_bytes(), 0, 2 * BATCH_BYTES);
  batch_pool_close(pool);
  for (int i = 0; i < BATCHES; i++) {
    consume(batches[i], LEGACY_STREAM, &copies[i]);
    stoker_batch_release(batches[i]);
  }
  stand_in_synchronize(LEGACY_STREAM);
  assert_copies(copies, BATCHES);
}

static void test_kept_batches_share_staging_and_outlive_the_pool(void **state) {
  (void)state;
  run_hoarder();
}

static void test_staging_is_pageable_when_pinning_fails(void **state) {
  (void)state;
  stand_in_limit_memory(SIZE_MAX, 0);
  run_hoarder();
  run_lagging_trainer(PINNED, side_stream());
}

static void test_slow_second_consumer_keeps_its_buffer_and_stalls_nobody(void **state) {
  (void)state;
  batch_pool *pool = open_pool(ON_GPU);
  intptr_t prompt = side_stream();
  intptr_t slow = side_stream();
  batch_copy first;
  batch_copy second = {0};
  stoker_batch *batch = make_batch(pool, 0);
  consume(batch, prompt, &first);
  consume(batch, slow, &second);
  stoker_batch_release(batch);
  stand_in_synchronize(prompt);
  churn(pool);
  assert_false(copy_is(&second, 0));
  stand_in_synchronize(slow);
  assert_true(copy_is(&first, 0) && copy_is(&second, 0));
  batch_pool_close(pool);
}

static void test_work_up_to_the_last_release_is_covered(void **state) {
  (void)state;
  batch_pool *pool = open_pool(ON_GPU);
  intptr_t stream = side_stream();
  batch_copy copy;
  stoker_batch *batch = make_batch(pool, 0);
  const stoker_tensor *image = stoker_batch_field(batch, IMAGE);
  consume(batch, stream, &copy);
  stoker_tensor_retain(image);
  stoker_batch_release(batch);
  stand_in_synchronize(stream);
  uint8_t late[IMAGE_BYTES];
  stand_in_queue_read(stream, late, image->data, IMAGE_BYTES);
  stoker_tensor_release(image);
  churn(pool);
  stand_in_synchronize(stream);
  assert_true(field_is(late, IMAGE_BYTES, IMAGE, 0));
  batch_pool_close(pool);
}

static void test_undeclared_copy_on_the_default_stream_is_covered(void **state) {
  (void)state;
  batch_pool *pool = open_pool(PINNED);
  batch_copy copy;
  stoker_batch *batch = make_batch(pool, 0);
  queue_reads(batch, LEGACY_STREAM, &copy);
  stoker_batch_release(batch);
  churn(pool);
  stand_in_synchronize(LEGACY_STREAM);
  assert_true(copy_is(&copy, 0));
  batch_pool_close(pool);
}

static void *release_batch(void *batch) {
  stoker_batch_release(batch);
  /* An event on this thread's own default stream, which is the wrong one, would now have passed. */
  stand_in_synchronize(PER_THREAD_STREAM);
  return NULL;
}

static void test_per_thread_stream_is_covered_when_another_thread_releases(void **state) {
  (void)state;
  batch_pool *pool = open_pool(ON_GPU);
  batch_copy copy;
  stoker_batch *batch = make_batch(pool, 0);
  consume(batch, PER_THREAD_STREAM, &copy);
  pthread_t thread;
  assert_int_equal(pthread_create(&thread, NULL, release_batch, batch), 0);
  pthread_join(thread, NULL);
  churn(pool);
  stand_in_synchronize(PER_THREAD_STREAM);
  assert_true(copy_is(&copy, 0));
  batch_pool_close(pool);
}

static void test_stream_may_be_destroyed_right_after_the_release(void **state) {
  (void)state;
  batch_pool *pool = open_pool(ON_GPU);
  batch_copy copies[BATCHES];
  for (int i = 0; i < BATCHES; i++) {
    intptr_t stream = side_stream();
    stoker_batch *batch = make_batch(pool, i);
    consume(batch, stream, &copies[i]);
    stoker_batch_release(batch);
    stand_in_stream_destroy(stream);
  }
  batch_pool_close(pool);
  assert_copies(copies, BATCHES);
}

static void release_during_capture(intptr_t reading, intptr_t capturing) {
  batch_pool *pool = open_pool(ON_GPU);
  batch_copy copy;
  stoker_batch *batch = make_batch(pool, 0);
  consume(batch, reading, &copy);
  stand_in_set_capturing(capturing, true);
  long frees = stand_in_calls("cuMemFree");
  stoker_batch_release(batch);
  assert_int_equal(stand_in_calls("cuMemFree"), frees);
  churn(pool);
  stand_in_set_capturing(capturing, false);
  stand_in_synchronize(reading);
  assert_true(copy_is(&copy, 0));
  batch_pool_close(pool);
}

static void test_release_during_a_capture_harms_neither_graph_nor_batch(void **state) {
  (void)state;
  intptr_t stream = side_stream();
  release_during_capture(stream, stream);
  release_during_capture(LEGACY_STREAM, stand_in_stream_create(0, true));
}

static void test_stream_declared_during_a_capture_finds_the_data_there(void **state) {
  (void)state;
  batch_pool *pool = open_pool(ON_GPU);
  intptr_t stream = side_stream();
  stoker_batch *batch = make_batch(pool, 0);
  const stoker_tensor *image = stoker_batch_field(batch, IMAGE);
  stand_in_set_capturing(stream, true);
  assert_int_equal(stoker_tensor_record_stream(image, stream, NULL), STOKER_OK);
  stand_in_set_capturing(stream, false);
  uint8_t replayed[IMAGE_BYTES];
  stand_in_queue_read(stream, replayed, image->data, IMAGE_BYTES);
  stand_in_synchronize(stream);
  assert_true(field_is(replayed, IMAGE_BYTES, IMAGE, 0));
  stoker_batch_release(batch);
  batch_pool_close(pool);
}

static long blocking_calls(void) {
  return stand_in_calls("cuEventSynchronize") + stand_in_calls("cuMemFree") +
         stand_in_calls("cuMemFreeHost");
}

static void test_trainer_never_waits_and_a_taker_frees_what_it_kept(void **state) {
  (void)state;
  batch_pool *pool = open_pool(ON_GPU);
  intptr_t stream = side_stream();
  stoker_batch *batches[BATCHES];
  batch_copy copies[BATCHES];
  for (int i = 0; i < BATCHES; i++)
    batches[i] = make_batch(pool, i);
  long before = blocking_calls();
  for (int i = 0; i < BATCHES; i++) {
    consume(batches[i], stream, &copies[i]);
    stoker_batch_release(batches[i]);
  }
  assert_int_equal(blocking_calls(), before);
  stand_in_synchronize(stream);
  churn(pool);
  assert_in_range(stand_in_device_bytes(), BATCH_BYTES, (DEPTH + 4) * BATCH_BYTES);
  long allocations = stand_in_calls("cuMemAlloc") + stand_in_calls("cuMemHostAlloc");
  churn(pool);
  assert_int_equal(stand_in_calls("cuMemAlloc") + stand_in_calls("cuMemHostAlloc"), allocations);
  batch_pool_close(pool);
}

enum { THREADS = 4, BATCHES_PER_THREAD = 200 };

/* Gives NULL if all that it read was right. */
static void *produce_and_consume(void *pool) {
  static atomic_int next_number;
  int first = atomic_fetch_add(&next_number, BATCHES_PER_THREAD);
  batch_pool_enter_thread(pool);
  intptr_t stream = side_stream();
  batch_copy copies[BATCHES_PER_THREAD] = {0};
  bool right = stand_in_is_relaxed();
  for (int i = 0; right && i < BATCHES_PER_THREAD; i++) {
    stoker_batch *batch;
    if (try_batch(pool, first + i, &batch, NULL) != STOKER_OK)
      break;
    right = try_consume(batch, stream, &copies[i], NULL) == STOKER_OK;
    stoker_batch_release(batch);
  }
  stand_in_synchronize(stream);
  for (int i = 0; right && i < BATCHES_PER_THREAD; i++)
    right = copy_is(&copies[i], first + i);
  return right ? NULL : pool;
}

static void test_many_threads_share_a_pool(void **state) {
  (void)state;
  for (pool_kind kind = PINNED; kind <= ON_GPU; kind++) {
    batch_pool *pool = open_pool(kind);
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
      assert_int_equal(pthread_create(&threads[i], NULL, produce_and_consume, pool), 0);
    void *wrong[THREADS];
    for (int i = 0; i < THREADS; i++)
      pthread_join(threads[i], &wrong[i]);
    for (int i = 0; i < THREADS; i++)
      assert_null(wrong[i]);
    batch_pool_close(pool);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      DRIVER_TEST(test_only_a_declared_stream_waits_for_the_upload),
      DRIVER_TEST(test_lagging_trainer_gets_intact_batches_in_bounded_memory),
      DRIVER_TEST(test_kept_batches_share_staging_and_outlive_the_pool),
      DRIVER_TEST(test_staging_is_pageable_when_pinning_fails),
      DRIVER_TEST(test_slow_second_consumer_keeps_its_buffer_and_stalls_nobody),
      DRIVER_TEST(test_work_up_to_the_last_release_is_covered),
      DRIVER_TEST(test_undeclared_copy_on_the_default_stream_is_covered),
      DRIVER_TEST(test_per_thread_stream_is_covered_when_another_thread_releases),
      DRIVER_TEST(test_stream_may_be_destroyed_right_after_the_release),
      DRIVER_TEST(test_release_during_a_capture_harms_neither_graph_nor_batch),
      DRIVER_TEST(test_stream_declared_during_a_capture_finds_the_data_there),
      DRIVER_TEST(test_trainer_never_waits_and_a_taker_frees_what_it_kept),
      DRIVER_TEST(test_many_threads_share_a_pool),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
