/* Affine warps, by each filter. */
#include "trials.h"

static warp_axis draw_warp_axis(random_stream *random, int32_t size) {
  int32_t most = 1 << between(random, 8, between(random, 0, 7) ? 17 : 29);
  warp_axis axis = {.origin = between(random, -2 * WARP_ONE, (size + 2) * WARP_ONE)};
  axis.across = between(random, -most, most);
  axis.down = between(random, -most, most);
  return axis;
}

static void draw_warp_by(trial_data *data, random_stream *random, bool usual,
                         stoker_filter filter) {
  plane_set *in = &data->image;
  data->count = in->width = in->height = data->index = USUAL_OUTPUT / 4;
  in->count = 3;
  data->warp =
      (warp_map){{0, WARP_ONE, WARP_ONE / 8}, {0, -WARP_ONE / 8, WARP_ONE}, .filter = filter};
  if (!usual) {
    int32_t *sides[] = {&data->count, &data->index, &in->width, &in->height};
    for (size_t i = 0; i < COUNT_OF(sides); i++)
      *sides[i] = between(random, 1, 20);
    in->count = between(random, 1, MAX_CHANNELS);
    data->warp.x = draw_warp_axis(random, in->width);
    data->warp.y = draw_warp_axis(random, in->height);
    data->warp.border.mode = between(random, STOKER_BORDER_CONSTANT, STOKER_BORDER_REFLECT);
    store_u32(data->warp.border.fill, random_next(random));
  }
  in->stride = in->width * in->height + ROW_SLACK;
  draw_bytes(data, random, in->count * in->stride);
  in->data = data->in;
  expect(data, in->count, data->count * data->index, ROW_SLACK);
}

static void draw_nearest(trial_data *data, random_stream *random, bool usual) {
  draw_warp_by(data, random, usual, STOKER_FILTER_NEAREST);
}

static void draw_bilinear(trial_data *data, random_stream *random, bool usual) {
  draw_warp_by(data, random, usual, STOKER_FILTER_BILINEAR);
}

static void draw_bicubic(trial_data *data, random_stream *random, bool usual) {
  draw_warp_by(data, random, usual, STOKER_FILTER_BICUBIC);
}

static size_t run_warp(const dsp_kernels *dsp, trial_data *data) {
  plane_set out = {data->out, data->out_stride, data->count, data->index, data->image.count};
  dsp->warp(&out, &data->image, &data->warp);
  return 0;
}

const trial warp_trials[] = {
    {"warp, nearest", draw_nearest, run_warp},
    {"warp, bilinear", draw_bilinear, run_warp},
    {"warp, bicubic", draw_bicubic, run_warp},
    {0},
};
