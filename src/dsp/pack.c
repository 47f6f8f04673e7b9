#include "dsp/pack.h"

static unsigned __int128 pack_bits(const int16_t values[TILE_BLOCKS], int width) {
  unsigned __int128 packed = 0;
  for (int block = TILE_BLOCKS - 1; block >= 0; block--)
    packed = packed << width | (values[block] & ((1 << width) - 1));
  return packed;
}

static size_t pack_tile(uint8_t *tile, const int16_t *const blocks[TILE_BLOCKS]) {
  int16_t values[TILE_COEFFICIENTS][TILE_BLOCKS];
  int last = 0;
  for (int k = 0; k < TILE_COEFFICIENTS; k++)
    for (int block = 0; block < TILE_BLOCKS; block++) {
      values[k][block] = blocks[block][tile_zigzag[k]];
      last = values[k][block] ? k : last;
    }

  uint8_t *to = begin_tile(tile, last, take_dc_base(values[0]));
  for (int k = 0; k <= last; k++) {
    value_summary summary = summarise(values[k]);
    if (!summary.nonzero)
      continue;
    bool is_pattern = tile_is_pattern(summary.nonzero, summary.sum);
    int width = is_pattern ? TILE_PATTERN_WIDTH : width_for(summary.bits);
    to = put_coefficient(tile, to, k, is_pattern, width, pack_bits(values[k], width));
  }
  return to - tile;
}

void pack_kernels_c(dsp_kernels *kernels) {
  kernels->pack_tile = pack_tile;
}
