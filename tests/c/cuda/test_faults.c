/* Choosing a GPU, and all that can go wrong with one. */
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "trainer.h"

enum { BATCHES = 10, KEPT = 7 };

static stoker_status try_pool(pool_kind kind, int32_t index, batch_pool **pool,
                              stoker_error *error) {
  batch_pool_options options = pool_options(kind);
  options.device_index = index;
  return batch_pool_create(&options, pool, error);
}

static void test_no_gpu_is_a_clear_error(void **state) {
  (void)state;
  stand_in_set_devices(0);
  for (pool_kind kind = PINNED; kind <= ON_GPU; kind++) {
    batch_pool *pool;
    stoker_error error;
    assert_int_equal(try_pool(kind, 0, &pool, &error), STOKER_ERROR_DEVICE);
    assert_says(&error, "the NVIDIA driver finds none");
  }
}

static void test_bad_index_is_a_clear_error(void **state) {
  (void)state;
  batch_pool *pool;
  stoker_error error;
  assert_int_equal(try_pool(ON_GPU, 2, &pool, &error), STOKER_ERROR_DEVICE);
  assert_says(&error, "no CUDA GPU 2: this process sees 2");
  assert_int_equal(try_pool(ON_GPU, -1, &pool, &error), STOKER_ERROR_DEVICE);
}

static void test_host_pool_never_calls_the_driver(void **state) {
  (void)state;
  batch_pool *pool = open_pool(ON_HOST);
  batch_pool_enter_thread(pool);
  stoker_batch *batch = make_batch(pool, 0);
  assert_int_equal(stoker_tensor_record_stream(stoker_batch_field(batch, 0), 1, NULL), STOKER_OK);
  stoker_batch_release(batch);
  batch_pool_close(pool);
  assert_int_equal(stand_in_calls(NULL), 0);
}

static void test_second_gpu_works_and_leaves_the_callers_context(void **state) {
  (void)state;
  stand_in_set_current(0);
  batch_pool *pool;
  assert_int_equal(try_pool(ON_GPU, 1, &pool, NULL), STOKER_OK);
  stoker_batch *batch = make_batch(pool, 0);
  assert_int_equal(stoker_batch_field(batch, IMAGE)->device_index, 1);
  batch_copy copy;
  stoker_error error;
  assert_int_equal(try_consume(batch, stand_in_stream_create(0, false), &copy, &error),
                   STOKER_ERROR_ARGUMENT);
  assert_says(&error, "cuda:1");
  assert_int_equal(try_consume(batch, -1, &copy, &error), STOKER_ERROR_ARGUMENT);
  intptr_t stream = stand_in_stream_create(1, false);
  consume(batch, stream, &copy);
  stand_in_synchronize(stream);
  assert_true(copy_is(&copy, 0));
  stoker_batch_release(batch);
  batch_pool_close(pool);
  assert_int_equal(stand_in_current(), 0);
  stand_in_set_current(-1);
}

static void test_pinning_uses_the_callers_gpu(void **state) {
  (void)state;
  stand_in_set_current(1);
  batch_pool *pool = open_pool(PINNED);
  stand_in_set_current(-1);
  stoker_batch *batch = make_batch(pool, 0);
  assert_int_equal(stand_in_pinned_bytes(), BATCH_BYTES);
  const stoker_tensor *image = stoker_batch_field(batch, IMAGE);
  assert_int_equal(image->device, STOKER_DEVICE_CPU);
  assert_int_equal(image->device_index, 0);
  assert_int_equal(stoker_tensor_record_stream(image, stand_in_stream_create(1, false), NULL),
                   STOKER_OK);
  stoker_batch_release(batch);
  batch_pool_close(pool);
}

static void test_full_gpu_is_a_clear_error_that_a_release_cures(void **state) {
  (void)state;
  stand_in_limit_memory(BATCH_BYTES, SIZE_MAX);
  batch_pool *pool = open_pool(ON_GPU);
  stoker_batch *kept = make_batch(pool, 0);
  stoker_batch *batch;
  stoker_error error;
  assert_int_equal(try_batch(pool, 1, &batch, &error), STOKER_ERROR_MEMORY);
  assert_says(&error, "300 bytes on cuda:0: the GPU is out of memory");
  batch_copy copy;
  consume(kept, LEGACY_STREAM, &copy);
  stoker_batch_release(kept);
  stoker_batch_release(make_batch(pool, 1));
  assert_true(copy_is(&copy, 0));
  batch_pool_close(pool);
}

static bool succeeded(stoker_status status, stoker_error *error) {
  if (status != STOKER_OK) {
    assert_true(status == STOKER_ERROR_DEVICE || status == STOKER_ERROR_MEMORY);
    assert_says(error, " cu");
    *error = (stoker_error){0};
  }
  return status == STOKER_OK;
}

/* A whole life of a pool, which goes on after an error. What is delivered must be right. Gives the
 * number of errors. */
static int train_through_faults(pool_kind kind) {
  intptr_t stream = stand_in_stream_create(0, false);
  stoker_error error = {0};
  batch_pool *pool;
  if (!succeeded(try_pool(kind, 0, &pool, &error), &error))
    return 1;
  stoker_batch *kept = NULL;
  batch_copy copies[BATCHES];
  bool delivered[BATCHES] = {0};
  for (int i = 0; i < BATCHES; i++) {
    stoker_batch *batch;
    if (!succeeded(try_batch(pool, i, &batch, &error), &error))
      continue;
    delivered[i] = succeeded(try_consume(batch, stream, &copies[i], &error), &error);
    if (i == KEPT)
      kept = batch;
    else
      stoker_batch_release(batch);
  }
  batch_pool_close(pool);
  stoker_batch_release(kept);
  stand_in_synchronize(stream);
  int errors = 0;
  for (int i = 0; i < BATCHES; i++) {
    assert_true(!delivered[i] || copy_is(&copies[i], i));
    errors += !delivered[i];
  }
  return errors;
}

static void fail_each_call(pool_kind kind, CUresult result) {
  stand_in_reset();
  assert_int_equal(train_through_faults(kind), 0);
  long calls = stand_in_calls(NULL);
  long reported = 0;
  for (long nth = 1; nth <= calls; nth++) {
    stand_in_reset();
    stand_in_fail_call(nth, result);
    int errors = train_through_faults(kind);
    assert_in_range(errors, 0, 1);
    assert_driver_is_clean();
    reported += errors;
  }
  assert_true(reported > BATCHES);
}

static void test_error_from_any_call_spoils_and_leaks_nothing(void **state) {
  (void)state;
  fail_each_call(ON_GPU, CUDA_ERROR_UNKNOWN);
  fail_each_call(ON_GPU, CUDA_ERROR_OUT_OF_MEMORY);
  fail_each_call(PINNED, CUDA_ERROR_UNKNOWN);
}

static void test_release_after_the_driver_has_shut_down_is_harmless(void **state) {
  (void)state;
  batch_pool *pool = open_pool(ON_GPU);
  stoker_batch *before_close = make_batch(pool, 0);
  stoker_batch *after_close = make_batch(pool, 1);
  batch_copy copy;
  consume(before_close, LEGACY_STREAM, &copy);
  stand_in_shut_down();
  stoker_batch_release(before_close);
  stoker_batch *batch;
  stoker_error error;
  assert_int_equal(try_batch(pool, 2, &batch, &error), STOKER_ERROR_DEVICE);
  assert_says(&error, "driver shutting down");
  batch_pool_close(pool);
  stoker_batch_release(after_close);
  assert_null(stand_in_violation());
  stand_in_reset();
}

static bool blames_fork(stoker_status status, const stoker_error *error) {
  return status == STOKER_ERROR_DEVICE && strstr(error->message, "forked");
}

static bool child_is_refused(batch_pool *pool, stoker_batch *batch) {
  long calls = stand_in_calls(NULL);
  batch_pool *other_pool;
  stoker_batch *other_batch;
  batch_copy copy;
  stoker_error error;
  bool refused = blames_fork(try_pool(ON_GPU, 0, &other_pool, &error), &error) &&
                 blames_fork(try_batch(pool, 1, &other_batch, &error), &error) &&
                 blames_fork(try_consume(batch, LEGACY_STREAM, &copy, &error), &error);
  stoker_batch_release(batch);
  batch_pool_close(pool);
  return refused && stand_in_calls(NULL) == calls;
}

static void test_forked_child_gets_a_clear_error_and_calls_no_cuda(void **state) {
  (void)state;
  batch_pool *pool = open_pool(ON_GPU);
  stoker_batch *batch = make_batch(pool, 0);
  pid_t child = fork();
  if (child == 0)
    _exit(child_is_refused(pool, batch) ? 0 : 1);
  int status = -1;
  assert_int_equal(waitpid(child, &status, 0), child);
  assert_int_equal(status, 0);
  stoker_batch_release(batch);
  batch_pool_close(pool);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      DRIVER_TEST(test_no_gpu_is_a_clear_error),
      DRIVER_TEST(test_bad_index_is_a_clear_error),
      DRIVER_TEST(test_host_pool_never_calls_the_driver),
      DRIVER_TEST(test_second_gpu_works_and_leaves_the_callers_context),
      DRIVER_TEST(test_pinning_uses_the_callers_gpu),
      DRIVER_TEST(test_full_gpu_is_a_clear_error_that_a_release_cures),
      DRIVER_TEST(test_error_from_any_call_spoils_and_leaks_nothing),
      DRIVER_TEST(test_release_after_the_driver_has_shut_down_is_harmless),
      DRIVER_TEST(test_forked_child_gets_a_clear_error_and_calls_no_cuda),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
