/* A vector holds two inputs of each of the eight blocks, so one instruction multiplies and adds
 * both, and nothing is transposed until the samples are bytes. */
#include "dsp/idct.h"
#include "dsp/reduce_loops.h"
#include "dsp/x86/avx2.h"

/* The share of the inputs in vector `n` in output `i`. */
ALWAYS_INLINE __m256i share(const __m256i *in, bool corner, int n, int i) {
  return dot_pairs(in[n], idct_matrix[i][idct_partners[corner][n][0]],
                   idct_matrix[i][idct_partners[corner][n][1]]);
}

ALWAYS_INLINE void transform(__m256i out[8], const __m256i *in, bool corner, int32_t rounding) {
  const __m256i bias = _mm256_set1_epi32(rounding);
  __m256i even[4];
  UNROLL for (int i = 0; i < 2; i++) {
    __m256i low = _mm256_add_epi32(share(in, corner, 0, i), bias);
    if (corner) {
      even[i] = low;
      even[3 - i] = _mm256_add_epi32(share(in, corner, 0, 3 - i), bias);
    } else {
      __m256i high = share(in, corner, 1, i);
      even[i] = _mm256_add_epi32(low, high);
      even[3 - i] = _mm256_sub_epi32(low, high);
    }
  }
  UNROLL for (int i = 0; i < 4; i++) {
    __m256i odd = corner ? share(in, corner, 1, i)
                         : _mm256_add_epi32(share(in, corner, 2, i), share(in, corner, 3, i));
    out[i] = _mm256_add_epi32(even[i], odd);
    out[7 - i] = _mm256_sub_epi32(even[i], odd);
  }
}

ALWAYS_INLINE __m256i load_partners(const int16_t *first, const int16_t *second) {
  const __m256i weave =
      in_both_halves(_mm_setr_epi8(0, 1, 8, 9, 2, 3, 10, 11, 4, 5, 12, 13, 6, 7, 14, 15));
  __m256d a = _mm256_castsi256_pd(in_both_halves(load_half(first)));
  __m256d b = _mm256_castsi256_pd(in_both_halves(load_half(second)));
  return _mm256_shuffle_epi8(_mm256_castpd_si256(_mm256_shuffle_pd(a, b, 0xC)), weave);
}

ALWAYS_INLINE void transform_column(__m256i out[8], const tile_values *values, bool corner, int x) {
  __m256i in[4];
  const int vectors = corner ? 2 : 4;
  UNROLL for (int n = 0; n < vectors; n++) {
    in[n] = load_partners(values->at[tile_zigzag_place[idct_partners[corner][n][0]][x]],
                          values->at[tile_zigzag_place[idct_partners[corner][n][1]][x]]);
  }
  transform(out, in, corner, IDCT_COLUMN_BIAS);
}

/* From four vectors of one sample for each block, four bytes of a row for each block. */
ALWAYS_INLINE __m256i to_bytes(const __m256i sums[4]) {
  const __m256i by_block =
      in_both_halves(_mm_setr_epi8(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15));
  __m256i v[4];
  UNROLL for (int x = 0; x < 4; x++) v[x] = _mm256_srai_epi32(sums[x], IDCT_ROW_SHIFT);
  return _mm256_shuffle_epi8(
      _mm256_packus_epi16(_mm256_packs_epi32(v[0], v[1]), _mm256_packs_epi32(v[2], v[3])),
      by_block);
}

ALWAYS_INLINE void transform_tile(uint8_t *out, size_t stride, const tile_values *values,
                                  bool corner) {
  __m256i middle[8][4];
  const int vectors = corner ? 2 : 4;
  UNROLL for (int n = 0; n < vectors; n++) {
    __m256i first[8], second[8];
    transform_column(first, values, corner, idct_partners[corner][n][0]);
    transform_column(second, values, corner, idct_partners[corner][n][1]);
    UNROLL for (int y = 0; y < 8; y++) {
      middle[y][n] = _mm256_blend_epi16(_mm256_srli_epi32(first[y], IDCT_COLUMN_SHIFT),
                                        _mm256_slli_epi32(second[y], 16 - IDCT_COLUMN_SHIFT), 0xAA);
    }
  }
  for (int y = 0; y < 8; y++, out += stride) {
    __m256i sums[8];
    transform(sums, middle[y], corner, IDCT_ROW_BIAS);
    __m256i left = to_bytes(sums), right = to_bytes(sums + 4);
    store(out, _mm256_unpacklo_epi32(left, right));
    store(out + 8 * stride, _mm256_unpackhi_epi32(left, right));
  }
}

static void idct_tile(uint8_t *out, size_t stride, const tile_values *values, int pairs) {
  if (pairs <= IDCT_CORNER_PAIRS)
    transform_tile(out, stride, values, true);
  else
    transform_tile(out, stride, values, false);
}

void idct_kernels_avx2(dsp_kernels *kernels) {
  kernels->idct_tile = idct_tile;
  kernels->reduce_tile = reduce_tile;
}
