/* Short names for what all the AVX-512 kernels do. They may use VBMI, VBMI2, VNNI and GFNI. */
#ifndef STOKER_DSP_X86_AVX512_H
#define STOKER_DSP_X86_AVX512_H

#include "dsp/x86/avx2.h"

enum { WIDE = 64 }; /* the bytes in a vector */

/* A byte for each of a vector's, such as a permutation. */
typedef struct {
  _Alignas(WIDE) uint8_t at[WIDE];
} byte_table;

ALWAYS_INLINE __m512i load_wide(const void *from) {
  return _mm512_loadu_si512(from);
}
ALWAYS_INLINE void store_wide(void *to, __m512i value) {
  _mm512_storeu_si512(to, value);
}

ALWAYS_INLINE __m512i in_all_quarters(__m128i quarter) {
  return _mm512_broadcast_i32x4(quarter);
}

ALWAYS_INLINE __m512i permute_bytes(__m512i bytes, const byte_table *order) {
  return _mm512_permutexvar_epi8(load_wide(order), bytes);
}

/* Joins 8 bytes from each of eight places. */
ALWAYS_INLINE __m512i load_eighths(const uint8_t *const from[8]) {
  __m128i two[4];
  UNROLL for (int i = 0; i < 4; i++) {
    two[i] = _mm_castps_si128(
        _mm_loadh_pi(_mm_castsi128_ps(_mm_loadu_si64(from[2 * i])), (const void *)from[2 * i + 1]));
  }
  return _mm512_inserti64x4(_mm512_castsi256_si512(_mm256_set_m128i(two[1], two[0])),
                            _mm256_set_m128i(two[3], two[2]), 1);
}

/* The mask of a vector's first `count` bytes, which is from 0 to 255. */
ALWAYS_INLINE __mmask64 first_bytes(size_t count) {
  return _bzhi_u64(UINT64_MAX, (unsigned)count);
}

/* The mask of byte `place` in each 32-bit value. */
ALWAYS_INLINE __mmask64 every_fourth(int place) {
  return UINT64_C(0x1111111111111111) << place;
}

/* The kernels of the level below, for what these don't take on. */
static inline const dsp_kernels *narrower(void) {
  return dsp_at(CPU_AVX2);
}

#endif
