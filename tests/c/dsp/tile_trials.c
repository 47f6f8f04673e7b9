/* Packing, unpacking and transforming tiles. */
#include "trials.h"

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
  take_input(data, sizeof(tile_values));
  draw_blocks((int16_t *)data->in, random, usual);
  uint8_t tile[TILE_MAX_SIZE + TILE_SLACK];
  size_t size = pack_blocks(dsp_at(CPU_SCALAR), tile, (int16_t *)data->in);
  expect(data, 1, size, sizeof tile - size);
}

static size_t run_pack(const dsp_kernels *dsp, trial_data *data) {
  return pack_blocks(dsp, data->out, (int16_t *)data->in);
}

/* A packed tile, or any bytes. */
static size_t draw_tile(uint8_t *tile, random_stream *random, bool usual) {
  for (size_t i = 0; i < TILE_MAX_SIZE + TILE_SLACK; i++)
    tile[i] = random_next(random);
  if (usual || between(random, 0, 1)) {
    int16_t blocks[TILE_BLOCKS * 64] = {0};
    draw_blocks(blocks, random, usual);
    pack_blocks(dsp_at(CPU_SCALAR), tile, blocks);
  }
  return tile_size(tile);
}

static void draw_unpack(trial_data *data, random_stream *random, bool usual) {
  uint8_t tile[TILE_MAX_SIZE + TILE_SLACK];
  size_t size = draw_tile(tile, random, usual) + TILE_SLACK;
  memcpy(take_input(data, size), tile, size);
  for (int k = 0; k < TILE_COEFFICIENTS; k++)
    for (int lane = 0; lane < TILE_BLOCKS; lane++)
      data->values.at[k][lane] = (int16_t)random_next(random);
  expect(data, 1, sizeof(tile_values), 0);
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

static void draw_reduce(trial_data *data, random_stream *random, bool usual) {
  draw_idct(data, random, usual);
  data->index = usual ? 1 : between(random, 1, 2);
  data->out_rows >>= data->index;
  data->out_size >>= data->index;
}

static size_t run_reduce(const dsp_kernels *dsp, trial_data *data) {
  dsp->reduce_tile(data->out, data->out_stride, &data->values, data->index);
  return 0;
}

enum { BAND_GROUPS = 2, BAND_TILES = BAND_GROUPS * TILES_IN_GROUP };

static void draw_band(trial_data *data, random_stream *random, bool usual) {
  uint8_t band[BAND_GROUPS * sizeof(uint16_t) + BAND_TILES * TILE_MAX_SIZE + TILE_SLACK] = {0};
  size_t size = BAND_GROUPS * sizeof(uint16_t);
  for (int tile = 0; tile < BAND_TILES; tile++) {
    size_t length = draw_tile(band + size, random, usual);
    uint8_t *group = band + tile / TILES_IN_GROUP * sizeof(uint16_t);
    store_u16(group, load_u16(group) + length);
    size += length;
  }
  if (!usual && !between(random, 0, 7))
    band[between(random, 0, 7)] = random_next(random);
  data->in_stride = size;
  memcpy(take_input(data, size + TILE_MAX_SIZE + TILE_SLACK), band, size);
  int32_t most_step = usual ? 16 : between(random, 0, 3) ? UINT8_MAX : UINT16_MAX;
  for (int k = 0; k < TILE_COEFFICIENTS; k++)
    data->steps[k] = between(random, 0, most_step >> between(random, 0, 4));
  data->index = usual ? 0 : between(random, 0, BAND_TILES - 1);
  data->count = usual ? BAND_TILES : between(random, 1, BAND_TILES - data->index);
  expect(data, TILE_HEIGHT, data->count * TILE_WIDTH, 0);
}

static size_t run_band(const dsp_kernels *dsp, trial_data *data) {
  static tile_room room;
  if (!room.patterns[256])
    tile_room_init(&room);
  tile_scale scale;
  dsp->scale_tiles(&scale, data->steps);
  tile_cursor cursor = tile_cursor_start((byte_span){data->in, data->in_stride}, BAND_GROUPS);
  tile_run run = {data->index, data->count, 0, &scale, &room, data->out, data->out_stride};
  if (dsp->decode_tiles(dsp, &run, &cursor))
    return cursor.at;
  memset(data->out, 0, TILE_HEIGHT * data->out_stride); /* which then may hold anything */
  return 0;
}

const trial tile_trials[] = {
    {"pack_tile", draw_pack, run_pack},
    {"unpack_tile", draw_unpack, run_unpack},
    {"idct_tile", draw_idct, run_idct},
    {"idct_tile, smooth", draw_smooth_idct, run_idct},
    {"reduce_tile", draw_reduce, run_reduce},
    {"decode_tiles", draw_band, run_band},
    {0},
};
