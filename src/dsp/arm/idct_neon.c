/* A vector holds one input of each of the eight blocks, so nothing is transposed until the samples
 * are bytes. */
#include "dsp/arm/neon.h"
#include "dsp/idct.h"

/* One sum for each block. */
typedef struct {
  int32x4_t low, high;
} sums;

/* The shares of the even and of the odd inputs in outputs 0 to 3. */
typedef struct {
  sums even[4], odd[4];
} shares;

/* These two go through unsigned values, so that sums may wrap. */
ALWAYS_INLINE sums plus(sums a, sums b) {
  return (sums){(int32x4_t)((uint32x4_t)a.low + (uint32x4_t)b.low),
                (int32x4_t)((uint32x4_t)a.high + (uint32x4_t)b.high)};
}
ALWAYS_INLINE sums minus(sums a, sums b) {
  return (sums){(int32x4_t)((uint32x4_t)a.low - (uint32x4_t)b.low),
                (int32x4_t)((uint32x4_t)a.high - (uint32x4_t)b.high)};
}

/* Adds input `k` times its factor in a row of the matrix. A macro, as a lane must be a constant. */
#define ADD_SHARE(sum, in, row, k)                                                                 \
  (sums) {                                                                                         \
    vmlal_laneq_s16((sum).low, vget_low_s16((in)[k]), row, k),                                     \
        vmlal_high_laneq_s16((sum).high, (in)[k], row, k)                                          \
  }

/* Inputs from `count` on are zero. */
ALWAYS_INLINE shares transform(const int16x8_t in[8], int count, int32_t bias) {
  const sums zero = {vdupq_n_s32(0), vdupq_n_s32(0)},
             start = {vdupq_n_s32(bias), vdupq_n_s32(bias)};
  shares made;
  UNROLL for (int i = 0; i < 4; i++) {
    int16x8_t row = vld1q_s16(idct_matrix[i]);
    sums odd = ADD_SHARE(zero, in, row, 1);
    odd = ADD_SHARE(odd, in, row, 3);
    sums same = ADD_SHARE(start, in, row, 0), opposite = ADD_SHARE(zero, in, row, 2);
    if (count > 4) {
      odd = ADD_SHARE(odd, in, row, 5);
      odd = ADD_SHARE(odd, in, row, 7);
      same = ADD_SHARE(same, in, row, 4);
      opposite = ADD_SHARE(opposite, in, row, 6);
    }
    made.odd[i] = odd;
    /* Outputs i and 3 - i agree in inputs 0 and 4, and are opposite in 2 and 6. */
    if (i < 2) {
      made.even[i] = plus(same, opposite);
      made.even[3 - i] = minus(same, opposite);
    }
  }
  return made;
}

ALWAYS_INLINE sums output(const shares *of, int i) {
  return i < 4 ? plus(of->even[i], of->odd[i]) : minus(of->even[7 - i], of->odd[7 - i]);
}

ALWAYS_INLINE int16x8_t to_middle(sums sum) {
  return vshrn_high_n_s32(vshrn_n_s32(sum.low, IDCT_COLUMN_SHIFT), sum.high, IDCT_COLUMN_SHIFT);
}

ALWAYS_INLINE int16x8_t top_words(sums sum) {
  return vuzp2q_s16(vreinterpretq_s16_s32(sum.low), vreinterpretq_s16_s32(sum.high));
}

ALWAYS_INLINE uint8x16_t to_samples(sums first, sums second) {
  return vqshrun_high_n_s16(vqshrun_n_s16(top_words(first), IDCT_ROW_SHIFT - 16), top_words(second),
                            IDCT_ROW_SHIFT - 16);
}

/* Writes one row of each block. */
ALWAYS_INLINE void store_rows(uint8_t *out, size_t stride, const shares *row) {
  uint8x16_t v[4];
  UNROLL for (int i = 0; i < 4; i++) v[i] = to_samples(output(row, 2 * i), output(row, 2 * i + 1));
  /* Weaving the two halves of 64 bytes three times transposes them. */
  UNROLL for (int round = 0; round < 3; round++) {
    uint8x16_t woven[4] = {vzip1q_u8(v[0], v[2]), vzip2q_u8(v[0], v[2]), vzip1q_u8(v[1], v[3]),
                           vzip2q_u8(v[1], v[3])};
    UNROLL for (int i = 0; i < 4; i++) v[i] = woven[i];
  }
  UNROLL for (int block = 0; block < TILE_BLOCKS; block += 2) {
    vst1q_u8(out + block / 4 * 8 * stride + block % 4 * 8, v[tile_lane(block) / 2]);
  }
}

/* Only the top left `side` x `side` coefficients may be nonzero. */
ALWAYS_INLINE void transform_tile(uint8_t *out, size_t stride, const tile_values *values,
                                  int side) {
  int16x8_t middle[8][8];
  for (int x = 0; x < side; x++) {
    int16x8_t in[8];
    UNROLL for (int y = 0; y < side; y++) in[y] = vld1q_s16(values->at[tile_zigzag_place[y][x]]);
    shares column = transform(in, side, IDCT_COLUMN_BIAS);
    UNROLL for (int y = 0; y < 8; y++) middle[y][x] = to_middle(output(&column, y));
  }
  for (int y = 0; y < 8; y++, out += stride) {
    shares row = transform(middle[y], side, IDCT_ROW_BIAS);
    store_rows(out, stride, &row);
  }
}

static void idct_tile(uint8_t *out, size_t stride, const tile_values *values, int pairs) {
  if (pairs <= IDCT_CORNER_PAIRS)
    transform_tile(out, stride, values, 4);
  else
    transform_tile(out, stride, values, 8);
}

void idct_kernels_neon(dsp_kernels *kernels) {
  kernels->idct_tile = idct_tile;
}
