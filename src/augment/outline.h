/* What is certain about a transform's result before anything is drawn. A transform that could fail,
 * or give another size, for some draws is refused for all, and so not in the middle of an epoch. */
#ifndef STOKER_AUGMENT_OUTLINE_H
#define STOKER_AUGMENT_OUTLINE_H

#include "augment/transform.h"
#include "codec/rect.h"

/* The most that an axis may be resized to, even if little of it is kept. */
enum { MAX_SCALED_SIDE = 1 << 27 };

/* For an upright image. `channels` is 0 where they don't matter. */
stoker_status transform_check(const stoker_transform *transform, int32_t width, int32_t height,
                              int channels, stoker_error *error);

/* The size that a STEP_RESIZE_SHORTER gives. A side that would pass MAX_SCALED_SIDE is one more
 * than that. */
rect shorter_resized(const step *step, int32_t width, int32_t height);

/* The window of a STEP_CROP or a STEP_CENTER_CROP. */
rect fixed_window(const step *step, int32_t width, int32_t height);

/* The window of the image with a step's padding around it. */
static inline rect padded_window(const step *step, int32_t width, int32_t height) {
  margins sides = step->padding.margins;
  return (rect){-sides.left, -sides.top, sides.left + width + sides.right,
                sides.top + height + sides.bottom};
}

/* The map of a STEP_ROTATION. `size` becomes that of its output. */
affine rotation_by(const step *step, double angle, point *size);

static inline point warp_centre(const step *step, point size) {
  return step->warp.has_centre ? step->warp.centre : (point){size.x / 2, size.y / 2};
}

#endif
