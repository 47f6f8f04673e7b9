/* Runs numbered jobs that wait on a server, many at once and in order, ahead of those who take
 * their results. Every number must be taken and then released, each by one thread. */
#ifndef STOKER_PACK_AHEAD_H
#define STOKER_PACK_AHEAD_H

#include "pack/content.h"

typedef struct ahead ahead;

/* At 30 ms each, so many requests at once bring about 2,000 files a second. */
enum { USUAL_REQUESTS = 64 };

typedef struct {
  /* `to` may hold an earlier job's bytes. It, and any content with its `admit`, is under `budget`.
   */
  stoker_status (*job)(void *context, uint64_t number, content *to, stoker_error *error);
  void *context;
  uint64_t count;
  int threads;   /* with none, a job runs when it is taken */
  size_t depth;  /* job n starts only once job n - depth is released. 0: one for each thread */
  size_t budget; /* for jobs that aren't released. The oldest is let past it. 0: no limit */
} ahead_plan;

stoker_status ahead_start(const ahead_plan *plan, ahead **started, stoker_error *error);

/* Waits for a job, or until io_check_in says to give up, and gives its outcome. `bytes`, which may
 * be NULL, gets what the job left in `to`, which lasts until the release. A job may be taken again.
 */
stoker_status ahead_take(ahead *ahead, uint64_t number, byte_span *bytes, stoker_error *error);

/* Only for a job that has ended. */
void ahead_release(ahead *ahead, uint64_t number);

/* Makes the running jobs give up, and waits for them. Does nothing to NULL. */
void ahead_stop(ahead *ahead);

#endif
