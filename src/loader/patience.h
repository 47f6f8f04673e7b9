/* How long a loader waits: for a batch or the index, under the option `timeout`, and for its
 * threads when it closes. Nothing can call a thread back from a read that is stuck in the kernel.
 */
#ifndef STOKER_LOADER_PATIENCE_H
#define STOKER_LOADER_PATIENCE_H

#include "loader/dataset.h"

/* Set `timeout`, in seconds or 0 for none, and the rest to zeros. */
typedef struct {
  double timeout;
  int64_t waited; /* nanoseconds, over the calls that have asked for one batch */
  bool ran_out;   /* for the last batch that was waited for */
} patience;

/* The deadline for a call that began at `asked` and may take `wait_ms`. Either may be negative, for
 * no limit. */
int64_t patience_deadline(const patience *self, int64_t asked, int32_t wait_ms);

/* Counts that call's wait. True if it gave STOKER_AGAIN and the timeout is reached: the next call
 * then has a whole timeout again. */
bool patience_runs_out(patience *self, int64_t asked, int64_t deadline, stoker_status status);

/* Gives the error for that. `index` is the record that is awaited, or -1. It reads nothing. */
stoker_status patience_fail(const patience *self, const stoker_dataset *dataset, int64_t index,
                            stoker_error *error);

/* For the thread that makes a loader, before it looks up these indices. With a timeout, another
 * thread brings their rows into the cache first, and this fails if that one gets stuck. */
stoker_status patience_load_index(double timeout, const stoker_dataset *dataset, int64_t first,
                                  int64_t count, stoker_error *error);

/* Calls `stop`, which joins threads, and then `destroy`. If `stop` takes long, this returns, and
 * both go on in the background. So they may use nothing that the caller could free. */
void patience_close(const patience *self, void (*stop)(void *), void (*destroy)(void *),
                    void *context);

#endif
