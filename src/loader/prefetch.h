/* The bounded queue of batches that are made before they are asked for. It runs on across the ends
 * of epochs. One thread at a time may use it. */
#ifndef STOKER_LOADER_PREFETCH_H
#define STOKER_LOADER_PREFETCH_H

#include "loader/workers.h"

typedef struct {
  job *job;
  order_place place;
} queued_batch;

typedef struct {
  workers *workers;
  const sample_order *order;
  queued_batch *ring;
  int capacity, head, count;
  queued_batch aside; /* one that was asked for out of turn */
} prefetch_queue;

/* `workers` and `order` must outlive it. Clear it before the order changes. */
stoker_status prefetch_init(prefetch_queue *queue, workers *workers, const sample_order *order,
                            int capacity, stoker_error *error);
void prefetch_free(prefetch_queue *queue);
void prefetch_clear(prefetch_queue *queue);

/* Fills the queue with the batches from `place` on, keeping those of them that it has. */
stoker_status prefetch_from(prefetch_queue *queue, order_place place, stoker_error *error);

/* Both give the batch at `place`, as workers_collect does. The first goes on from there, and the
 * second leaves the queue as it is. */
stoker_status prefetch_take(prefetch_queue *queue, order_place place, int64_t deadline,
                            stoker_batch **batch, stoker_error *error);
stoker_status prefetch_take_aside(prefetch_queue *queue, order_place place, int64_t deadline,
                                  stoker_batch **batch, stoker_error *error);

#endif
