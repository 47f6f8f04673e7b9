/* Building filters, and resampling down and across. */
#include <stdlib.h>

#include "trials.h"

static axis_map draw_axis(random_stream *random, bool usual, int32_t most_reduction) {
  if (usual)
    return (axis_map){0, USUAL_WIDTH, USUAL_OUTPUT, 0, USUAL_OUTPUT, STOKER_FILTER_BILINEAR, 0, 0};
  axis_map map = {.scaled = between(random, 1, 60)};
  map.size = between(random, 1, map.scaled * between(random, 1, most_reduction));
  map.offset = between(random, 0, 1) ? 0 : between(random, 0, map.scaled - 1);
  map.count = map.scaled - map.offset;
  map.filter = between(random, STOKER_FILTER_NEAREST, STOKER_FILTER_BICUBIC);
  map.mirror = between(random, 0, 1);
  return map;
}

static void draw_filter(trial_data *data, random_stream *random, bool usual) {
  do
    data->axis = draw_axis(random, usual, 24);
  while (axis_picks(&data->axis));
  if (filter_build_across(&data->filter, &data->axis, NULL) != STOKER_OK)
    abort();
  expect(data, data->filter.pairs + 1, data->filter.padded * sizeof(uint32_t), 0);
}

static size_t run_filter(const dsp_kernels *dsp, trial_data *data) {
  filter made = data->filter;
  made.first = (int32_t *)data->out;
  made.weights = (uint32_t *)(data->out + data->out_stride);
  dsp->find_windows(&made, &data->axis, data->axis.mirror);
  dsp->weigh_taps(&made, &data->axis);
  return made.pairs;
}

static void draw_down(trial_data *data, random_stream *random, bool usual) {
  axis_map map = draw_axis(random, usual, MOST_ROWS / 5);
  if (filter_build_down(&data->filter, &map, NULL) != STOKER_OK)
    abort();
  data->index = usual ? 1 : between(random, 0, map.count - 1);
  data->planes = usual ? 3 : between(random, 1, MAX_CHANNELS);
  int rows = (int)round_up(data->filter.taps[data->index], 2);
  draw_rows(data, random, rows * data->planes, draw_width(random, usual));
  for (int row = 0; row < rows; row++)
    data->rows[row] = data->in + row * data->planes * data->in_stride;
  expect(data, data->planes, data->count, ROW_SLACK);
}

static size_t run_down(const dsp_kernels *dsp, trial_data *data) {
  dsp->resample_down(data->out, data->rows, data->in_stride, data->planes, data->count,
                     &data->filter, data->index);
  return 0;
}

static void draw_across(trial_data *data, random_stream *random, bool usual) {
  axis_map map = draw_axis(random, usual, 24);
  if (filter_build_across(&data->filter, &map, NULL) != STOKER_OK)
    abort();
  data->planes = usual ? 3 : between(random, 1, MAX_CHANNELS);
  draw_rows(data, random, data->planes, filter_reach(&data->filter));
  expect(data, data->planes, map.count, ROW_SLACK);
}

static size_t run_across(const dsp_kernels *dsp, trial_data *data) {
  dsp->resample_across(data->out, data->out_stride, data->in, data->in_stride, data->planes,
                       &data->filter);
  return 0;
}

static void draw_strip(trial_data *data, random_stream *random, bool usual) {
  axis_map map = draw_axis(random, usual, 10);
  if (filter_build_across(&data->filter, &map, NULL) != STOKER_OK)
    abort();
  int rows = usual ? 8 : between(random, 1, 3);
  draw_rows(data, random, rows * RGB_CHANNELS, filter_reach(&data->filter));
  for (int row = 0; row < rows; row++)
    data->rows[row] = data->in + row * RGB_CHANNELS * data->in_stride;
  data->count = rows;
  data->planes = usual || between(random, 0, 1) ? 1 : RGB_CHANNELS; /* of the output */
  expect(data, data->planes, rows * map.count * RGB_CHANNELS / data->planes, 0);
}

static size_t run_strip(const dsp_kernels *dsp, trial_data *data) {
  int32_t width = data->filter.count;
  rgb_strip strip = {data->rows,
                     data->count,
                     data->in_stride,
                     data->out,
                     width * RGB_CHANNELS / data->planes,
                     data->planes > 1 ? data->out_stride : 0};
  if (dsp->resample_strip(&strip, &data->filter))
    return 0;
  enum { STRIDE = USUAL_OUTPUT + ROW_SLACK };
  uint8_t planes[RGB_CHANNELS * STRIDE];
  for (int row = 0; row < strip.count; row++, strip.out += strip.row_step) {
    dsp->resample_across(planes, STRIDE, strip.rows[row], strip.in_stride, RGB_CHANNELS,
                         &data->filter);
    if (!strip.out_stride)
      dsp->interleave(strip.out, planes, STRIDE, width, RGB_CHANNELS);
    for (int plane = 0; strip.out_stride && plane < RGB_CHANNELS; plane++)
      memcpy(strip.out + plane * strip.out_stride, planes + plane * STRIDE, width);
  }
  return 0;
}

const trial resample_trials[] = {
    {"weigh_taps", draw_filter, run_filter},
    {"resample_down", draw_down, run_down},
    {"resample_across", draw_across, run_across},
    {"resample_strip", draw_strip, run_strip},
    {0},
};
