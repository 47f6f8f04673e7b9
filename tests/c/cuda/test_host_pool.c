/* Batches in plain host memory. This program runs without the stand-in driver. */
#include <dlfcn.h>
#include <pthread.h>

#include "batches.h"
#include "loader/tensor.h"

enum { BATCHES = 24, ALIGNMENT = 64 };

/* Tensors are told apart by a mark, since a new one may get the address of one that was freed. */
static bool was_seen_before(const stoker_tensor *tensor) {
  enum { UNUSED_AXIS = 7 };
  int64_t *mark = &((counted_tensor *)tensor)->view.shape[UNUSED_AXIS];
  return (*mark)++ != 0;
}

static void test_short_batch_has_its_rows_and_aligned_data(void **state) {
  (void)state;
  batch_pool *pool = open_pool(ON_HOST);
  assert_int_equal(batch_pool_bytes(pool), DEPTH * BATCH_BYTES);
  stoker_batch *batch;
  for (int rows = 1; rows <= ROWS; rows++) {
    assert_int_equal(batch_pool_take(pool, rows, &batch, NULL), STOKER_OK);
    for (size_t field = 0; field < FIELDS; field++) {
      const stoker_tensor *tensor = stoker_batch_field(batch, field);
      assert_int_equal(tensor->shape[0], rows);
      assert_ptr_equal(tensor->data, batch_data(batch, field));
      assert_int_equal((uintptr_t)tensor->data % ALIGNMENT, 0);
    }
    assert_null(stoker_batch_field(batch, FIELDS));
    stoker_batch_release(batch);
  }
  assert_int_equal(batch_pool_take(pool, ROWS + 1, &batch, NULL), STOKER_ERROR_ARGUMENT);
  batch_pool_close(pool);
}

static void test_kept_labels_keep_no_pixels_and_outlive_the_pool(void **state) {
  (void)state;
  batch_pool *pool = open_pool(ON_HOST);
  const stoker_tensor *labels[BATCHES];
  for (int i = 0; i < BATCHES; i++) {
    stoker_batch *batch = make_batch(pool, i);
    assert_int_equal(was_seen_before(stoker_batch_field(batch, IMAGE)), i > 0);
    labels[i] = stoker_batch_field(batch, LABEL);
    stoker_tensor_retain(labels[i]);
    stoker_batch_release(batch);
  }
  batch_pool_close(pool);
  for (int i = 0; i < BATCHES; i++) {
    assert_true(field_is(labels[i]->data, LABEL_BYTES, LABEL, i));
    stoker_tensor_release(labels[i]);
  }
}

/* Makes `count` batches, of which `held` are out at once. Gives how many had new memory. */
static int count_new(batch_pool *pool, int held, int count) {
  stoker_batch *window[BATCHES] = {0};
  int fresh = 0;
  for (int i = 0; i < count; i++) {
    stoker_batch_release(window[i % held]);
    window[i % held] = make_batch(pool, i);
    fresh += !was_seen_before(stoker_batch_field(window[i % held], IMAGE));
  }
  for (int i = 0; i < held; i++)
    stoker_batch_release(window[i]);
  return fresh;
}

static void test_holding_a_steady_number_allocates_no_more(void **state) {
  (void)state;
  for (int held = 1; held <= BATCHES; held++) {
    batch_pool *pool = open_pool(ON_HOST);
    assert_int_equal(count_new(pool, held, 3 * BATCHES), held);
    batch_pool_close(pool);
  }
}

static void test_spares_beyond_the_depth_and_two_are_freed(void **state) {
  (void)state;
  batch_pool *pool = open_pool(ON_HOST);
  assert_int_equal(count_new(pool, BATCHES, BATCHES), BATCHES);
  assert_int_equal(count_new(pool, BATCHES, BATCHES), BATCHES - (DEPTH + 2));
  batch_pool_close(pool);
}

static void *release_batches(void *batches) {
  for (int i = 0; i < BATCHES; i++)
    stoker_batch_release(((stoker_batch **)batches)[i]);
  return NULL;
}

static void test_releases_may_race_with_takes_and_close(void **state) {
  (void)state;
  enum { ROUNDS = 100 };
  for (int round = 0; round < ROUNDS; round++) {
    batch_pool *pool = open_pool(ON_HOST);
    stoker_batch *batches[BATCHES];
    for (int i = 0; i < BATCHES; i++)
      batches[i] = make_batch(pool, i);
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, release_batches, (void *)batches), 0);
    stoker_batch *last = make_batch(pool, round);
    batch_pool_close(pool);
    bool intact = field_is(stoker_batch_field(last, IMAGE)->data, IMAGE_BYTES, IMAGE, round);
    stoker_batch_release(last);
    pthread_join(thread, NULL);
    assert_true(intact);
  }
}

static void test_impossible_shape_is_refused(void **state) {
  (void)state;
  stoker_tensor like = {.dtype = STOKER_DTYPE_FLOAT32, .ndim = 2, .shape = {INT64_MAX / 4, 2}};
  const stoker_tensor *tensor;
  stoker_error error;
  assert_int_equal(tensor_create(&like, &tensor, &error), STOKER_ERROR_ARGUMENT);
  assert_says(&error, "too large");
}

static void test_no_driver_is_a_clear_error(void **state) {
  (void)state;
  if (dlopen("libcuda.so.1", RTLD_LAZY))
    skip();
  for (pool_kind kind = PINNED; kind <= ON_GPU; kind++) {
    batch_pool_options options = pool_options(kind);
    batch_pool *pool;
    stoker_error error;
    assert_int_equal(batch_pool_create(&options, &pool, &error), STOKER_ERROR_DEVICE);
    assert_says(&error, "the NVIDIA driver is not installed");
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(test_short_batch_has_its_rows_and_aligned_data),
      cmocka_unit_test(test_kept_labels_keep_no_pixels_and_outlive_the_pool),
      cmocka_unit_test(test_holding_a_steady_number_allocates_no_more),
      cmocka_unit_test(test_spares_beyond_the_depth_and_two_are_freed),
      cmocka_unit_test(test_releases_may_race_with_takes_and_close),
      cmocka_unit_test(test_impossible_shape_is_refused),
      cmocka_unit_test(test_no_driver_is_a_clear_error),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
