/* What the files of the public builder share. A call that fails leaves the transform as it was. */
#ifndef STOKER_AUGMENT_BUILDER_H
#define STOKER_AUGMENT_BUILDER_H

#include <float.h>

#include "augment/transform.h"

/* Checks what all steps have: the filter, the border, the probability, and its place in the list.
 */
stoker_status transform_append(stoker_transform *transform, step added, stoker_error *error);

/* Takes the two values of a step's argument, if they are given. They must be in order, and within
 * `allowed`. */
stoker_status take_range(range *taken, const double *values, range allowed, const step *step,
                         const char *argument, stoker_error *error);

stoker_status take_box_shape(box_shape *taken, const double *scale, const double *ratio,
                             const step *step, stoker_error *error);

border border_from(stoker_border mode, const uint8_t *fill);

#define ANGLES ((range){-1e9, 1e9})
#define ABOVE_ZERO ((range){DBL_MIN, DBL_MAX})

#endif
