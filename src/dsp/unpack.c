#include "dsp/kernels.h"

static size_t unpack_tile(tile_values *values, const uint8_t *tile, const tile_values *scale) {
  int pairs = tile_pairs(tile);
  const uint8_t *codes = tile + TILE_HEAD_SIZE, *from = codes + pairs;
  memset(values, 0, sizeof *values);
  for (int k = 0; k < 2 * pairs; k++) {
    int code = codes[k / 2] >> 4 * (k % 2) & 15;
    if (code == 0)
      continue;
    int32_t taken[TILE_BLOCKS];
    tile_take_values(taken, code, from);
    from += tile_code_size(code);
    for (int lane = 0; lane < TILE_BLOCKS; lane++)
      values->at[k][lane] = (int16_t)(taken[tile_lane(lane)] * scale->at[k][lane]);
  }
  for (int lane = 0; lane < TILE_BLOCKS; lane++)
    values->at[0][lane] = (int16_t)(values->at[0][lane] + tile_dc_base(tile) * scale->at[0][lane]);
  return from - tile;
}

void unpack_kernels_c(dsp_kernels *kernels) {
  kernels->unpack_tile = unpack_tile;
}
