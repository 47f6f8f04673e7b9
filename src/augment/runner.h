/* Runs a plan on the CPU, from a record to a sample. A runner keeps its memory from one sample to
 * the next, and each thread needs its own. All zeros is an unused one. */
#ifndef STOKER_AUGMENT_RUNNER_H
#define STOKER_AUGMENT_RUNNER_H

#include "augment/view.h"
#include "codec/decoder.h"

typedef struct {
  image_decoder *decoder;
  view_runner views;
  byte_buffer between[2], scratch;
} plan_runner;

/* Takes the image of `field` in the reader's open record. `out` has the size of the plan's last
 * operation. Messages give the cause alone. */
stoker_status plan_run(plan_runner *runner, const plan *plan, record_reader *record, uint16_t field,
                       const image_info *image, const canvas *out, stoker_error *error);

void plan_runner_free(plan_runner *runner);

#endif
