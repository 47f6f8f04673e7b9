#include "batches.h"

#include <string.h>

#include "base/random.h"

static const stoker_tensor fields[FIELDS] = {
    {.dtype = STOKER_DTYPE_UINT8, .ndim = 4, .shape = {ROWS, SIDE, SIDE, CHANNELS}},
    {.dtype = STOKER_DTYPE_INT64, .ndim = 1, .shape = {ROWS}},
};
static const size_t field_bytes[FIELDS] = {IMAGE_BYTES, LABEL_BYTES};

batch_pool_options pool_options(pool_kind kind) {
  return (batch_pool_options){
      .fields = fields,
      .field_count = FIELDS,
      .depth = DEPTH,
      .device = kind == ON_GPU ? STOKER_DEVICE_CUDA : STOKER_DEVICE_CPU,
      .pinned = kind == PINNED,
  };
}

batch_pool *open_pool(pool_kind kind) {
  batch_pool_options options = pool_options(kind);
  batch_pool *pool = NULL;
  stoker_error error;
  if (batch_pool_create(&options, &pool, &error) != STOKER_OK)
    fail_msg("%s", error.message);
  return pool;
}

static uint8_t expected_byte(int number, size_t field, size_t at) {
  return (uint8_t)random_key((uint64_t)number * FIELDS + field, at);
}

stoker_status try_batch(batch_pool *pool, int number, stoker_batch **batch, stoker_error *error) {
  TRY(batch_pool_take(pool, ROWS, batch, error));
  for (size_t field = 0; field < FIELDS; field++)
    for (size_t at = 0; at < field_bytes[field]; at++)
      batch_data(*batch, field)[at] = expected_byte(number, field, at);
  stoker_status status = batch_finish(*batch, error);
  if (status != STOKER_OK)
    stoker_batch_release(*batch);
  return status;
}

stoker_batch *make_batch(batch_pool *pool, int number) {
  stoker_batch *batch = NULL;
  stoker_error error;
  if (try_batch(pool, number, &batch, &error) != STOKER_OK)
    fail_msg("%s", error.message);
  return batch;
}

bool field_is(const void *data, size_t size, size_t field, int number) {
  for (size_t at = 0; at < size; at++)
    if (((const uint8_t *)data)[at] != expected_byte(number, field, at))
      return false;
  return true;
}

bool copy_is(const batch_copy *copy, int number) {
  return field_is(copy->image, IMAGE_BYTES, IMAGE, number) &&
         field_is(copy->label, LABEL_BYTES, LABEL, number);
}

void assert_says(const stoker_error *error, const char *words) {
  if (!strstr(error->message, words))
    fail_msg("\"%s\" doesn't say \"%s\"", error->message, words);
}
