#include "deep_check.h"

#include <stdlib.h>

#include "base/cpu.h"
#include "base/threads.h"
#include "value_check.h"

/* A slot gives back the memory that a record over LARGEST_KEPT took. */
enum { SLOTS_PER_THREAD = 8, MOST_HELD = 256 << 20, LARGEST_KEPT = 1 << 20 };

typedef struct {
  store_row row;
  byte_buffer bytes;
  bool is_done;
  stoker_status status;
  stoker_error cause;
} slot;

struct deep_check {
  store *store;
  const verify_hooks *hooks;
  thread_pool pool;
  slot *slots; /* a ring */
  size_t slot_count, held;
  pthread_mutex_t mutex; /* guards the rest, and each slot's `is_done` */
  pthread_cond_t has_work, has_result;
  uint64_t added, taken, retired;
  bool must_stop;
};

static stoker_status read_slot(void *context, uint64_t offset, void *to, size_t size,
                               stoker_error *error) {
  (void)error;
  const slot *slot = context;
  memcpy(to, slot->bytes.data + (offset - slot->row.place.offset), size);
  return STOKER_OK;
}

static void *work(void *context) {
  deep_check *check = context;
  value_checker checker = {.store = check->store};
  pthread_mutex_lock(&check->mutex);
  while (!check->must_stop) {
    if (check->taken == check->added) {
      pthread_cond_wait(&check->has_work, &check->mutex);
      continue;
    }
    slot *slot = &check->slots[check->taken++ % check->slot_count];
    pthread_mutex_unlock(&check->mutex);
    slot->status = values_check(&checker, &slot->row, &slot->cause);
    pthread_mutex_lock(&check->mutex);
    slot->is_done = true;
    pthread_cond_signal(&check->has_result);
  }
  pthread_mutex_unlock(&check->mutex);
  value_checker_free(&checker);
  return NULL;
}

stoker_status deep_check_start(store *store, const verify_hooks *hooks, deep_check **started,
                               stoker_error *error) {
  deep_check *check = *started = calloc(1, sizeof *check);
  if (!check)
    return FAIL_MEMORY(error);
  int cores = cpu_count(), threads = MIN(cores, MAX_THREADS);
  *check = (deep_check){.store = store,
                        .hooks = hooks,
                        .mutex = PTHREAD_MUTEX_INITIALIZER,
                        .has_work = PTHREAD_COND_INITIALIZER,
                        .has_result = PTHREAD_COND_INITIALIZER};
  size_t slot_count = (size_t)threads * SLOTS_PER_THREAD;
  if (!(check->slots = calloc(slot_count, sizeof *check->slots)))
    return FAIL_MEMORY(error);
  check->slot_count = slot_count;
  return thread_pool_start(&check->pool, threads, "stoker-verify", work, check, error);
}

static stoker_status retire_oldest(deep_check *check, stoker_error *error) {
  slot *slot = &check->slots[check->retired++ % check->slot_count];
  pthread_mutex_lock(&check->mutex);
  while (!slot->is_done)
    pthread_cond_wait(&check->has_result, &check->mutex);
  slot->is_done = false;
  pthread_mutex_unlock(&check->mutex);
  check->held -= slot->bytes.size;
  if (slot->bytes.size > LARGEST_KEPT)
    buffer_free(&slot->bytes);
  if (slot->status == STOKER_OK)
    return STOKER_OK;
  store_blame(check->store, slot->row.record, slot->status, &slot->cause);
  if (slot->status == STOKER_ERROR_MEMORY)
    return FAIL(error, slot->status, "%s", slot->cause.message);
  check->hooks->report(check->hooks->context, slot->cause.message);
  return STOKER_OK;
}

stoker_status deep_check_add(void *context, const store_row *row, byte_span bytes,
                             stoker_error *error) {
  deep_check *check = context;
  while (check->added - check->retired == check->slot_count || check->held > MOST_HELD)
    TRY(retire_oldest(check, error));
  slot *slot = &check->slots[check->added % check->slot_count];
  slot->bytes.size = 0;
  TRY(buffer_append(&slot->bytes, bytes.data, bytes.size, error));
  check->held += bytes.size;
  slot->row = *row;
  slot->row.place.read = read_slot;
  slot->row.place.shard = slot;
  pthread_mutex_lock(&check->mutex);
  check->added++;
  pthread_cond_signal(&check->has_work);
  pthread_mutex_unlock(&check->mutex);
  return STOKER_OK;
}

stoker_status deep_check_finish(deep_check *check, stoker_error *error) {
  while (check->retired < check->added)
    TRY(retire_oldest(check, error));
  return STOKER_OK;
}

void deep_check_stop(deep_check *check) {
  if (!check)
    return;
  pthread_mutex_lock(&check->mutex);
  check->must_stop = true;
  pthread_cond_broadcast(&check->has_work);
  pthread_mutex_unlock(&check->mutex);
  thread_pool_join(&check->pool);
  for (size_t i = 0; i < check->slot_count; i++)
    buffer_free(&check->slots[i].bytes);
  free(check->slots);
  free(check);
}
