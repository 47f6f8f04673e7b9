#include "trials.h"

#include <stdlib.h>

#include "dsp/floats.h"
#include "support/images.h"

enum { USUAL_WIDTH = 320, USUAL_OUTPUT = 224 };

static int32_t between(random_stream *random, int32_t low, int32_t high) {
  return low + (int32_t)random_below(random, high - low + 1);
}

/* Half the time only 0 and 255, which find overflows. */
static void draw_bytes(trial_data *data, random_stream *random, size_t size) {
  bool extreme = between(random, 0, 1);
  data->in = test_allocate(size);
  for (size_t i = 0; i < size; i++)
    data->in[i] = extreme ? 255 * between(random, 0, 1) : between(random, 0, 255);
}

static void expect(trial_data *data, int rows, size_t size, size_t slack) {
  data->out_rows = rows;
  data->out_size = size;
  data->out_stride = size + slack;
  data->out = test_allocate(rows * data->out_stride);
}

void trial_data_free(trial_data *data) {
  free(data->in);
  free(data->out);
  filter_free(&data->filter);
}

/* ---- Tiles ---- */

/* Eight blocks in row-major order, whose sizes fall off with frequency. */
static void draw_blocks(int16_t *blocks, random_stream *random, bool usual) {
  int last = usual ? 40 : between(random, 0, 63), top_bits = usual ? 7 : between(random, 0, 14);
  for (int k = 0; k <= last; k++) {
    int32_t most = 1 << clamp(top_bits - k / 4, 0, 10), rarity = k < 16 ? 0 : between(random, 0, 6);
    for (int block = 0; block < TILE_BLOCKS; block++)
      if (!between(random, 0, rarity))
        blocks[64 * block + tile_zigzag[k]] =
            (int16_t)clamp(between(random, -most, most), -1024, 1023);
  }
}

static size_t pack_blocks(const dsp_kernels *dsp, uint8_t *tile, const int16_t *blocks) {
  const int16_t *each[TILE_BLOCKS];
  for (int block = 0; block < TILE_BLOCKS; block++)
    each[block] = blocks + 64 * block;
  return dsp->pack_tile(tile, each);
}

static void draw_pack(trial_data *data, random_stream *random, bool usual) {
  data->in = test_allocate(sizeof(tile_values));
  draw_blocks((int16_t *)data->in, random, usual);
  uint8_t tile[TILE_MAX_SIZE + TILE_SLACK];
  size_t size = pack_blocks(dsp_at(CPU_SCALAR), tile, (int16_t *)data->in);
  expect(data, 1, size, sizeof tile - size);
}

static size_t run_pack(const dsp_kernels *dsp, trial_data *data) {
  return pack_blocks(dsp, data->out, (int16_t *)data->in);
}

static void draw_unpack(trial_data *data, random_stream *random, bool usual) {
  uint8_t tile[TILE_MAX_SIZE + TILE_SLACK];
  for (size_t i = 0; i < sizeof tile; i++)
    tile[i] = random_next(random);
  if (usual || between(random, 0, 1)) {
    int16_t blocks[TILE_BLOCKS * 64] = {0};
    draw_blocks(blocks, random, usual);
    pack_blocks(dsp_at(CPU_SCALAR), tile, blocks);
  }
  size_t size = tile_size(tile) + TILE_SLACK;
  data->in = memcpy(test_allocate(size), tile, size);
  for (int k = 0; k < TILE_COEFFICIENTS; k++)
    for (int lane = 0; lane < TILE_BLOCKS; lane++)
      data->values.at[k][lane] = (int16_t)random_next(random);
  data->out_rows = 1;
  data->out_size = sizeof(tile_values);
  data->out = aligned_alloc(_Alignof(tile_values), sizeof(tile_values));
}

static size_t run_unpack(const dsp_kernels *dsp, trial_data *data) {
  return dsp->unpack_tile((tile_values *)data->out, data->in, &data->values);
}

static void draw_idct_of(trial_data *data, random_stream *random, int pairs) {
  int32_t most = (1 << between(random, 1, 15)) - 1;
  for (int k = 0; k < 2 * pairs; k++)
    for (int lane = 0; lane < TILE_BLOCKS; lane++)
      data->values.at[k][lane] = (int16_t)between(random, -most - 1, most);
  data->count = pairs;
  expect(data, TILE_HEIGHT, TILE_WIDTH, 0);
}

static void draw_idct(trial_data *data, random_stream *random, bool usual) {
  draw_idct_of(data, random, usual ? 20 : between(random, 1, 32));
}

static void draw_smooth_idct(trial_data *data, random_stream *random, bool usual) {
  draw_idct_of(data, random, usual ? 3 : between(random, 1, 6));
}

static size_t run_idct(const dsp_kernels *dsp, trial_data *data) {
  dsp->idct_tile(data->out, data->out_stride, &data->values, data->count);
  return 0;
}

/* ---- Rows ---- */

static void draw_rows(trial_data *data, random_stream *random, int rows, int32_t width) {
  data->count = width;
  data->in_stride = width + ROW_SLACK;
  draw_bytes(data, random, rows * data->in_stride);
}

static int32_t draw_width(random_stream *random, bool usual) {
  return usual ? USUAL_WIDTH : between(random, 1, 200);
}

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

static size_t run_mirror(const dsp_kernels *dsp, trial_data *data) {
  dsp->mirror(data->out, data->in, data->count);
  return 0;
}

/* ---- Warps ---- */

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

/* ---- Adjustments ---- */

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

/* For the kernels that work in place. Gives the first row. */
static uint8_t *copy_input(trial_data *data) {
  return memcpy(data->out, data->in, data->out_rows * data->out_stride);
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

/* ---- Output ---- */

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
  data->in = test_allocate(2 * data->count * size);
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

const trial trials[] = {
    {"pack_tile", draw_pack, run_pack},
    {"unpack_tile", draw_unpack, run_unpack},
    {"idct_tile", draw_idct, run_idct},
    {"idct_tile, smooth", draw_smooth_idct, run_idct},
    {"upsample_across", draw_upsample_across, run_upsample_across},
    {"upsample_down", draw_upsample_down, run_upsample_down},
    {"ycc_to_rgb", draw_colour, run_colour},
    {"resample_down", draw_down, run_down},
    {"resample_across", draw_across, run_across},
    {"mirror", draw_one_plane, run_mirror},
    {"warp, nearest", draw_nearest, run_warp},
    {"warp, bilinear", draw_bilinear, run_warp},
    {"warp, bicubic", draw_bicubic, run_warp},
    {"look_up", draw_one_plane, run_look_up},
    {"saturate", draw_three_planes, run_saturate},
    {"turn_hue", draw_three_planes, run_turn_hue},
    {"rgb_to_luma", draw_one_plane, run_luma},
    {"sharpen", draw_one_plane, run_sharpen},
    {"survey", draw_one_plane, run_survey},
    {"interleave", draw_interleave, run_interleave},
    {"convert", draw_convert, run_convert},
    {"mix", draw_mix, run_mix},
};
const size_t trial_count = COUNT_OF(trials);
