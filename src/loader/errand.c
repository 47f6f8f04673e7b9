#include "loader/errand.h"

#include <stdlib.h>

#include "base/threads.h"
#include "io/io.h"

typedef struct {
  errand errand;
  pthread_mutex_t lock; /* of all below */
  pthread_cond_t changed;
  bool is_done;
  atomic_bool is_abandoned;
} running;

static void end(running *self) {
  self->errand.clean_up(self->errand.context);
  pthread_cond_destroy(&self->changed);
  pthread_mutex_destroy(&self->lock);
  free(self);
}

static void *run_in_background(void *context) {
  running *self = context;
  io_give_up_when(&self->is_abandoned);
  self->errand.work(self->errand.context);
  io_give_up_when(NULL);
  pthread_mutex_lock(&self->lock);
  self->is_done = true;
  bool is_abandoned = self->is_abandoned;
  pthread_cond_signal(&self->changed);
  pthread_mutex_unlock(&self->lock);
  if (is_abandoned)
    end(self);
  return NULL;
}

static int64_t progress_of(const running *self) {
  return self->errand.progress ? *self->errand.progress : 0;
}

/* In slices, so that a time for which the whole process was suspended costs only one. */
static void await_end(running *self, int64_t nanoseconds) {
  enum { SLICES = 20 };
  for (int slice = 0; slice < SLICES && !self->is_done; slice++) {
    int64_t deadline = clock_now() + nanoseconds / SLICES;
    while (!self->is_done && condition_wait_until(&self->changed, &self->lock, deadline))
      continue;
  }
}

/* If not, `self` belongs to its thread from now on. */
static bool ends_in_time(running *self, int64_t nanoseconds, int64_t *progress) {
  pthread_mutex_lock(&self->lock);
  do {
    *progress = progress_of(self);
    await_end(self, nanoseconds);
  } while (!self->is_done && progress_of(self) != *progress);
  bool is_done = self->is_done;
  self->is_abandoned = !is_done;
  pthread_mutex_unlock(&self->lock);
  return is_done;
}

bool errand_run(errand errand, int64_t nanoseconds, int64_t *stuck_at) {
  running *self = malloc(sizeof *self);
  if (!self) {
    errand.work(errand.context);
    errand.clean_up(errand.context);
    return true;
  }
  *self = (running){errand, .lock = PTHREAD_MUTEX_INITIALIZER};
  condition_init(&self->changed);
  thread_pool runner;
  if (thread_pool_start(&runner, 1, "stoker-errand", run_in_background, self, NULL) != STOKER_OK) {
    errand.work(errand.context);
  } else if (!ends_in_time(self, nanoseconds, stuck_at)) {
    pthread_detach(runner.threads[0]);
    free(runner.threads);
    return false;
  }
  thread_pool_join(&runner);
  end(self);
  return true;
}
