/* A trainer on the stand-in driver. */
#ifndef STOKER_TESTS_CUDA_TRAINER_H
#define STOKER_TESTS_CUDA_TRAINER_H

#include "batches.h"
#include "cuda/driver.h"
#include "driver/stand_in.h"

static inline void queue_reads(const stoker_batch *batch, intptr_t stream, batch_copy *copy) {
  stand_in_queue_read(stream, copy->image, stoker_batch_field(batch, IMAGE)->data, IMAGE_BYTES);
  stand_in_queue_read(stream, copy->label, stoker_batch_field(batch, LABEL)->data, LABEL_BYTES);
}

/* Declares the stream, and queues reads that it does only when something waits for them. */
static inline stoker_status try_consume(const stoker_batch *batch, intptr_t stream,
                                        batch_copy *copy, stoker_error *error) {
  for (size_t field = 0; field < FIELDS; field++)
    TRY(stoker_tensor_record_stream(stoker_batch_field(batch, field), stream, error));
  queue_reads(batch, stream, copy);
  return STOKER_OK;
}

static inline void consume(const stoker_batch *batch, intptr_t stream, batch_copy *copy) {
  assert_int_equal(try_consume(batch, stream, copy, NULL), STOKER_OK);
}

static inline void assert_driver_is_clean(void) {
  if (stand_in_violation())
    fail_msg("%s", stand_in_violation());
  assert_int_equal(stand_in_live_objects(), 0);
  assert_int_equal(stand_in_current(), -1);
  assert_false(stand_in_is_relaxed());
}

static inline int reset_driver(void **state) {
  (void)state;
  stand_in_reset();
  return 0;
}

static inline int check_driver(void **state) {
  (void)state;
  assert_driver_is_clean();
  return 0;
}

/* A test that starts with a fresh driver, and must leave it clean. */
#define DRIVER_TEST(test) cmocka_unit_test_setup_teardown(test, reset_driver, check_driver)

#endif
