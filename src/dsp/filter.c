#include "dsp/filter.h"

#include "dsp/dsp.h"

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
  filter->distances = filter->taps + padded;
  filter->overshoots = map->filter == STOKER_FILTER_BICUBIC && !axis_picks(map);
  dsp_best()->find_windows(filter, map, mirror);

  TRY(buffer_reserve(&filter->tables, filter->pairs * padded * sizeof(uint32_t), error));
  filter->weights = (uint32_t *)filter->tables.data;
  if (axis_picks(map))
    for (size_t i = 0; i < padded; i++)
      filter->weights[i] = WEIGHT_ONE;
  else
    dsp_best()->weigh_taps(filter, map);
  return STOKER_OK;
}

stoker_status filter_build_down(filter *filter, const axis_map *map, stoker_error *error) {
  return build(filter, map, false, error);
}

/* `room` has two values for each output. */
static inline filter_picks pick_by(const filter *filter, int size, uint32_t *restrict room) {
  /* A set top bit makes a shuffle give zero, which is the high byte of each 16-bit value. */
  const uint32_t first_two = 0x80018000;
  const int32_t *first = filter->first;
  int32_t *restrict starts = (int32_t *)room + filter->padded, spread = 0;
  for (int32_t at = 0; at < filter->padded; at += size, first += size) {
    int32_t lowest = starts[at / size] = MIN(first[0], first[size - 1]);
    spread = MAX(spread, __builtin_abs(first[0] - first[size - 1]));
    for (int i = 0; i < size; i++)
      room[at + i] = first_two + 0x00010001U * (first[i] - lowest);
  }
  return (filter_picks){spread, starts, room};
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
  size_t each = 2 * (size_t)filter->padded;
  TRY(buffer_reserve(&filter->picks, 2 * each * sizeof(uint32_t), error));
  filter->groups = pick_by(filter, FILTER_GROUP, (uint32_t *)filter->picks.data);
  filter->blocks = pick_by(filter, FILTER_BLOCK, (uint32_t *)filter->picks.data + each);
  size_t runs_size = sizeof(filter_runs) + filter->padded / FILTER_BLOCK * sizeof(filter_run);
  TRY(buffer_reserve(&filter->run_memory, runs_size, error));
  filter->runs = (filter_runs *)filter->run_memory.data;
  filter->runs->state = RUNS_UNTRIED;
  return filter_is_narrow(filter) ? STOKER_OK : lay_out_dense(filter, error);
}

void filter_free(filter *filter) {
  buffer_free(&filter->windows);
  buffer_free(&filter->tables);
  buffer_free(&filter->picks);
  buffer_free(&filter->layout);
  buffer_free(&filter->run_memory);
}
