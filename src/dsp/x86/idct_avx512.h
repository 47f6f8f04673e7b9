/* The two passes of the IDCT. A vector holds a pair of inputs for each of the eight blocks, in two
 * columns or two rows that take turns. */
#ifndef STOKER_DSP_X86_IDCT_AVX512_H
#define STOKER_DSP_X86_IDCT_AVX512_H

#include "dsp/idct.h"
#include "dsp/x86/avx512.h"

enum { IDCT_PAIRS = 4 };

/* In memory, since as constants they would crowd out the values, or be built again for each tile.
 * By corner, pair and output. */
static int32_t factors[2][IDCT_PAIRS][4];
static byte_table rows_of_blocks[2]; /* the upper four blocks, and the lower */

static inline void fill_idct_tables(void) {
  for (int corner = 0; corner < 2; corner++)
    for (int pair = 0; pair < IDCT_PAIRS; pair++)
      for (int i = 0; i < 4; i++)
        factors[corner][pair][i] =
            (int32_t)((uint16_t)idct_matrix[i][idct_partners[corner][pair][0]] |
                      (uint32_t)idct_matrix[i][idct_partners[corner][pair][1]] << 16);
  for (int half = 0; half < 2; half++)
    for (int i = 0; i < WIDE; i++) {
      int x = i % 8, source = 2 * (4 * half + i % TILE_WIDTH / 8) + i / TILE_WIDTH;
      rows_of_blocks[half].at[i] =
          x / 4 * WIDE + source / 4 * 16 + x % 4 / 2 * 8 + source % 4 * 2 + x % 2;
    }
}

ALWAYS_INLINE __m512i share(const __m512i *in, bool corner, int pair, int i) {
  return _mm512_madd_epi16(in[pair], _mm512_set1_epi32(factors[corner][pair][i]));
}

ALWAYS_INLINE __m512i add_share(__m512i sum, const __m512i *in, bool corner, int pair, int i) {
  return _mm512_dpwssd_epi32(sum, in[pair], _mm512_set1_epi32(factors[corner][pair][i]));
}

ALWAYS_INLINE void transform(__m512i out[8], const __m512i *in, bool corner, int32_t rounding) {
  const __m512i bias = _mm512_set1_epi32(rounding);
  __m512i even[4], odd[4];
  UNROLL for (int i = 0; i < 2; i++) {
    __m512i low = add_share(bias, in, corner, 0, i);
    if (corner) {
      even[i] = low;
      even[3 - i] = add_share(bias, in, corner, 0, 3 - i);
    } else {
      __m512i high = share(in, corner, 1, i);
      even[i] = _mm512_add_epi32(low, high);
      even[3 - i] = _mm512_sub_epi32(low, high);
    }
  }
  UNROLL for (int i = 0; i < 4; i++) {
    odd[i] =
        corner ? share(in, corner, 1, i) : add_share(share(in, corner, 2, i), in, corner, 3, i);
  }
  UNROLL for (int i = 0; i < 4; i++) {
    out[i] = _mm512_add_epi32(even[i], odd[i]);
    out[7 - i] = _mm512_sub_epi32(even[i], odd[i]);
  }
}

/* Transforms two columns, which then are input `pair` of each two rows. */
ALWAYS_INLINE void transform_columns(__m512i rows[4][IDCT_PAIRS], int pair, const __m512i *in,
                                     bool corner) {
  /* Where the four bytes of the two columns' results start, in their 64 bits. */
  const __m512i starts = _mm512_set1_epi32(0x01010101 * IDCT_COLUMN_SHIFT + 0x28200800);
  __m512i sums[8];
  transform(sums, in, corner, IDCT_COLUMN_BIAS);
  UNROLL for (int y = 0; y < 8; y += 2) {
    rows[y / 2][pair] = _mm512_mask_multishift_epi64_epi8(
        _mm512_multishift_epi64_epi8(starts, sums[y]), 0xF0F0F0F0F0F0F0F0, starts, sums[y + 1]);
  }
}

/* The samples of two sums, side by side as 16-bit values. */
ALWAYS_INLINE __m512i to_samples(__m512i first, __m512i second) {
  const __m512i high_words = in_all_quarters(_mm_setr_epi32(0x0302, 0x0706, 0x0B0A, 0x0F0E));
  __m512i both = _mm512_mask_shuffle_epi8(second, 0x3333333333333333, first, high_words);
  return _mm512_srai_epi16(both, IDCT_ROW_SHIFT - 16);
}

/* Writes two rows of each block. */
ALWAYS_INLINE void transform_rows(uint8_t *out, size_t stride, const __m512i *in, bool corner) {
  __m512i sums[8], sides[2];
  transform(sums, in, corner, IDCT_ROW_BIAS);
  UNROLL for (int x = 0; x < 8; x += 4) {
    sides[x / 4] =
        _mm512_packus_epi16(to_samples(sums[x], sums[x + 1]), to_samples(sums[x + 2], sums[x + 3]));
  }
  UNROLL for (int half = 0; half < 2; half++, out += 8 * stride) {
    __m512i rows = _mm512_permutex2var_epi8(sides[0], load_wide(&rows_of_blocks[half]), sides[1]);
    store(out, _mm512_castsi512_si256(rows));
    store(out + stride, _mm512_extracti64x4_epi64(rows, 1));
  }
}

#endif
