#include "dsp/arm/neon.h"
#include "dsp/unpack.h"

static struct {
  _Alignas(64) code_recipe recipe;
  int16x8_t lower; /* the shift that brings each value down again, with its sign */
} codes[16];

ALWAYS_INLINE int16x8_t take_coefficient(const uint8_t **from, size_t code) {
  const code_recipe *recipe = &codes[code].recipe;
  uint32x4_t both =
      vld1q_lane_u32(recipe->patterns + **from, vreinterpretq_u32_u8(vld1q_u8(*from)), 3);
  uint8x16_t windows = vqtbl1q_u8(vreinterpretq_u8_u32(both), vld1q_u8(recipe->windows));
  *from += recipe->size;
  return vshlq_s16(vshlq_s16(vreinterpretq_s16_u8(windows), vld1q_s16(recipe->raise)),
                   codes[code].lower);
}

static size_t unpack_tile(tile_values *values, const uint8_t *tile, const tile_values *scale) {
  const int16x8_t zero = vdupq_n_s16(0);
  _Pragma("GCC unroll 64") for (int k = 2; k < TILE_COEFFICIENTS; k++)
      vst1q_s16(values->at[k], zero);

  size_t pairs = tile_pairs(tile);
  const uint8_t *from = tile + TILE_HEAD_SIZE + pairs;
  int16x8_t base = vdupq_n_s16((int16_t)tile_dc_base(tile));
  for (size_t pair = 0; pair < pairs; pair++) {
    size_t two_codes = tile[TILE_HEAD_SIZE + pair], k = 2 * pair;
    int16x8_t first = take_coefficient(&from, two_codes & 15) + base;
    int16x8_t second = take_coefficient(&from, two_codes >> 4);
    vst1q_s16(values->at[k], vmulq_s16(first, vld1q_s16(scale->at[k])));
    vst1q_s16(values->at[k + 1], vmulq_s16(second, vld1q_s16(scale->at[k + 1])));
    base = zero;
  }
  return from - tile;
}

void unpack_kernels_neon(dsp_kernels *kernels) {
  for (int code = 0; code < 16; code++) {
    codes[code].recipe = recipe_for(code);
    codes[code].lower = vdupq_n_s16((int16_t)(codes[code].recipe.width - 16));
  }
  kernels->unpack_tile = unpack_tile;
}
