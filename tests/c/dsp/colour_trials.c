/* Upsampling chroma, and converting it to RGB. */
#include "trials.h"

static void draw_upsample_across(trial_data *data, random_stream *random, bool usual) {
  draw_rows(data, random, 2, draw_width(random, usual) + 1);
  data->count--; /* the first sample is the one at -1 */
  data->bias[0] = between(random, 4, 8);
  data->bias[1] = between(random, 7, 8);
  expect(data, 1, 2 * data->count, ROW_SLACK);
}

static size_t run_upsample_across(const dsp_kernels *dsp, trial_data *data) {
  dsp->upsample_across(data->out, data->in + 1, data->in + data->in_stride + 1, data->count,
                       data->bias[0], data->bias[1]);
  return 0;
}

static void draw_upsample_down(trial_data *data, random_stream *random, bool usual) {
  draw_rows(data, random, 2, draw_width(random, usual));
  data->bias[0] = between(random, 1, 2);
  expect(data, 1, data->count, ROW_SLACK);
}

static size_t run_upsample_down(const dsp_kernels *dsp, trial_data *data) {
  dsp->upsample_down(data->out, data->in, data->in + data->in_stride, data->count, data->bias[0]);
  return 0;
}

static void draw_colour(trial_data *data, random_stream *random, bool usual) {
  draw_rows(data, random, 3, draw_width(random, usual));
  expect(data, 3, data->count, ROW_SLACK);
}

static size_t run_colour(const dsp_kernels *dsp, trial_data *data) {
  dsp->ycc_to_rgb(data->out, data->out_stride, data->in, data->in + data->in_stride,
                  data->in + 2 * data->in_stride, data->count);
  return 0;
}

const trial colour_trials[] = {
    {"upsample_across", draw_upsample_across, run_upsample_across},
    {"upsample_down", draw_upsample_down, run_upsample_down},
    {"ycc_to_rgb", draw_colour, run_colour},
    {0},
};
