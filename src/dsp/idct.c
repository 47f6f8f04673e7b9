#include "dsp/idct.h"
#include "dsp/reduce_loops.h"

/* One pass for all eight blocks. Unsigned, so that sums may wrap. */
static void transform(int32_t out[8][TILE_BLOCKS], const int16_t *const in[8], uint32_t bias,
                      int shift) {
  for (int i = 0; i < 4; i++)
    for (int lane = 0; lane < TILE_BLOCKS; lane++) {
      uint32_t even = bias, odd = 0;
      for (int k = 0; k < 8; k += 2) {
        even += (uint32_t)(idct_matrix[i][k] * in[k][lane]);
        odd += (uint32_t)(idct_matrix[i][k + 1] * in[k + 1][lane]);
      }
      out[i][lane] = (int32_t)(even + odd) >> shift;
      out[7 - i][lane] = (int32_t)(even - odd) >> shift;
    }
}

static void idct_tile(uint8_t *out, size_t stride, const tile_values *values, int pairs) {
  (void)pairs;
  int16_t middle[8][8][TILE_BLOCKS];
  int32_t sums[8][TILE_BLOCKS];
  const int16_t *in[8];
  for (int x = 0; x < 8; x++) {
    for (int y = 0; y < 8; y++)
      in[y] = values->at[tile_zigzag_place[y][x]];
    transform(sums, in, IDCT_COLUMN_BIAS, IDCT_COLUMN_SHIFT);
    for (int y = 0; y < 8; y++)
      for (int lane = 0; lane < TILE_BLOCKS; lane++)
        middle[y][x][lane] = (int16_t)sums[y][lane];
  }
  for (int y = 0; y < 8; y++) {
    for (int x = 0; x < 8; x++)
      in[x] = middle[y][x];
    transform(sums, in, IDCT_ROW_BIAS, IDCT_ROW_SHIFT);
    for (int block = 0; block < TILE_BLOCKS; block++) {
      uint8_t *row = out + (block / 4 * 8 + y) * stride + block % 4 * 8;
      for (int x = 0; x < 8; x++)
        row[x] = clamp(sums[x][tile_lane(block)], 0, 255);
    }
  }
}

void idct_kernels_c(dsp_kernels *kernels) {
  kernels->idct_tile = idct_tile;
  kernels->reduce_tile = reduce_tile;
}
