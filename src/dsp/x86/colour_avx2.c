#include "dsp/colour.h"
#include "dsp/x86/avx2.h"

/* From each pair of samples at `at`, the output that lies nearer its first or its second. */
ALWAYS_INLINE __m256i between(const uint8_t *near, const uint8_t *far, ptrdiff_t at,
                              bool nearer_first, __m256i bias) {
  int first = nearer_first ? 3 : 1, second = 4 - first;
  __m256i sum = _mm256_add_epi16(dot_bytes(load(near + at), 3 * first, 3 * second),
                                 dot_bytes(load(far + at), first, second));
  return _mm256_srli_epi16(_mm256_add_epi16(sum, bias), 4);
}

ALWAYS_INLINE __m256i join_bytes(__m256i low, __m256i high) {
  return _mm256_or_si256(low, _mm256_slli_epi16(high, 8));
}

static void upsample_across(uint8_t *out, const uint8_t *near, const uint8_t *far, int32_t count,
                            int even_bias, int odd_bias) {
  const __m256i even = _mm256_set1_epi16((int16_t)even_bias);
  const __m256i odd = _mm256_set1_epi16((int16_t)odd_bias);
  for (ptrdiff_t x = 0; x < count; x += 32) {
    __m256i of_even =
        join_bytes(between(near, far, x - 1, false, even), between(near, far, x, true, odd));
    __m256i of_odd =
        join_bytes(between(near, far, x, false, even), between(near, far, x + 1, true, odd));
    __m256i low = _mm256_unpacklo_epi16(of_even, of_odd);
    __m256i high = _mm256_unpackhi_epi16(of_even, of_odd);
    store(out + 2 * x, _mm256_permute2x128_si256(low, high, 0x20));
    store(out + 2 * x + 32, _mm256_permute2x128_si256(low, high, 0x31));
  }
}

static void upsample_down(uint8_t *out, const uint8_t *near, const uint8_t *far, int32_t count,
                          int bias) {
  const __m256i rounding = _mm256_set1_epi16((int16_t)bias);
  for (int32_t x = 0; x < count; x += 32) {
    __m256i a = load(near + x), b = load(far + x);
    __m256i low = _mm256_add_epi16(dot_bytes(_mm256_unpacklo_epi8(a, b), 3, 1), rounding);
    __m256i high = _mm256_add_epi16(dot_bytes(_mm256_unpackhi_epi8(a, b), 3, 1), rounding);
    store(out + x, _mm256_packus_epi16(_mm256_srli_epi16(low, 2), _mm256_srli_epi16(high, 2)));
  }
}

/* For each pair of signed bytes (cb, cr): cb * of_cb + cr * of_cr. */
ALWAYS_INLINE __m256i weigh_chroma(__m256i chroma, int of_cb, int of_cr) {
  return _mm256_maddubs_epi16(_mm256_set1_epi16((int16_t)(of_cb | of_cr << 8)), chroma);
}

ALWAYS_INLINE __m256i times(__m256i value, int factor) {
  return _mm256_mulhrs_epi16(value, _mm256_set1_epi16((int16_t)factor));
}

ALWAYS_INLINE void convert_words(__m256i rgb[3], __m256i luma, __m256i chroma) {
  __m256i fine = _mm256_mulhi_epi16(weigh_chroma(chroma, GREEN_FINE_CB, GREEN_FINE_CR),
                                    _mm256_set1_epi16(-GREEN_PART));
  __m256i green = _mm256_sub_epi16(fine, weigh_chroma(chroma, GREEN_COARSE_CB, GREEN_COARSE_CR));
  rgb[0] = _mm256_add_epi16(luma, times(weigh_chroma(chroma, 0, 2), RED_FROM_TWICE_CR));
  rgb[1] = _mm256_add_epi16(luma, times(green, GREEN_PART));
  rgb[2] = _mm256_add_epi16(luma, times(weigh_chroma(chroma, 2, 0), BLUE_FROM_TWICE_CB));
}

static void ycc_to_rgb(uint8_t *out, size_t stride, const uint8_t *luma, const uint8_t *cb,
                       const uint8_t *cr, int32_t count) {
  const __m256i zero = _mm256_setzero_si256(), middle = _mm256_set1_epi8(INT8_MIN);
  for (ptrdiff_t x = 0; x < count; x += 32) {
    __m256i y = load(luma + x), b = load(cb + x) ^ middle, r = load(cr + x) ^ middle;
    __m256i low[3], high[3];
    convert_words(low, _mm256_unpacklo_epi8(y, zero), _mm256_unpacklo_epi8(b, r));
    convert_words(high, _mm256_unpackhi_epi8(y, zero), _mm256_unpackhi_epi8(b, r));
    UNROLL for (int c = 0; c < 3; c++) {
      store(out + c * stride + x, _mm256_packus_epi16(low[c], high[c]));
    }
  }
}

void colour_kernels_avx2(dsp_kernels *kernels) {
  kernels->upsample_across = upsample_across;
  kernels->upsample_down = upsample_down;
  kernels->ycc_to_rgb = ycc_to_rgb;
}
