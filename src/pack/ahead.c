#include "pack/ahead.h"

#include <stdlib.h>

#include "base/threads.h"
#include "io/io.h"

typedef struct {
  ahead *owner;
  uint64_t number;
  enum { SLOT_FREE, SLOT_RUNNING, SLOT_DONE, SLOT_RELEASED } state;
  size_t charge; /* its share of `used` */
  content content;
  stoker_status status;
  stoker_error error;
} slot;

struct ahead {
  ahead_plan plan;
  thread_pool pool;
  pthread_mutex_t mutex;
  pthread_cond_t has_slot, has_room, has_result;
  uint64_t next, oldest; /* the first job that hasn't started, and that isn't released */
  size_t used;
  atomic_bool is_stopping;
  slot slots[]; /* job n has slot n % depth */
};

static slot *slot_of(ahead *ahead, uint64_t number) {
  return &ahead->slots[number % ahead->plan.depth];
}

static stoker_status admit(void *context, size_t size, stoker_error *error) {
  slot *slot = context;
  ahead *ahead = slot->owner;
  pthread_mutex_lock(&ahead->mutex);
  while (!ahead->is_stopping && slot->number != ahead->oldest &&
         ahead->used + size > ahead->plan.budget)
    pthread_cond_wait(&ahead->has_room, &ahead->mutex);
  ahead->used += size;
  slot->charge += size;
  pthread_mutex_unlock(&ahead->mutex);
  return ahead->is_stopping ? FAIL(error, STOKER_ERROR_CANCELLED, "stopped") : STOKER_OK;
}

/* Holds the mutex before and after. */
static void run_next(ahead *ahead) {
  slot *slot = slot_of(ahead, ahead->next);
  slot->number = ahead->next++;
  slot->state = SLOT_RUNNING;
  slot->content.bytes.size = 0;
  pthread_mutex_unlock(&ahead->mutex);
  slot->status = ahead->plan.job(ahead->plan.context, slot->number, &slot->content, &slot->error);
  pthread_mutex_lock(&ahead->mutex);
  slot->state = SLOT_DONE;
}

static void *work(void *context) {
  ahead *ahead = context;
  io_give_up_when(&ahead->is_stopping);
  pthread_mutex_lock(&ahead->mutex);
  while (!ahead->is_stopping && ahead->next < ahead->plan.count) {
    if (ahead->next - ahead->oldest == ahead->plan.depth) {
      pthread_cond_wait(&ahead->has_slot, &ahead->mutex);
      continue;
    }
    run_next(ahead);
    pthread_cond_broadcast(&ahead->has_result);
  }
  pthread_mutex_unlock(&ahead->mutex);
  return NULL;
}

stoker_status ahead_start(const ahead_plan *plan, ahead **started, stoker_error *error) {
  *started = NULL;
  int threads = (int)MIN((uint64_t)plan->threads, plan->count);
  size_t depth = plan->depth ? plan->depth : (size_t)MAX(threads, 1);
  ahead *made = calloc(1, sizeof *made + depth * sizeof *made->slots);
  if (!made)
    return FAIL_MEMORY(error);
  made->plan = *plan;
  made->plan.depth = depth;
  for (slot *slot = made->slots; slot < made->slots + depth; slot++) {
    slot->owner = made;
    slot->content = (content){.admit = plan->budget ? admit : NULL, .context = slot};
  }
  pthread_mutex_init(&made->mutex, NULL);
  condition_init(&made->has_slot);
  condition_init(&made->has_room);
  condition_init(&made->has_result);
  stoker_status status =
      threads ? thread_pool_start(&made->pool, threads, "stoker-fetch", work, made, error)
              : STOKER_OK;
  if (status == STOKER_OK)
    *started = made;
  else
    ahead_stop(made);
  return status;
}

static bool is_done(const slot *slot, uint64_t number) {
  return slot->number == number && slot->state == SLOT_DONE;
}

static bool wait_a_moment(ahead *ahead, const slot *slot, uint64_t number) {
  pthread_mutex_lock(&ahead->mutex);
  if (!ahead->plan.threads && number == ahead->next)
    run_next(ahead);
  if (!is_done(slot, number))
    condition_wait_until(&ahead->has_result, &ahead->mutex,
                         clock_now() + (int64_t)GIVE_UP_MS * NANOSECONDS_PER_MS);
  bool has_ended = is_done(slot, number);
  pthread_mutex_unlock(&ahead->mutex);
  return has_ended;
}

stoker_status ahead_take(ahead *ahead, uint64_t number, byte_span *bytes, stoker_error *error) {
  const slot *slot = slot_of(ahead, number);
  while (!wait_a_moment(ahead, slot, number))
    if (io_check_in())
      return FAIL(error, STOKER_ERROR_CANCELLED, "packing was cancelled");
  if (bytes)
    *bytes = (byte_span){slot->content.bytes.data, slot->content.bytes.size};
  return slot->status == STOKER_OK ? STOKER_OK
                                   : FAIL(error, slot->status, "%s", slot->error.message);
}

void ahead_release(ahead *ahead, uint64_t number) {
  slot *slot = slot_of(ahead, number);
  pthread_mutex_lock(&ahead->mutex);
  ahead->used -= slot->charge;
  slot->charge = 0;
  slot->state = SLOT_RELEASED;
  while ((slot = slot_of(ahead, ahead->oldest))->state == SLOT_RELEASED) {
    slot->state = SLOT_FREE;
    ahead->oldest++;
    pthread_cond_signal(&ahead->has_slot);
  }
  pthread_mutex_unlock(&ahead->mutex);
  pthread_cond_broadcast(&ahead->has_room);
}

void ahead_stop(ahead *ahead) {
  if (!ahead)
    return;
  pthread_mutex_lock(&ahead->mutex);
  ahead->is_stopping = true;
  pthread_mutex_unlock(&ahead->mutex);
  pthread_cond_broadcast(&ahead->has_slot);
  pthread_cond_broadcast(&ahead->has_room);
  thread_pool_join(&ahead->pool);
  for (size_t i = 0; i < ahead->plan.depth; i++)
    buffer_free(&ahead->slots[i].content.bytes);
  pthread_cond_destroy(&ahead->has_slot);
  pthread_cond_destroy(&ahead->has_room);
  pthread_cond_destroy(&ahead->has_result);
  pthread_mutex_destroy(&ahead->mutex);
  free(ahead);
}
