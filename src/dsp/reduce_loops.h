/* libjpeg-turbo's reduced IDCTs, which make 4x4 or 2x2 samples of a block. Each instruction set
 * compiles these same loops, which run over the eight blocks so that they vectorise. What wraps and
 * saturates is as in the whole IDCT. */
#ifndef STOKER_DSP_REDUCE_LOOPS_H
#define STOKER_DSP_REDUCE_LOOPS_H

#include "dsp/idct.h"
#include "dsp/kernels.h"

/* The first half of the outputs, for 4 and for 2. The others have the odd inputs negated. */
/* clang-format off */
static const int32_t reduced_matrices[2][2][8] = {
    {{16384, 20995,  15137,   7373, 0, -4926, -6270, -4176},
     {16384,  8697, -15137, -17799, 0, 11893,  6270, -1730}},
    {{32768, 29692,      0, -10426, 0,  6967,     0, -5906}}};
/* clang-format on */

typedef uint32_t block_sums __attribute__((vector_size(TILE_BLOCKS * sizeof(uint32_t))));
typedef int32_t block_values __attribute__((vector_size(TILE_BLOCKS * sizeof(int32_t))));

ALWAYS_INLINE void reduce_line(block_values *out, const block_values in[8], int reduction,
                               uint32_t bias, int shift) {
  int size = 8 >> reduction;
  UNROLL for (int i = 0; i < size / 2; i++) {
    const int32_t *factors = reduced_matrices[reduction - 1][i];
    block_sums even = {0}, odd = {0};
    UNROLL for (int k = 0; k < 8; k += 2) {
      even += (block_sums)in[k] * (uint32_t)factors[k];
      odd += (block_sums)in[k + 1] * (uint32_t)factors[k + 1];
    }
    even += bias << reduction;
    out[i] = (block_values)(even + odd) >> (shift + reduction);
    out[size - 1 - i] = (block_values)(even - odd) >> (shift + reduction);
  }
}

ALWAYS_INLINE void reduce_by(uint8_t *out, size_t stride, const tile_values *values,
                             int reduction) {
  int size = 8 >> reduction;
  block_values middle[4][8], in[8], made[4];
  UNROLL for (int x = 0; x < 8; x++) {
    UNROLL for (int y = 0; y < 8; y++) {
      int32_t wide[TILE_BLOCKS];
      for (int lane = 0; lane < TILE_BLOCKS; lane++)
        wide[lane] = values->at[tile_zigzag_place[y][x]][lane];
      memcpy(&in[y], wide, sizeof wide);
    }
    reduce_line(made, in, reduction, IDCT_COLUMN_BIAS, IDCT_COLUMN_SHIFT);
    UNROLL for (int y = 0; y < size; y++) middle[y][x] =
        (block_values)((block_sums)made[y] << 16) >> 16;
  }
  UNROLL for (int y = 0; y < size; y++) {
    reduce_line(made, middle[y], reduction, IDCT_ROW_BIAS, IDCT_ROW_SHIFT);
    block_sums rows = {0};
    UNROLL for (int x = 0; x < size; x++) {
      rows |= (block_sums)(((made[x] & (made[x] > 0)) | (made[x] > 255)) & 255) << 8 * x;
    }
    UNROLL for (int block = 0; block < TILE_BLOCKS; block++) {
      uint32_t row = rows[tile_lane(block)];
      memcpy(out + (block / 4 * size + y) * stride + block % 4 * size, &row, size);
    }
  }
}

static void reduce_tile(uint8_t *out, size_t stride, const tile_values *values, int reduction) {
  if (reduction == 1)
    reduce_by(out, stride, values, 1);
  else
    reduce_by(out, stride, values, 2);
}

#endif
