/* Decodes a run of tiles by a table's kernels for one. */
#include "dsp/kernels.h"

static void scale_tiles(tile_scale *scale, const uint16_t steps[TILE_COEFFICIENTS]) {
  for (int k = 0; k < TILE_COEFFICIENTS; k++)
    for (int lane = 0; lane < TILE_BLOCKS; lane++)
      scale->lanes.at[k][lane] = (int16_t)steps[k];
}

/* A block's mean needs only its first coefficient. Gives the tile's length. */
static size_t write_means(uint8_t *out, size_t stride, const uint8_t *tile, int16_t step) {
  int32_t values[TILE_BLOCKS];
  const uint8_t *codes = tile + TILE_HEAD_SIZE;
  tile_take_values(values, codes[0] & 15, codes + tile_pairs(tile));
  for (int block = 0; block < TILE_BLOCKS; block++) {
    int16_t sum = (int16_t)((values[block] + tile_dc_base(tile)) * step);
    out[block / 4 * stride + block % 4] = clamp(128 + ((sum + 4) >> 3), 0, 255);
  }
  return tile_size(tile);
}

static size_t decode_tile(const dsp_kernels *dsp, const tile_run *run, const uint8_t *tile,
                          uint8_t *out) {
  if (run->reduction == MOST_REDUCTION)
    return write_means(out, run->stride, tile, run->scale->lanes.at[0][0]);
  tile_values values;
  size_t size = dsp->unpack_tile(&values, tile, &run->scale->lanes);
  if (run->reduction)
    dsp->reduce_tile(out, run->stride, &values, run->reduction);
  else
    dsp->idct_tile(out, run->stride, &values, tile_pairs(tile));
  return size;
}

static bool decode_tiles(const dsp_kernels *dsp, const tile_run *run, tile_cursor *cursor) {
  uint8_t *out = run->out;
  for (int32_t i = 0; i < run->count; i++, out += TILE_WIDTH >> run->reduction) {
    const uint8_t *tile = tile_cursor_seek(cursor, run->first + i);
    if (!tile || !tile_cursor_pass(cursor, decode_tile(dsp, run, tile, out)))
      return false;
  }
  return true;
}

void tiles_kernels_c(dsp_kernels *kernels) {
  kernels->scale_tiles = scale_tiles;
  kernels->decode_tiles = decode_tiles;
}
