/* A pool of threads that all run one function, and the monotonic clock that they wait by. */
#ifndef STOKER_BASE_THREADS_H
#define STOKER_BASE_THREADS_H

#include <pthread.h>
#include <stdbool.h>
#include <time.h>

#include "base/error.h"

enum { NANOSECONDS_PER_MS = 1000000, NANOSECONDS_PER_SECOND = 1000000000, MAX_THREADS = 1024 };

typedef struct {
  pthread_t *threads;
  int count;
} thread_pool;

/* Runs `run(context)` on `count` threads, which take no signals. After a failure some may be
 * running, so tell them to stop, and join, in either case. */
stoker_status thread_pool_start(thread_pool *pool, int count, const char *name,
                                void *(*run)(void *), void *context, stoker_error *error);

/* Waits for the threads to return. Does nothing to a pool that is all zeros. */
void thread_pool_join(thread_pool *pool);

static inline int64_t clock_read(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return now.tv_sec * NANOSECONDS_PER_SECOND + now.tv_nsec;
}

static inline int64_t clock_now(void) {
  return clock_read(CLOCK_MONOTONIC);
}

/* How long this thread has run. Unlike clock_now, it costs a system call. */
static inline int64_t clock_on_processor(void) {
  return clock_read(CLOCK_THREAD_CPUTIME_ID);
}

/* Makes a condition for condition_wait_until. */
void condition_init(pthread_cond_t *condition);

/* False if `deadline`, by clock_now, has passed. A negative one never does. */
bool condition_wait_until(pthread_cond_t *condition, pthread_mutex_t *mutex, int64_t deadline);

#endif
