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
  jobs_abandon(queue->jobs, entry(queue, 0)->job);
  pop(queue);
}

static void drop_aside(prefetch_queue *queue) {
  if (queue->aside.job)
    jobs_abandon(queue->jobs, queue->aside.job);
  queue->aside.job = NULL;
}

stoker_status prefetch_init(prefetch_queue *queue, job_list *jobs, const sample_order *order,
                            int capacity, stoker_error *error) {
  *queue = (prefetch_queue){.jobs = jobs, .order = order, .capacity = capacity};
  queue->ring = calloc(capacity, sizeof *queue->ring);
  return queue->ring ? STOKER_OK : FAIL_MEMORY(error);
}

static void drop_ring(prefetch_queue *queue) {
  while (queue->count)
    drop_head(queue);
  read_ahead_cancel(queue->pass);
  queue->pass = (read_pass){0};
}

void prefetch_clear(prefetch_queue *queue) {
  drop_ring(queue);
  drop_aside(queue);
}

void prefetch_free(prefetch_queue *queue) {
  prefetch_clear(queue);
  free(queue->ring);
}

void prefetch_use(prefetch_queue *queue, read_ahead *ahead) {
  drop_ring(queue);
  queue->ahead = ahead;
}

static order_place first_place(const prefetch_queue *queue) {
  return queue->count ? entry(queue, 0)->place : queue->next;
}

static void move_to(prefetch_queue *queue, order_place place) {
  order_place first = order_next_with_batch(queue->order, place);
  if (!queue->ahead) {
    while (queue->count && !same_place(first_place(queue), first))
      drop_head(queue);
  } else if (queue->pass.from && same_place(first_place(queue), first)) {
    read_ahead_enter(queue->ahead, place.epoch, false);
  } else {
    drop_ring(queue);
    queue->pass = read_ahead_restart(queue->ahead, queue->order, place);
  }
  if (!queue->count)
    queue->next = first;
}

/* What is read of an epoch that never begins is wasted, so that is kept small. */
static bool is_within_reach(const prefetch_queue *queue, int64_t epoch) {
  const sample_order *order = queue->order;
  int64_t samples = queue->next.position / order->world_size + order->batch_size;
  return !queue->ahead || queue->next.epoch == epoch ||
         (queue->next.epoch == epoch + 1 && samples <= read_ahead_reach(queue->ahead));
}

stoker_status prefetch_from(prefetch_queue *queue, order_place place, stoker_error *error) {
  const sample_order *order = queue->order;
  if (!order_batches(order, 0))
    return STOKER_OK;
  move_to(queue, place);
  for (; queue->count < queue->capacity && is_within_reach(queue, place.epoch); queue->count++) {
    queued_batch *added = entry(queue, queue->count);
    added->place = queue->next;
    TRY(jobs_submit(queue->jobs, order, added->place, queue->pass, false, &added->job, error));
    queue->next = order_next_with_batch(order, order_advance(order, added->place, 1));
  }
  return STOKER_OK;
}

stoker_status prefetch_take(prefetch_queue *queue, order_place place, int64_t deadline,
                            stoker_batch **batch, stoker_error *error) {
  TRY(prefetch_from(queue, place, error));
  stoker_status status = jobs_collect(queue->jobs, entry(queue, 0)->job, deadline, batch, error);
  if (status != STOKER_AGAIN)
    pop(queue);
  if (status != STOKER_OK && status != STOKER_AGAIN && queue->ahead)
    drop_ring(queue); /* the failure has ended their pass */
  if (status == STOKER_OK && queue->ahead)
    read_ahead_enter(queue->ahead, place.epoch, true);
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
    sample_order whole = *queue->order;
    whole.is_resumed = false;
    TRY(jobs_submit(queue->jobs, &whole, place, (read_pass){0}, true, &aside->job, error));
  }
  stoker_status status = jobs_collect(queue->jobs, aside->job, deadline, batch, error);
  if (status != STOKER_AGAIN)
    aside->job = NULL;
  return status;
}
