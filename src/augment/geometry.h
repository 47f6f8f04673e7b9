/* Builds a plan from moves of the upright image, folding each into the last operation wherever no
 * byte changes. That is how a crop reaches the decoder. */
#ifndef STOKER_AUGMENT_GEOMETRY_H
#define STOKER_AUGMENT_GEOMETRY_H

#include "augment/plan.h"

/* Starts from the whole image, turned upright by its orientation. */
void geometry_begin(plan *plan, const plan_input *input);

/* Appends an operation that keeps the size and the channels, for the caller to fill in. */
plan_op *plan_append(plan *plan, op_kind kind);

/* Keeps `window`. What lies outside the image comes from `outside`. */
void geometry_crop(plan *plan, rect window, border outside);

void geometry_resize(plan *plan, int32_t width, int32_t height, stoker_filter filter);
void geometry_flip(plan *plan, bool horizontal);

/* `size` is that of its output, in whole numbers. */
void geometry_warp(plan *plan, affine map, point size, stoker_filter filter, border outside);

/* Restates the first view for the image as it is stored. */
void geometry_end(plan *plan);

#endif
