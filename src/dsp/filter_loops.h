/* The kernels that fill a filter. Each instruction set compiles these same loops, which run over a
 * block of outputs, with the taps outside, so that they vectorise. */
#ifndef STOKER_DSP_FILTER_LOOPS_H
#define STOKER_DSP_FILTER_LOOPS_H

#include "dsp/kernels.h"

static void find_windows(filter *filter, const axis_map *axis, bool mirror) {
  const axis_map map = *axis;
  int32_t *restrict first = filter->first, *restrict taps = filter->taps;
  int32_t *restrict distances = filter->distances;
  int32_t count = map.count, skipped = filter->span_start - map.start, most_taps = 1;
  int32_t from = mirror ? map.offset + count - 1 : map.offset, direction = mirror ? -1 : 1;
  if (axis_picks(&map)) {
    for (int32_t i = 0; i < filter->padded; i++) {
      first[i] = picked_window(&map, from + direction * MIN(i, count - 1)).first - skipped;
      taps[i] = 1;
    }
  } else {
    for (int32_t i = 0, padded = filter->padded; i < padded; i++) {
      tap_window window = filtered_window(&map, from + direction * MIN(i, count - 1));
      first[i] = window.first - skipped;
      taps[i] = window.taps;
      distances[i] = window.distance;
      most_taps = MAX(most_taps, window.taps);
    }
  }
  filter->pairs = (most_taps + 1) / 2;
}

ALWAYS_INLINE void add_tap(int32_t sums[FILTER_BLOCK], bool cubic, tap_shape shape,
                           const int32_t *distances, const int32_t *taps, int32_t tap) {
  for (int i = 0; i < FILTER_BLOCK; i++)
    sums[i] += raw_weight(cubic, shape, distances[i] + tap * shape.step) & -(tap < taps[i]);
}

ALWAYS_INLINE void weigh_block(const filter *filter, bool cubic, tap_shape shape, int32_t at) {
  const int32_t *taps = filter->taps + at, *distances = filter->distances + at;
  int32_t totals[FILTER_BLOCK] = {0}, sums[FILTER_BLOCK] = {0}, before[FILTER_BLOCK] = {0};
  float scales[FILTER_BLOCK];
  for (int32_t tap = 0; tap < 2 * filter->pairs; tap++)
    add_tap(totals, cubic, shape, distances, taps, tap);
  for (int i = 0; i < FILTER_BLOCK; i++)
    scales[i] = weight_scale(totals[i]);

  for (int32_t pair = 0; pair < filter->pairs; pair++) {
    int32_t between[FILTER_BLOCK];
    add_tap(sums, cubic, shape, distances, taps, 2 * pair);
    for (int i = 0; i < FILTER_BLOCK; i++)
      between[i] = weight_sum(sums[i], totals[i], scales[i]);
    add_tap(sums, cubic, shape, distances, taps, 2 * pair + 1);
    uint32_t *weights = filter->weights + (size_t)pair * filter->padded + at;
    for (int i = 0; i < FILTER_BLOCK; i++) {
      int32_t after = weight_sum(sums[i], totals[i], scales[i]);
      weights[i] = ((uint32_t)(between[i] - before[i]) & 0xFFFF) | (uint32_t)(after - between[i])
                                                                       << 16;
      before[i] = after;
    }
  }
}

static void weigh_taps(const filter *filter, const axis_map *map) {
  tap_shape shape = axis_shape(map);
  for (int32_t at = 0; at < filter->padded; at += FILTER_BLOCK)
    if (map->filter == STOKER_FILTER_BICUBIC)
      weigh_block(filter, true, shape, at);
    else
      weigh_block(filter, false, shape, at);
}

static inline void enter_filter_loops(dsp_kernels *kernels) {
  kernels->find_windows = find_windows;
  kernels->weigh_taps = weigh_taps;
}

#endif
