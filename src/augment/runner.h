/* Runs a plan on the CPU, from rows of pixels to a sample. A runner keeps its memory from one
 * sample to the next, and each thread needs its own. All zeros is an unused one. */
#ifndef STOKER_AUGMENT_RUNNER_H
#define STOKER_AUGMENT_RUNNER_H

#include "augment/view.h"

typedef struct {
  view_runner views;
  byte_buffer between[2], scratch;
} plan_runner;

/* `source` gives the rows of view_source(&plan->ops[0].view). `out` has the size and the channels
 * of the plan's last operation. Messages give the cause alone. */
stoker_status plan_run(plan_runner *runner, const plan *plan, const row_source *source,
                       const canvas *out, stoker_error *error);

void plan_runner_free(plan_runner *runner);

#endif
