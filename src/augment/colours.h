/* Adds the operations that change values to a plan, unless they would change nothing or the plan is
 * a mask's. */
#ifndef STOKER_AUGMENT_COLOURS_H
#define STOKER_AUGMENT_COLOURS_H

#include "augment/plan.h"

/* `which` is one of ColorJitter's four. */
void colours_jitter(plan *plan, int which, double amount);

void colours_adjust(plan *plan, stoker_adjustment adjustment, double amount);
void colours_gray(plan *plan, int channels);
void colours_blur(plan *plan, int32_t across, int32_t down, double sigma);

/* The transform's later normalizations apply to the step's values. */
void colours_erase(plan *plan, const stoker_transform *transform, const step *step, rect box,
                   uint64_t key);

#endif
