/* An affine warp of one pixel, as docs/resampling.md fixes it. Every back end gives the bytes of
 * these functions. */
#ifndef STOKER_DSP_WARP_H
#define STOKER_DSP_WARP_H

#include <stdbool.h>

#include "base/bytes.h"
#include "dsp/border.h"

enum {
  WARP_BITS = 16, /* of a position, after its point */
  WARP_ONE = 1 << WARP_BITS,
  WARP_SHARE_BITS = 8, /* of the way from one input's centre to the next */
  WARP_SHARES = 1 << WARP_SHARE_BITS,
  /* Makes a position count from the first input's centre, and round to the nearest share. */
  WARP_CENTRING = (WARP_ONE / WARP_SHARES - WARP_ONE) / 2,
  WARP_MOST_TAPS = 4
};

/* Where the outputs' centres lie along one axis of the input. */
typedef struct {
  int64_t origin, across, down;
} warp_axis;

typedef struct {
  warp_axis x, y;
  uint8_t filter; /* a stoker_filter */
  border border;
} warp_map;

/* The inputs along an axis that an output draws on. */
typedef struct {
  int32_t at[WARP_MOST_TAPS];
  int32_t share;
} warp_taps;

static inline int64_t warp_position(const warp_axis *axis, int32_t x, int32_t y) {
  return axis->origin + axis->across * x + axis->down * y;
}

/* Whether the output at this position is the fill. The fill is never blended with the image. */
static inline bool warp_misses(int mode, int64_t position, int32_t size) {
  return mode == STOKER_BORDER_CONSTANT && (uint64_t)position >= (uint64_t)size << WARP_BITS;
}

static inline warp_taps warp_taps_at(int count, int mode, int64_t position, int32_t size) {
  enum { FARTHEST = 1 << 30 };
  position += count > 1 ? WARP_CENTRING : 0;
  int64_t first = (position >> WARP_BITS) - (count == WARP_MOST_TAPS);
  first = MAX(MIN(first, FARTHEST), -FARTHEST);
  warp_taps taps = {{0}, (int32_t)(position >> (WARP_BITS - WARP_SHARE_BITS) & (WARP_SHARES - 1))};
  for (int i = 0; i < count; i++)
    taps.at[i] = border_source(mode == STOKER_BORDER_CONSTANT ? STOKER_BORDER_EDGE : mode,
                               (int32_t)first + i, size);
  return taps;
}

static inline int32_t warp_line(int32_t a, int32_t b, int32_t share) {
  return a * WARP_SHARES + (b - a) * share;
}

/* The cubic through `b` and `c` that Pillow's warps use, which is sharper than its resizing's. A
 * macro, so that vectors take it too. */
#define WARP_CUBIC(a, b, c, d, t)                                                                  \
  ((b) + (t) * ((c) - (a) +                                                                        \
                (t) * ((a) - (b) - ((d) - (c) + (b) - (a)) + (t) * ((d) - (c) + (b) - (a)))))

/* One channel of an output, from bytes that lie `across` and `down` apart. It rounds down, as
 * Pillow does. */
static inline int warp_byte(const uint8_t *in, uint32_t across, uint32_t down, int count,
                            const warp_taps *x, const warp_taps *y) {
  int32_t near[WARP_MOST_TAPS][WARP_MOST_TAPS];
  for (int row = 0; row < count; row++)
    for (int i = 0; i < count; i++)
      near[row][i] = in[y->at[row] * down + x->at[i] * across];
  if (count == 1)
    return near[0][0];
  if (count == 2)
    return warp_line(warp_line(near[0][0], near[0][1], x->share),
                     warp_line(near[1][0], near[1][1], x->share), y->share) >>
           2 * WARP_SHARE_BITS;
  float rows[WARP_MOST_TAPS], t = (float)x->share * (1.0F / WARP_SHARES);
  for (int row = 0; row < WARP_MOST_TAPS; row++) {
    const int32_t *of = near[row];
    rows[row] = WARP_CUBIC((float)of[0], (float)of[1], (float)of[2], (float)of[3], t);
  }
  t = (float)y->share * (1.0F / WARP_SHARES);
  return clamp((int32_t)WARP_CUBIC(rows[0], rows[1], rows[2], rows[3], t), 0, 255);
}

#endif
