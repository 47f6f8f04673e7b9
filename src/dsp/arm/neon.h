/* What several NEON kernels do. They use nothing beyond ARMv8-A, which every AArch64 has. */
#ifndef STOKER_DSP_ARM_NEON_H
#define STOKER_DSP_ARM_NEON_H

#include <arm_neon.h>

#include "dsp/kernels.h"

/* The first (0) or last (1) eight of 16 bytes. */
ALWAYS_INLINE uint8x8_t half_of(uint8x16_t bytes, int half) {
  return half ? vget_high_u8(bytes) : vget_low_u8(bytes);
}

ALWAYS_INLINE int16x8_t widen(uint8x8_t bytes) {
  return vreinterpretq_s16_u16(vmovl_u8(bytes));
}

/* These two saturate. */
ALWAYS_INLINE uint8x16_t words_to_bytes(int16x8_t low, int16x8_t high) {
  return vqmovun_high_s16(vqmovun_s16(low), high);
}
ALWAYS_INLINE uint8x8_t ints_to_bytes(int32x4_t low, int32x4_t high) {
  return vqmovn_u16(vqmovun_high_s32(vqmovun_s32(low), high));
}

#endif
