/* The kernels that write batches, and so get no slack. */
#include "dsp/floats.h"
#include "trials.h"

static void draw_interleave(trial_data *data, random_stream *random, bool usual) {
  data->planes = usual ? 3 : between(random, 2, MAX_CHANNELS);
  draw_rows(data, random, data->planes, usual ? USUAL_OUTPUT : draw_width(random, false));
  expect(data, 1, data->planes * data->count, 0);
}

static size_t run_interleave(const dsp_kernels *dsp, trial_data *data) {
  dsp->interleave(data->out, data->in, data->in_stride, data->count, data->planes);
  return 0;
}

static void draw_convert(trial_data *data, random_stream *random, bool usual) {
  normalization steps[2];
  for (int i = 0; i < 2 * MAX_CHANNELS; i++) {
    steps[i / MAX_CHANNELS].mean[i % MAX_CHANNELS] = (float)random_unit(random);
    /* From so small that float16 overflows, to so large that it underflows. */
    steps[i / MAX_CHANNELS].std[i % MAX_CHANNELS] =
        __builtin_ldexpf(1 + (float)random_unit(random), usual ? -3 : between(random, -20, 24));
  }
  stoker_dtype dtype =
      usual ? STOKER_DTYPE_FLOAT16 : between(random, STOKER_DTYPE_FLOAT32, STOKER_DTYPE_BFLOAT16);
  value_map_build(&data->map, dtype, usual || between(random, 0, 3), steps,
                  usual ? 1 : between(random, 0, 2));
  data->planes = usual ? 3 : between(random, 1, MAX_CHANNELS);
  data->index = usual ? 0 : between(random, 0, MAX_CHANNELS - data->planes);
  data->count = (usual ? USUAL_OUTPUT : draw_width(random, false)) * data->planes;
  draw_bytes(data, random, data->count);
  expect(data, 1, data->count * dtype_size(dtype), 0);
}

static size_t run_convert(const dsp_kernels *dsp, trial_data *data) {
  dsp->convert(data->out, data->in, data->count, &data->map, data->index, data->planes);
  return 0;
}

static void draw_mix(trial_data *data, random_stream *random, bool usual) {
  stoker_dtype dtype = data->map.dtype =
      usual ? STOKER_DTYPE_FLOAT16 : between(random, STOKER_DTYPE_UINT8, STOKER_DTYPE_BFLOAT16);
  size_t size = dtype_size(dtype);
  data->count = draw_width(random, usual);
  data->factor = (float)random_unit(random);
  take_input(data, 2 * data->count * size);
  int scale = usual || dtype == STOKER_DTYPE_UINT8 ? 0 : between(random, -30, 7);
  for (int32_t i = 0; i < 2 * data->count; i++) {
    uint32_t bits =
        to_dtype(__builtin_ldexpf((float)between(random, scale ? -255 : 0, 255), scale), dtype);
    memcpy(data->in + i * size, &bits, size);
  }
  expect(data, 1, data->count * size, 0);
}

static size_t run_mix(const dsp_kernels *dsp, trial_data *data) {
  dsp->mix(copy_input(data), data->in + data->out_size, data->count, data->factor, data->map.dtype);
  return 0;
}

const trial output_trials[] = {
    {"interleave", draw_interleave, run_interleave},
    {"convert", draw_convert, run_convert},
    {"mix", draw_mix, run_mix},
    {0},
};
