/* An axis's weights, laid out for the resampling kernels. All zeros is an unused filter, and
 * building it again reuses its memory. One thread at a time may use it. */
#ifndef STOKER_DSP_FILTER_H
#define STOKER_DSP_FILTER_H

#include <stdbool.h>

#include "base/buffer.h"
#include "dsp/weights.h"

enum {
  FILTER_BLOCK = 16, /* arrays over outputs are padded to this, by repeating the last */
  FILTER_GROUP = 4,  /* outputs whose inputs are fetched by one load */
  FILTER_LOAD = 16   /* the bytes of that load */
};

/* How to fetch the inputs of several outputs at once. */
typedef struct {
  int32_t spread;        /* the most that `first` differs among such outputs */
  const int32_t *starts; /* their lowest `first` */
  /* For each output, a byte shuffle that takes its first two inputs, as 16-bit values, from a load
   * there. It is of use only where the spread fits the load. */
  const uint32_t *shuffles;
} filter_picks;

/* A block of outputs with at most four taps, for kernels that weigh bytes. */
typedef struct {
  _Alignas(32) uint16_t picks[FILTER_BLOCK]; /* a shuffle for each half, from its load */
  uint16_t coarse[2][FILTER_BLOCK], fine[2][FILTER_BLOCK];
  int32_t starts[2];
} filter_run;

/* Filled in by the first such kernel that meets the filter, since most filters meet none. */
typedef struct {
  enum { RUNS_UNTRIED, RUNS_READY, RUNS_UNFIT } state;
  filter_run each[];
} filter_runs;

typedef struct {
  int32_t count, padded;         /* outputs */
  int32_t span_start, span_size; /* the inputs that they draw on */
  int32_t pairs;                 /* half the most taps that any has, rounded up */
  int32_t *first, *taps;         /* for each output. `first` is counted from span_start */
  int32_t *distances;            /* for each output, as tap_window has it */
  /* Taps 2k and 2k + 1 of output i are the low and high half of [k * padded + i]. Taps past an
   * output's last are zero. */
  uint32_t *weights;
  bool overshoots; /* some weights may be negative */

  /* The rest is for going across. */
  filter_picks groups, blocks;
  filter_runs *runs;
  /* Unless filter_is_narrow: each output's weights in a row of `dense_taps`, a multiple of
   * FILTER_LOAD. */
  int16_t *dense;
  int32_t dense_taps;

  byte_buffer windows, tables, picks, layout, run_memory;
} filter;

/* Outputs come in rising order, whatever the map's `mirror`, since rows arrive that way. */
stoker_status filter_build_down(filter *filter, const axis_map *map, stoker_error *error);

stoker_status filter_build_across(filter *filter, const axis_map *map, stoker_error *error);

void filter_free(filter *filter);

static inline bool filter_is_narrow(const filter *filter) {
  return filter->groups.spread + 2 <= FILTER_LOAD;
}

static inline int16_t filter_weight(const filter *filter, int32_t output, int32_t tap) {
  return (int16_t)(filter->weights[(size_t)(tap / 2) * filter->padded + output] >> 16 * (tap % 2));
}

/* Kernels multiply padding by zero, and so read this many inputs of a row, before ROW_SLACK. */
static inline int32_t filter_reach(const filter *filter) {
  return filter->span_size + 2 * filter->pairs;
}

#endif
