/* What lies outside an image. Every back end pads by this. */
#ifndef STOKER_AUGMENT_BORDER_H
#define STOKER_AUGMENT_BORDER_H

#include <stoker/stoker.h>

/* The input that stands at `at` along an axis of `size`, or -1 where the fill does. */
static inline int32_t border_source(int mode, int32_t at, int32_t size) {
  if (at >= 0 && at < size)
    return at;
  if (mode == STOKER_BORDER_CONSTANT)
    return -1;
  if (mode == STOKER_BORDER_EDGE || size == 1)
    return at < 0 ? 0 : size - 1;
  /* Symmetric repeats the pixel at the edge, and reflect doesn't. */
  int32_t repeats = mode == STOKER_BORDER_SYMMETRIC, period = 2 * (size - 1 + repeats);
  at = (at % period + period) % period;
  return at < size ? at : period - repeats - at;
}

#endif
