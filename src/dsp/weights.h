/* The resampling weights of one axis, as docs/resampling.md fixes them. Every back end computes
 * them with these functions, and no change here may alter a result. */
#ifndef STOKER_DSP_WEIGHTS_H
#define STOKER_DSP_WEIGHTS_H

#include <stoker/stoker.h>

#include "base/bytes.h"

enum { WEIGHT_BITS = 14, WEIGHT_ONE = 1 << WEIGHT_BITS };

/* Takes `size` inputs from `start` on, resamples them to `scaled` outputs, and keeps `count` of
 * those from `offset` on. */
typedef struct {
  int32_t start, size, scaled, offset, count;
  uint8_t filter;   /* a stoker_filter */
  uint8_t mirror;   /* the kept outputs go in reverse */
  uint8_t ties_low; /* for nearest: the input was mirrored, so ties go the other way */
} axis_map;

/* The inputs that an output draws on, counted from the map's `start`. Distances are in units of
 * 1 / (2 * scaled) of an input, which makes them whole numbers. */
typedef struct {
  int32_t first, taps;
  int32_t distance; /* from the output's centre to that of the first input */
} tap_window;

/* What is the same for all the outputs of an axis. */
typedef struct {
  int32_t step; /* the distance between inputs */
  float per_unit, height;
} tap_shape;

static inline int axis_is_resampled(const axis_map *map) {
  return map->scaled != map->size;
}

/* Whether each output is one input, unchanged. */
static inline int axis_picks(const axis_map *map) {
  return map->filter == STOKER_FILTER_NEAREST || !axis_is_resampled(map);
}

/* The distance that the filter's curve counts as 1. */
static inline int32_t axis_unit(const axis_map *map) {
  return 2 * (map->size > map->scaled ? map->size : map->scaled);
}

/* No output of the axis draws on more inputs than this. */
static inline int32_t axis_most_taps(const axis_map *map) {
  int32_t reach = (map->filter == STOKER_FILTER_BICUBIC ? 2 : 1) * axis_unit(map);
  return axis_picks(map) ? 1 : (int32_t)MIN(divide_up(reach, map->scaled), map->size);
}

/* Below, doubles hold whole numbers under 2^44, so they are exact and their quotients round down
 * as integers' would. They divide several times faster. */

static inline tap_window picked_window(const axis_map *map, int32_t output) {
  double centre = (2.0 * output + 1) * map->size;
  return (tap_window){(int32_t)((centre - map->ties_low) / (2.0 * map->scaled)), 1, 0};
}

static inline tap_window filtered_window(const axis_map *map, int32_t output) {
  double centre = (2.0 * output + 1) * map->size, half_step = map->scaled;
  double reach = (map->filter == STOKER_FILTER_BICUBIC ? 2 : 1) * axis_unit(map);
  int32_t first = (int32_t)((centre - reach + half_step) / (2 * half_step));
  int32_t end = (int32_t)((centre + reach + half_step - 1) / (2 * half_step));
  first = first > 0 ? first : 0;
  end = end < map->size ? end : map->size;
  return (tap_window){first, end - first, (int32_t)((2.0 * first + 1) * half_step - centre)};
}

/* `output` is counted among all `scaled` outputs. */
static inline tap_window axis_window(const axis_map *map, int32_t output) {
  return axis_picks(map) ? picked_window(map, output) : filtered_window(map, output);
}

/* The inputs that the kept outputs draw on: `taps` of them from `first` on, with `start` added. */
static inline tap_window axis_span(const axis_map *map) {
  tap_window low = axis_window(map, map->offset);
  tap_window high = axis_window(map, map->offset + map->count - 1);
  return (tap_window){map->start + low.first, high.first + high.taps - low.first, 0};
}

static inline tap_shape axis_shape(const axis_map *map) {
  int32_t step = 2 * map->scaled;
  float per_unit = 1.0F / (float)axis_unit(map);
  /* This height brings an output's raw weights to about 2^26 in all, whatever their number. */
  return (tap_shape){step, per_unit, (float)step * per_unit * 0x1p26F};
}

/* The weight of an input before normalising. */
static inline int32_t raw_weight(int cubic, tap_shape shape, int32_t distance) {
  float t = __builtin_fabsf((float)distance) * shape.per_unit;
  float inner = (1.5F * t - 2.5F) * t * t + 1, outer = ((2.5F - 0.5F * t) * t - 4) * t + 2;
  return (int32_t)((!cubic ? 1 - t : t < 1 ? inner : outer) * shape.height);
}

static inline float weight_scale(int32_t total) {
  return 0.5F * WEIGHT_ONE / (float)total;
}

/* The sum of an output's first weights, from that of their raw weights. Rounding the sums makes the
 * weights add up to exactly WEIGHT_ONE. Rounding about the middle, half to even, gives a mirrored
 * window the mirrored weights, so a flip can be done before or after. */
static inline int32_t weight_sum(int32_t raw_sum, int32_t total, float scale) {
  const float rounder = 0x1.8p23F;
  return WEIGHT_ONE / 2 + (int32_t)((float)(2 * raw_sum - total) * scale + rounder - rounder);
}

/* An output, from the sum of its weighted inputs. */
static inline uint8_t round_sum(int32_t sum) {
  return clamp((sum + WEIGHT_ONE / 2) >> WEIGHT_BITS, 0, 255);
}

#endif
