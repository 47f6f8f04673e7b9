/* A view's weights, with a thread for each output of an axis, and its two passes. */
#ifndef STOKER_GPU_KERNELS_RESAMPLE_H
#define STOKER_GPU_KERNELS_RESAMPLE_H

#include "gpu/kernels/pixels.h"

KERNEL_FUNCTION void weigh_output(gpu_arguments arguments, const gpu_axis *axis, uint32_t item) {
  (void)arguments;
  const axis_map map = axis->map;
  int32_t i = (int32_t)item;
  tap_window window = axis_window(&map, map.offset + (map.mirror ? map.count - 1 - i : i));
  windows_of(&axis->out)[i] = (gpu_window){map.start + window.first - axis->origin, window.taps};
  int16_t *weights = weights_of(&axis->out) + i;
  if (axis_picks(&map)) {
    *weights = WEIGHT_ONE;
    return;
  }
  int cubic = map.filter == STOKER_FILTER_BICUBIC;
  tap_shape shape = axis_shape(&map);
  int32_t total = 0, raw_sum = 0, before = 0;
  for (int32_t tap = 0; tap < window.taps; tap++)
    total += raw_weight(cubic, shape, window.distance + tap * shape.step);
  float scale = weight_scale(total);
  for (int32_t tap = 0; tap < window.taps; tap++) {
    raw_sum += raw_weight(cubic, shape, window.distance + tap * shape.step);
    int32_t after = weight_sum(raw_sum, total, scale);
    weights[(size_t)tap * map.count] = (int16_t)(after - before);
    before = after;
  }
}

/* Output `i` of a filter, from a line of pixels that lie `stride` apart. */
KERNEL_FUNCTION uint32_t resample(const gpu_filter *filter, uint32_t i, const uint32_t *line,
                                  uint32_t stride) {
  gpu_window window = windows_of(filter)[i];
  const int16_t *weights = weights_of(filter);
  pixel_sums sums = {0, 0, 0, 0};
  for (uint32_t tap = 0; tap < (uint32_t)window.taps; tap++)
    add_weighted(&sums, line[(window.first + tap) * stride], weights[tap * filter->count + i]);
  return round_sums(sums);
}

#endif
