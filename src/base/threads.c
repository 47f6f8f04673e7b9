#include "base/threads.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

stoker_status thread_pool_start(thread_pool *pool, int count, const char *name,
                                void *(*run)(void *), void *context, stoker_error *error) {
  *pool = (thread_pool){.threads = calloc(count, sizeof *pool->threads)};
  if (!pool->threads)
    return FAIL_MEMORY(error);

  /* Threads inherit the mask, which leaves Ctrl-C to the program's own threads. */
  sigset_t all, before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  int failure = 0;
  while (pool->count < count &&
         !(failure = pthread_create(&pool->threads[pool->count], NULL, run, context)))
    pthread_setname_np(pool->threads[pool->count++], name);
  pthread_sigmask(SIG_SETMASK, &before, NULL);

  if (failure)
    return FAIL(error, STOKER_ERROR_MEMORY, "can't start thread %d of %d: %s. Ask for fewer.",
                pool->count + 1, count, strerror(failure));
  return STOKER_OK;
}

void thread_pool_join(thread_pool *pool) {
  for (int i = 0; i < pool->count; i++)
    pthread_join(pool->threads[i], NULL);
  free(pool->threads);
  *pool = (thread_pool){0};
}

void condition_init(pthread_cond_t *condition) {
  pthread_condattr_t attributes;
  pthread_condattr_init(&attributes);
  pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
  pthread_cond_init(condition, &attributes);
  pthread_condattr_destroy(&attributes);
}

bool condition_wait_until(pthread_cond_t *condition, pthread_mutex_t *mutex, int64_t deadline) {
  if (deadline < 0)
    return pthread_cond_wait(condition, mutex) == 0;
  struct timespec until = {deadline / NANOSECONDS_PER_SECOND, deadline % NANOSECONDS_PER_SECOND};
  return pthread_cond_timedwait(condition, mutex, &until) == 0;
}
