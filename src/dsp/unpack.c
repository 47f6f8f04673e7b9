#include "dsp/kernels.h"

static size_t unpack_tile(tile_values *values, const uint8_t *tile, const tile_values *scale) {
  int pairs = tile_pairs(tile);
  const uint8_t *codes = tile + TILE_HEAD_SIZE, *from = codes + pairs;
  memset(values, 0, sizeof *values);
  for (int k = 0; k < 2 * pairs; k++) {
    int code = codes[k / 2] >> 4 * (k % 2) & 15;
    if (code == 0)
      continue;
    int width = tile_code_size(code);
    uint8_t packed[TILE_WIDEST + 4] = {0};
    if (code <= TILE_PATTERN_CODES) {
      store_u32(packed, tile_patterns[256 * (code - 1) + *from]);
      width = TILE_PATTERN_WIDTH;
    } else {
      memcpy(packed, from, sizeof packed);
    }
    from += tile_code_size(code);
    for (int block = 0; block < TILE_BLOCKS; block++) {
      int bit = block * width, lane = tile_lane(block);
      int32_t value = (int32_t)(load_u32(packed + bit / 8) << (32 - width - bit % 8));
      values->at[k][lane] = (int16_t)((value >> (32 - width)) * scale->at[k][lane]);
    }
  }
  for (int lane = 0; lane < TILE_BLOCKS; lane++)
    values->at[0][lane] = (int16_t)(values->at[0][lane] + tile_dc_base(tile) * scale->at[0][lane]);
  return from - tile;
}

void unpack_kernels_c(dsp_kernels *kernels) {
  kernels->unpack_tile = unpack_tile;
}
