/* Short names for what all the AVX2 kernels do. */
#ifndef STOKER_DSP_X86_AVX2_H
#define STOKER_DSP_X86_AVX2_H

#include <immintrin.h>

#include "dsp/kernels.h"

ALWAYS_INLINE __m256i load(const void *from) {
  return _mm256_loadu_si256(from);
}
ALWAYS_INLINE __m128i load_half(const void *from) {
  return _mm_loadu_si128(from);
}
ALWAYS_INLINE void store(void *to, __m256i value) {
  _mm256_storeu_si256(to, value);
}
ALWAYS_INLINE void store_half(void *to, __m128i value) {
  _mm_storeu_si128(to, value);
}

ALWAYS_INLINE __m256i load_halves(const void *low, const void *high) {
  return _mm256_inserti128_si256(_mm256_castsi128_si256(load_half(low)), load_half(high), 1);
}

ALWAYS_INLINE __m256i in_both_halves(__m128i half) {
  return _mm256_broadcastsi128_si256(half);
}
ALWAYS_INLINE __m128i low_half(__m256i value) {
  return _mm256_castsi256_si128(value);
}
ALWAYS_INLINE __m128i high_half(__m256i value) {
  return _mm256_extracti128_si256(value, 1);
}

/* Stores eight 32-bit values as bytes, saturated. */
ALWAYS_INLINE void store_bytes(void *to, __m256i values) {
  __m128i words = _mm_packs_epi32(low_half(values), high_half(values));
  _mm_storeu_si64(to, _mm_packus_epi16(words, words));
}

/* For each pair of 16-bit values (a, b): a * low + b * high, in 32 bits. */
ALWAYS_INLINE __m256i dot_pairs(__m256i pairs, int low, int high) {
  uint32_t factors = ((uint32_t)low & 0xFFFF) | (uint32_t)high << 16;
  return _mm256_madd_epi16(pairs, _mm256_set1_epi32((int32_t)factors));
}

/* For each pair of bytes (a, b): a * low + b * high, in 16 bits. */
ALWAYS_INLINE __m256i dot_bytes(__m256i pairs, int low, int high) {
  return _mm256_maddubs_epi16(pairs, _mm256_set1_epi16((int16_t)((low & 0xFF) + 256 * high)));
}

#endif
