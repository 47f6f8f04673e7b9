/* Appends steps with random arguments, for tests of whole chains. Each takes an image of any size
 * and channels, and gives a size and channels that don't depend on its draws. */
#ifndef STOKER_TESTS_ANY_STEP_H
#define STOKER_TESTS_ANY_STEP_H

#include "augment/transform.h"

static inline int32_t draw_whole(random_stream *random, int32_t low, int32_t high) {
  return low + draw_up_to(random, high - low);
}

/* `fill` is that of a constant border. */
void append_any_move(stoker_transform *transform, random_stream *random, stoker_filter filter,
                     const uint8_t *fill);

void append_any_colouring(stoker_transform *transform, random_stream *random);

/* One of either, a zoom, or a policy. */
void append_any_step(stoker_transform *transform, random_stream *random);

#endif
