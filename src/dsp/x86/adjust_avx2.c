#include "dsp/adjust_loops.h"
#include "dsp/x86/avx2.h"

/* A shuffle looks up 16 entries, and gives zero for a negative place. So counting a byte down by 16
 * at a time takes one entry from each part of a half of the table, up to its own part. With each
 * part XORed with the one before, all but the wanted entry cancel. */
static void look_up(uint8_t *restrict bytes, int32_t count, const uint8_t table[256]) {
  enum { PART = 16, PARTS_IN_HALF = 8 };
  __m256i parts[2][PARTS_IN_HALF];
  for (int half = 0; half < 2; half++) {
    __m256i before = _mm256_setzero_si256();
    for (int i = 0; i < PARTS_IN_HALF; i++, table += PART) {
      __m256i part = in_both_halves(load_half(table));
      parts[half][i] = _mm256_xor_si256(part, before);
      before = part;
    }
  }
  for (int32_t x = 0; x < count; x += 32) {
    __m256i in = load(bytes + x), found[2] = {0};
    __m256i places = _mm256_and_si256(in, _mm256_set1_epi8(INT8_MAX));
    UNROLL for (int i = 0; i < PARTS_IN_HALF; i++) {
      found[0] = _mm256_xor_si256(found[0], _mm256_shuffle_epi8(parts[0][i], places));
      found[1] = _mm256_xor_si256(found[1], _mm256_shuffle_epi8(parts[1][i], places));
      places = _mm256_sub_epi8(places, _mm256_set1_epi8(PART));
    }
    store(bytes + x, _mm256_blendv_epi8(found[0], found[1], in));
  }
}

void adjust_kernels_avx2(dsp_kernels *kernels) {
  enter_adjust_loops(kernels);
  kernels->look_up = look_up;
}
