/* The memory of a loader's batches, and their way to the device. A batch is written on the host,
 * then finished, then handed to the user. Its tensors come back one by one as they are released,
 * possibly after the pool is closed. All calls are safe from any thread. */
#ifndef STOKER_LOADER_BATCH_POOL_H
#define STOKER_LOADER_BATCH_POOL_H

#include <stdatomic.h>
#include <stdbool.h>

#include "base/buffer.h"

typedef struct batch_pool batch_pool;

typedef struct {
  /* Each field's dtype, ndim and shape. shape[0] is the batch size. */
  const stoker_tensor *fields;
  size_t field_count;
  /* The batches in use at once while the user keeps none. More are made for those kept, and freed
   * when they come back. */
  size_t depth;
  stoker_device device;
  int32_t device_index; /* for pinned host memory, 0 is the GPU that the calling thread works on */
  bool pinned;
  /* Bit i: kernels write field i on the GPU, so it is not uploaded. Until they are done, its batch
   * must be neither delivered nor released. */
  uint32_t made_on_gpu;
  /* Bit i: field i has values of no fixed size, each shaped like the field but for its first size.
   * They are plain host memory, whatever the device, and are not pooled. */
  uint32_t listed;
} batch_pool_options;

/* Fails with STOKER_ERROR_DEVICE if a GPU or pinned memory is asked for and there is no GPU. */
stoker_status batch_pool_create(const batch_pool_options *options, batch_pool **pool,
                                stoker_error *error);

/* No take may be under way. It waits for the GPU's work on the batches that have come back. */
void batch_pool_close(batch_pool *pool);

/* A worker thread calls this once, before it uses the pool. */
void batch_pool_enter_thread(batch_pool *pool);

/* Gives a batch of `rows` rows. It never waits for the user to release one. Give it back with
 * stoker_batch_release, finished or not. With a GPU or pinned memory it may wait for the GPU to
 * finish with one that was released, so call it on a worker, without a lock that the user needs. */
stoker_status batch_pool_take(batch_pool *pool, int64_t rows, stoker_batch **batch,
                              stoker_error *error);

/* Where a field is to be written, until the batch is finished: on the host, unless it is made on
 * the GPU. For a listed field, it is the rows of a value_list. */
uint8_t *batch_data(stoker_batch *batch, size_t field);

/* Makes the tensors of the listed fields, once every row is written. After a failure, release the
 * batch. */
stoker_status batch_join_lists(stoker_batch *batch, stoker_error *error);

/* What on_error="skip" notes in a batch. It starts as zeros. */
typedef struct {
  atomic_bool *suspects; /* for each row: whether it must be written again */
  int32_t substitutes;
  byte_buffer causes; /* a message for each substitute, each with its terminating zero */
} batch_damage;

batch_damage *batch_damage_of(stoker_batch *batch);

/* Call it last. For a GPU, it starts the upload, and doesn't wait for it. After a failure, release
 * the batch. */
stoker_status batch_finish(stoker_batch *batch, stoker_error *error);

/* The host memory of `depth` batches, without the listed fields. */
size_t batch_pool_bytes(const batch_pool *pool);

/* A host tensor of this dtype, ndim and shape, outside any pool, held once. */
stoker_status tensor_create(const stoker_tensor *like, const stoker_tensor **tensor,
                            stoker_error *error);

#endif
