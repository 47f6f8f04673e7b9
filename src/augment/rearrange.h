/* The operations that only move pixels. Their input is a canvas of bytes in the NCHW layout. */
#ifndef STOKER_AUGMENT_REARRANGE_H
#define STOKER_AUGMENT_REARRANGE_H

#include "augment/canvas.h"
#include "augment/plan.h"

stoker_status pad_run(const plan_pad *pad, const canvas *in, const canvas *out,
                      byte_buffer *scratch, stoker_error *error);

stoker_status transpose_run(const canvas *in, const canvas *out, byte_buffer *scratch,
                            stoker_error *error);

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
