/* The kernels that retouch or mirror rows. */
#include "trials.h"

static void draw_adjustment(trial_data *data, random_stream *random, bool usual, int rows) {
  draw_rows(data, random, 3, usual ? 16 * USUAL_OUTPUT : draw_width(random, false));
  data->factor = 3 * (float)random_unit(random);
  data->index = between(random, -127, 127);
  for (int byte = 0; byte < 256; byte++)
    data->table[byte] = random_next(random);
  expect(data, rows, data->count, ROW_SLACK);
}

static void draw_one_plane(trial_data *data, random_stream *random, bool usual) {
  draw_adjustment(data, random, usual, 1);
}

static void draw_three_planes(trial_data *data, random_stream *random, bool usual) {
  draw_adjustment(data, random, usual, 3);
}

static size_t run_look_up(const dsp_kernels *dsp, trial_data *data) {
  dsp->look_up(copy_input(data), data->count, data->table);
  return 0;
}

static size_t run_saturate(const dsp_kernels *dsp, trial_data *data) {
  dsp->saturate(copy_input(data), data->out + data->out_stride, data->out + 2 * data->out_stride,
                data->count, data->factor);
  return 0;
}

static size_t run_turn_hue(const dsp_kernels *dsp, trial_data *data) {
  dsp->turn_hue(copy_input(data), data->out + data->out_stride, data->out + 2 * data->out_stride,
                data->count, data->index);
  return 0;
}

static size_t run_luma(const dsp_kernels *dsp, trial_data *data) {
  dsp->rgb_to_luma(data->out, data->in, data->in_stride, data->count);
  return 0;
}

static size_t run_sharpen(const dsp_kernels *dsp, trial_data *data) {
  dsp->sharpen(data->out, data->in + data->in_stride, (int32_t)data->in_stride - 1, data->count,
               data->factor);
  return 0;
}

static size_t run_survey(const dsp_kernels *dsp, trial_data *data) {
  byte_survey found = dsp->survey(copy_input(data), data->count);
  return (size_t)found.sum << 16 | found.least << 8 | found.most;
}

static size_t run_mirror(const dsp_kernels *dsp, trial_data *data) {
  dsp->mirror(data->out, data->in, data->count);
  return 0;
}

const trial adjust_trials[] = {
    {"mirror", draw_one_plane, run_mirror},        {"look_up", draw_one_plane, run_look_up},
    {"saturate", draw_three_planes, run_saturate}, {"turn_hue", draw_three_planes, run_turn_hue},
    {"rgb_to_luma", draw_one_plane, run_luma},     {"sharpen", draw_one_plane, run_sharpen},
    {"survey", draw_one_plane, run_survey},        {0},
};
