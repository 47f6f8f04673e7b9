/* The bounded queue of batches that are made before they are asked for. It runs on across the ends
 * of epochs. One thread at a time may use it. */
#ifndef STOKER_LOADER_PREFETCH_H
#define STOKER_LOADER_PREFETCH_H

#include "loader/jobs.h"

typedef struct {
  job *job;
  order_place place;
} queued_batch;

typedef struct {
  job_list *jobs;
  const sample_order *order;
  queued_batch *ring;
  int capacity, head, count;
  queued_batch aside; /* one that was asked for out of turn */
  order_place next;   /* of the batch after those in the ring */
  read_ahead *ahead;  /* may be NULL */
  read_pass pass;     /* which has the records of the ring's batches, and of those after them */
} prefetch_queue;

/* `jobs` and `order` must outlive it. Clear it before the order changes. */
stoker_status prefetch_init(prefetch_queue *queue, job_list *jobs, const sample_order *order,
                            int capacity, stoker_error *error);
void prefetch_free(prefetch_queue *queue);
void prefetch_clear(prefetch_queue *queue);

/* From now on, batches in turn get their records from `ahead`, which must outlive the queue. */
void prefetch_use(prefetch_queue *queue, read_ahead *ahead);

/* Fills the queue with the batches from `place` on, keeping those of them that it has. */
stoker_status prefetch_from(prefetch_queue *queue, order_place place, stoker_error *error);

/* Both give the batch at `place`, as jobs_collect does. The first goes on from there, and the
 * second leaves the queue as it is, and takes the order as if no state had been restored. */
stoker_status prefetch_take(prefetch_queue *queue, order_place place, int64_t deadline,
                            stoker_batch **batch, stoker_error *error);
stoker_status prefetch_take_aside(prefetch_queue *queue, order_place place, int64_t deadline,
                                  stoker_batch **batch, stoker_error *error);

#endif
