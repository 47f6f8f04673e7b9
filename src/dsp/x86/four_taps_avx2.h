/* Weighs up to four taps exactly, within 16 bits, which does twice the pixels that 32 bits do. Each
 * weight is 128 times a coarse byte, plus a fine one. No weight may be negative. */
#ifndef STOKER_DSP_X86_FOUR_TAPS_AVX2_H
#define STOKER_DSP_X86_FOUR_TAPS_AVX2_H

#include "dsp/x86/avx2.h"

enum { FINE_BITS = 7, FINE_ONE = 1 << FINE_BITS };

/* The bytes of two taps. The coarse are negated, since only -128 fits. */
typedef struct {
  uint16_t coarse, fine;
} split_pair;

/* The pairs' coarse sums are rounded to add up to exactly one, and a pair's fine bytes differ by at
 * most FINE_ONE. So the positive fine bytes add up to at most FINE_ONE, and so do the negative. */
ALWAYS_INLINE split_pair split_weights(uint32_t weights, bool is_second) {
  uint32_t low = weights & 0xFFFF, high = weights >> 16;
  uint32_t both = (low + high + FINE_ONE / 2 - is_second) >> FINE_BITS;
  uint32_t coarse_low = (low - high + (both + 1) * FINE_ONE) >> (FINE_BITS + 1);
  uint32_t coarse_high = both - coarse_low;
  return (split_pair){(-coarse_low & 0xFF) | -coarse_high << 8,
                      ((low - coarse_low * FINE_ONE) & 0xFF) | (high - coarse_high * FINE_ONE)
                                                                   << 8};
}

typedef struct {
  __m256i coarse[2], fine[2];
} four_weights;

/* Each 16-bit value of `first` has an output's first two taps, and of `second` the others. */
ALWAYS_INLINE __m256i weigh_four(__m256i first, __m256i second, const four_weights *weights) {
  __m256i coarse = _mm256_add_epi16(_mm256_maddubs_epi16(first, weights->coarse[0]),
                                    _mm256_maddubs_epi16(second, weights->coarse[1]));
  __m256i fine = _mm256_add_epi16(_mm256_maddubs_epi16(first, weights->fine[0]),
                                  _mm256_maddubs_epi16(second, weights->fine[1]));
  return _mm256_mulhrs_epi16(_mm256_sub_epi16(_mm256_srai_epi16(fine, FINE_BITS), coarse),
                             _mm256_set1_epi16(1 << (15 - WEIGHT_BITS + FINE_BITS)));
}

#endif
