#include "loader/prefetch.h"

#include <stdlib.h>

static bool same_place(order_place a, order_place b) {
  return a.epoch == b.epoch && a.position == b.position;
}

static queued_batch *entry(const prefetch_queue *queue, int number) {
  return &queue->ring[(queue->head + number) % queue->capacity];
}

static void pop(prefetch_queue *queue) {
  queue->head = (queue->head + 1) % queue->capacity;
  queue->count--;
}

static void drop_head(prefetch_queue *queue) {
  workers_abandon(queue->workers, entry(queue, 0)->job);
  pop(queue);
}

static void drop_aside(prefetch_queue *queue) {
  if (queue->aside.job)
    workers_abandon(queue->workers, queue->aside.job);
  queue->aside.job = NULL;
}

stoker_status prefetch_init(prefetch_queue *queue, workers *workers, const sample_order *order,
                            int capacity, stoker_error *error) {
  *queue = (prefetch_queue){.workers = workers, .order = order, .capacity = capacity};
  queue->ring = calloc(capacity, sizeof *queue->ring);
  return queue->ring ? STOKER_OK : FAIL_MEMORY(error);
}

void prefetch_clear(prefetch_queue *queue) {
  while (queue->count)
    drop_head(queue);
  drop_aside(queue);
}

void prefetch_free(prefetch_queue *queue) {
  prefetch_clear(queue);
  free(queue->ring);
}

/* `place`, or the next epoch's start if this one has no batch left. */
static order_place next_with_batch(const sample_order *order, order_place place) {
  return order_batches(order, place.position) ? place : (order_place){place.epoch + 1, 0};
}

stoker_status prefetch_from(prefetch_queue *queue, order_place place, stoker_error *error) {
  const sample_order *order = queue->order;
  if (!order_batches(order, 0))
    return STOKER_OK;
  place = next_with_batch(order, place);
  while (queue->count && !same_place(entry(queue, 0)->place, place))
    drop_head(queue);

  for (; queue->count < queue->capacity; queue->count++) {
    if (queue->count)
      place =
          next_with_batch(order, order_advance(order, entry(queue, queue->count - 1)->place, 1));
    queued_batch *added = entry(queue, queue->count);
    added->place = place;
    TRY(workers_submit(queue->workers, order, place, false, &added->job, error));
  }
  return STOKER_OK;
}

stoker_status prefetch_take(prefetch_queue *queue, order_place place, int64_t deadline,
                            stoker_batch **batch, stoker_error *error) {
  TRY(prefetch_from(queue, place, error));
  stoker_status status =
      workers_collect(queue->workers, entry(queue, 0)->job, deadline, batch, error);
  if (status != STOKER_AGAIN)
    pop(queue);
  /* This batch is good, so a failure to queue another waits for the next call. */
  if (status == STOKER_OK)
    (void)prefetch_from(queue, order_advance(queue->order, place, 1), NULL);
  return status;
}

stoker_status prefetch_take_aside(prefetch_queue *queue, order_place place, int64_t deadline,
                                  stoker_batch **batch, stoker_error *error) {
  queued_batch *aside = &queue->aside;
  if (!aside->job || !same_place(aside->place, place)) {
    drop_aside(queue);
    aside->place = place;
    TRY(workers_submit(queue->workers, queue->order, place, true, &aside->job, error));
  }
  stoker_status status = workers_collect(queue->workers, aside->job, deadline, batch, error);
  if (status != STOKER_AGAIN)
    aside->job = NULL;
  return status;
}
