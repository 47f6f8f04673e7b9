#include "loader/patience.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/threads.h"
#include "format/shard_reader.h"
#include "loader/errand.h"

enum {
  /* Far longer than a healthy thread needs to end its run. */
  CLOSING_MS = 2000,
  /* After a timeout, a thread is known to be stuck. */
  CLOSING_AFTER_TIMEOUT_MS = 100
};

/* Thirty years, which keeps deadlines within 64 bits. */
static const double LONGEST_TIMEOUT = 1e9;

/* ---- Waiting for a batch ---- */

static int64_t nanoseconds_left(const patience *self) {
  return (int64_t)(MIN(self->timeout, LONGEST_TIMEOUT) * NANOSECONDS_PER_SECOND) - self->waited;
}

int64_t patience_deadline(const patience *self, int64_t asked, int32_t wait_ms) {
  int64_t wait = wait_ms < 0 ? INT64_MAX : (int64_t)wait_ms * NANOSECONDS_PER_MS;
  if (self->timeout > 0)
    wait = MIN(wait, nanoseconds_left(self));
  return wait == INT64_MAX ? -1 : asked + wait;
}

bool patience_runs_out(patience *self, int64_t asked, int64_t deadline, stoker_status status) {
  /* The clock would also count the hours for which a job was suspended. */
  self->waited = status == STOKER_AGAIN ? self->waited + (deadline - asked) : 0;
  self->ran_out = status == STOKER_AGAIN && self->timeout > 0 && nanoseconds_left(self) <= 0;
  if (self->ran_out)
    self->waited = 0;
  return self->ran_out;
}

stoker_status patience_fail(const patience *self, const stoker_dataset *dataset, int64_t index,
                            stoker_error *error) {
  error_write(error,
              "timed out: nothing came for %g seconds. Check the storage, or raise "
              "timeout if it is only slow.",
              self->timeout);
  if (index < 0 || !dataset->store) {
    error_prepend(error, "%s: ", dataset_name(dataset));
    return STOKER_ERROR_IO;
  }
  uint64_t record = dataset_record(dataset, index);
  error_prepend(error, "reading record %" PRIu64 " ", record);
  return shard_blame(store_shard_of(dataset->store, record), STOKER_ERROR_IO, error);
}

/* ---- Waiting for the index ---- */

typedef struct {
  stoker_dataset *dataset;
  int64_t end;
  _Atomic int64_t index;
} index_walk;

static void walk_index(void *context) {
  index_walk *walk = context;
  store_row row;
  /* The caller meets any failure again, and reports it. */
  while (dataset_find(walk->dataset, walk->index, &row, NULL) != STOKER_ERROR_IO &&
         walk->index + 1 < walk->end)
    walk->index++;
}

static void free_walk(void *context) {
  index_walk *walk = context;
  stoker_dataset_close(walk->dataset);
  free(walk);
}

stoker_status patience_load_index(double timeout, const stoker_dataset *dataset, int64_t first,
                                  int64_t count, stoker_error *error) {
  if (!(timeout > 0) || !dataset->store)
    return STOKER_OK;
  index_walk *walk = malloc(sizeof *walk);
  if (!walk)
    return FAIL_MEMORY(error);
  *walk = (index_walk){dataset_retain(dataset), MIN(first + count, dataset->size), first};
  const patience whole = {.timeout = timeout};
  int64_t stuck_at;
  if (errand_run((errand){walk_index, free_walk, walk, &walk->index}, nanoseconds_left(&whole),
                 &stuck_at))
    return STOKER_OK;
  return patience_fail(&whole, dataset, stuck_at, error);
}

/* ---- Waiting for threads ---- */

void patience_close(const patience *self, void (*stop)(void *), void (*destroy)(void *),
                    void *context) {
  int64_t grace_ms = self->ran_out ? CLOSING_AFTER_TIMEOUT_MS : CLOSING_MS;
  errand_run((errand){stop, destroy, context, NULL}, grace_ms * NANOSECONDS_PER_MS, &(int64_t){0});
}
