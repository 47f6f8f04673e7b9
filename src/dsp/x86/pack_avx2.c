#include "dsp/pack.h"
#include "dsp/x86/avx2.h"

/* Transposes the 8x8 values in each half of the vectors. */
ALWAYS_INLINE void transpose(__m256i v[8]) {
  UNROLL for (int round = 0; round < 3; round++) {
    __m256i woven[8];
    UNROLL for (int i = 0; i < 4; i++) {
      woven[2 * i] = _mm256_unpacklo_epi16(v[i], v[i + 4]);
      woven[2 * i + 1] = _mm256_unpackhi_epi16(v[i], v[i + 4]);
    }
    UNROLL for (int i = 0; i < 8; i++) v[i] = woven[i];
  }
}

/* Takes rows `y` and `y + 1` of all the blocks. */
ALWAYS_INLINE void gather_rows(gathered_tile *tile, const int16_t *const blocks[TILE_BLOCKS],
                               int y) {
  const __m256i zero = _mm256_setzero_si256();
  __m256i v[TILE_BLOCKS], nonzero = _mm256_set1_epi16(TILE_BLOCKS), sum = zero, bits = zero;
  UNROLL for (int block = 0; block < TILE_BLOCKS; block++) {
    v[block] = load(blocks[block] + 8 * y);
    nonzero = _mm256_add_epi16(nonzero, _mm256_cmpeq_epi16(v[block], zero));
    sum = _mm256_add_epi16(sum, _mm256_abs_epi16(v[block]));
    bits = _mm256_or_si256(bits, _mm256_xor_si256(v[block], _mm256_srai_epi16(v[block], 15)));
  }
  store(tile->nonzero + 8 * y, nonzero);
  store(tile->sum + 8 * y, sum);
  store(tile->bits + 8 * y, bits);
  transpose(v);
  UNROLL for (int x = 0; x < 8; x++) {
    store_half(tile->values[tile_zigzag_place[y][x]], low_half(v[x]));
    store_half(tile->values[tile_zigzag_place[y + 1][x]], high_half(v[x]));
  }
}

/* Joins neighbours three times over: 8 values, then 4, 2 and 1. */
static inline unsigned __int128 pack_bits(const int16_t values[TILE_BLOCKS], int width) {
  __m128i v = _mm_and_si128(load_half(values), _mm_set1_epi16((int16_t)((1 << width) - 1)));
  v = _mm_madd_epi16(v, _mm_set1_epi32(1 | 1 << (16 + width)));
  v = _mm_or_si128(_mm_blend_epi32(v, _mm_setzero_si128(), 0xA),
                   _mm_sll_epi64(_mm_srli_epi64(v, 32), _mm_cvtsi32_si128(2 * width)));
  return join_fours(_mm_cvtsi128_si64(v), _mm_extract_epi64(v, 1), width);
}

static size_t pack_tile(uint8_t *tile, const int16_t *const blocks[TILE_BLOCKS]) {
  gathered_tile gathered;
  UNROLL for (int y = 0; y < 8; y += 2) gather_rows(&gathered, blocks, y);
  return write_gathered(tile, &gathered, pack_bits);
}

void pack_kernels_avx2(dsp_kernels *kernels) {
  kernels->pack_tile = pack_tile;
}
