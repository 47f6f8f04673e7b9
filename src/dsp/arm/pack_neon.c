#include "dsp/arm/neon.h"
#include "dsp/pack.h"

ALWAYS_INLINE void transpose(int16x8_t v[8]) {
  UNROLL for (int round = 0; round < 3; round++) {
    int16x8_t woven[8];
    UNROLL for (int i = 0; i < 4; i++) {
      woven[2 * i] = vzip1q_s16(v[i], v[i + 4]);
      woven[2 * i + 1] = vzip2q_s16(v[i], v[i + 4]);
    }
    UNROLL for (int i = 0; i < 8; i++) v[i] = woven[i];
  }
}

/* Takes row `y` of all the blocks. */
ALWAYS_INLINE void gather_row(gathered_tile *tile, const int16_t *const blocks[TILE_BLOCKS],
                              int y) {
  const int16x8_t zero = vdupq_n_s16(0);
  int16x8_t v[TILE_BLOCKS], nonzero = zero, sum = zero, bits = zero;
  UNROLL for (int block = 0; block < TILE_BLOCKS; block++) {
    v[block] = vld1q_s16(blocks[block] + 8 * y);
    nonzero -= vreinterpretq_s16_u16(vtstq_s16(v[block], v[block]));
    sum = vabaq_s16(sum, v[block], zero);
    bits |= v[block] ^ vshrq_n_s16(v[block], 15);
  }
  vst1q_s16(tile->nonzero + 8 * y, nonzero);
  vst1q_s16(tile->sum + 8 * y, sum);
  vst1q_s16(tile->bits + 8 * y, bits);
  transpose(v);
  UNROLL for (int x = 0; x < 8; x++) vst1q_s16(tile->values[tile_zigzag_place[y][x]], v[x]);
}

/* Joins neighbours three times over: 8 values, then 4, 2 and 1. A shift brings the second of two
 * down to the end of the first, whose bits a mask then keeps. */
static inline unsigned __int128 pack_bits(const int16_t values[TILE_BLOCKS], int width) {
  uint32x4_t twos =
      vreinterpretq_u32_s16(vld1q_s16(values) & vdupq_n_s16((int16_t)((1 << width) - 1)));
  twos = vbslq_u32(vdupq_n_u32((1 << width) - 1), twos, vshlq_u32(twos, vdupq_n_s32(width - 16)));
  uint64x2_t fours = vreinterpretq_u64_u32(twos);
  fours = vbslq_u64(vdupq_n_u64((1 << 2 * width) - 1), fours,
                    vshlq_u64(fours, vdupq_n_s64(2 * width - 32)));
  return join_fours(vgetq_lane_u64(fours, 0), vgetq_lane_u64(fours, 1), width);
}

static size_t pack_tile(uint8_t *tile, const int16_t *const blocks[TILE_BLOCKS]) {
  gathered_tile gathered;
  UNROLL for (int y = 0; y < 8; y++) gather_row(&gathered, blocks, y);
  return write_gathered(tile, &gathered, pack_bits);
}

void pack_kernels_neon(dsp_kernels *kernels) {
  kernels->pack_tile = pack_tile;
}
