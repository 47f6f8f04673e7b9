/* Pools of small image and label batches, whose every byte tells which batch it belongs to. */
#ifndef STOKER_TESTS_CUDA_BATCHES_H
#define STOKER_TESTS_CUDA_BATCHES_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "loader/batch_pool.h"

enum { IMAGE, LABEL, FIELDS };
enum { ROWS = 4, SIDE = 5, CHANNELS = 3, DEPTH = 2 };
enum {
  IMAGE_BYTES = ROWS * SIDE * SIDE * CHANNELS,
  LABEL_BYTES = ROWS * sizeof(int64_t),
  BATCH_BYTES = IMAGE_BYTES + LABEL_BYTES,
};

typedef enum { ON_HOST, PINNED, ON_GPU } pool_kind;

typedef struct {
  uint8_t image[IMAGE_BYTES], label[LABEL_BYTES];
} batch_copy;

batch_pool_options pool_options(pool_kind kind);
batch_pool *open_pool(pool_kind kind);

/* Takes, writes and finishes batch `number`. After a failure there is nothing to release. */
stoker_status try_batch(batch_pool *pool, int number, stoker_batch **batch, stoker_error *error);
stoker_batch *make_batch(batch_pool *pool, int number);

/* Whether these are the first `size` bytes of that field of batch `number`. */
bool field_is(const void *data, size_t size, size_t field, int number);
bool copy_is(const batch_copy *copy, int number);

void assert_says(const stoker_error *error, const char *words);

#endif
