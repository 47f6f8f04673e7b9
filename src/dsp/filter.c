/* The loops here run over a block of outputs, with the taps outside, so that they vectorise. */
#include "dsp/filter.h"

#include "dsp/kernels.h"

static void find_windows(filter *filter, const axis_map *axis, bool mirror, int32_t *distances) {
  const axis_map map = *axis;
  int32_t *restrict first = filter->first, *restrict taps = filter->taps;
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

ALWAYS_INLINE void weigh_block(const filter *filter, bool cubic, tap_shape shape, int32_t at,
                               const int32_t *distances) {
  const int32_t *taps = filter->taps + at;
  int32_t totals[FILTER_BLOCK] = {0}, sums[FILTER_BLOCK] = {0}, before[FILTER_BLOCK] = {0};
  float scales[FILTER_BLOCK];
  for (int32_t tap = 0; tap < 2 * filter->pairs; tap++)
    add_tap(totals, cubic, shape, distances + at, taps, tap);
  for (int i = 0; i < FILTER_BLOCK; i++)
    scales[i] = weight_scale(totals[i]);

  for (int32_t pair = 0; pair < filter->pairs; pair++) {
    int32_t between[FILTER_BLOCK];
    add_tap(sums, cubic, shape, distances + at, taps, 2 * pair);
    for (int i = 0; i < FILTER_BLOCK; i++)
      between[i] = weight_sum(sums[i], totals[i], scales[i]);
    add_tap(sums, cubic, shape, distances + at, taps, 2 * pair + 1);
    uint32_t *weights = filter->weights + (size_t)pair * filter->padded + at;
    for (int i = 0; i < FILTER_BLOCK; i++) {
      int32_t after = weight_sum(sums[i], totals[i], scales[i]);
      weights[i] = ((uint32_t)(between[i] - before[i]) & 0xFFFF) | (uint32_t)(after - between[i])
                                                                       << 16;
      before[i] = after;
    }
  }
}

static stoker_status build(filter *filter, const axis_map *map, bool mirror, stoker_error *error) {
  tap_window span = axis_span(map);
  filter->span_start = span.first;
  filter->span_size = span.taps;
  filter->count = map->count;
  size_t padded = round_up(map->count, FILTER_BLOCK);
  filter->padded = (int32_t)padded;

  TRY(buffer_reserve(&filter->windows, 3 * padded * sizeof(int32_t), error));
  filter->first = (int32_t *)filter->windows.data;
  filter->taps = filter->first + padded;
  int32_t *distances = filter->taps + padded;
  find_windows(filter, map, mirror, distances);

  TRY(buffer_reserve(&filter->tables, filter->pairs * padded * sizeof(uint32_t), error));
  filter->weights = (uint32_t *)filter->tables.data;
  if (axis_picks(map)) {
    for (size_t i = 0; i < padded; i++)
      filter->weights[i] = WEIGHT_ONE;
    return STOKER_OK;
  }
  tap_shape shape = axis_shape(map);
  for (int32_t at = 0; at < filter->padded; at += FILTER_BLOCK)
    if (map->filter == STOKER_FILTER_BICUBIC)
      weigh_block(filter, true, shape, at, distances);
    else
      weigh_block(filter, false, shape, at, distances);
  return STOKER_OK;
}

stoker_status filter_build_down(filter *filter, const axis_map *map, stoker_error *error) {
  return build(filter, map, false, error);
}

static stoker_status lay_out_narrow(filter *filter, stoker_error *error) {
  /* A set top bit makes a shuffle give zero, which is the high byte of each 16-bit value. */
  const uint32_t first_two = 0x80018000, both = 0x00010001;
  size_t padded = filter->padded;
  TRY(buffer_reserve(&filter->layout, 2 * padded * sizeof(uint32_t), error));
  filter->picks = (uint32_t *)filter->layout.data;
  filter->group_first = (int32_t *)filter->picks + padded;
  for (size_t at = 0; at < padded; at += FILTER_GROUP) {
    const int32_t *first = filter->first + at;
    int32_t lowest = MIN(first[0], first[FILTER_GROUP - 1]);
    filter->group_first[at / FILTER_GROUP] = lowest;
    for (int i = 0; i < FILTER_GROUP; i++)
      filter->picks[at + i] = first_two + both * (first[i] - lowest);
  }
  return STOKER_OK;
}

static stoker_status lay_out_dense(filter *filter, stoker_error *error) {
  size_t taps = round_up(2 * filter->pairs, FILTER_LOAD);
  size_t size = taps * filter->padded * sizeof *filter->dense;
  TRY(buffer_reserve(&filter->layout, size, error));
  filter->dense = memset(filter->layout.data, 0, size);
  filter->dense_taps = (int32_t)taps;
  for (int32_t i = 0; i < filter->padded; i++)
    for (int32_t tap = 0; tap < filter->taps[i]; tap++)
      filter->dense[i * taps + tap] = filter_weight(filter, i, tap);
  return STOKER_OK;
}

stoker_status filter_build_across(filter *filter, const axis_map *map, stoker_error *error) {
  TRY(build(filter, map, map->mirror, error));
  filter->spread = 0;
  for (int32_t at = 0; at < filter->padded; at += FILTER_GROUP) {
    int32_t spread = __builtin_abs(filter->first[at] - filter->first[at + FILTER_GROUP - 1]);
    filter->spread = MAX(filter->spread, spread);
  }
  return filter_is_narrow(filter) ? lay_out_narrow(filter, error) : lay_out_dense(filter, error);
}

void filter_free(filter *filter) {
  buffer_free(&filter->windows);
  buffer_free(&filter->tables);
  buffer_free(&filter->layout);
}
