#include "dsp/colour.h"
#include "dsp/x86/avx512.h"

/* For each pair of signed bytes (cb, cr): cb * of_cb + cr * of_cr. */
ALWAYS_INLINE __m512i weigh_chroma(__m512i chroma, int of_cb, int of_cr) {
  return _mm512_maddubs_epi16(_mm512_set1_epi16((int16_t)(of_cb | of_cr << 8)), chroma);
}

ALWAYS_INLINE __m512i times(__m512i value, int factor) {
  return _mm512_mulhrs_epi16(value, _mm512_set1_epi16((int16_t)factor));
}

ALWAYS_INLINE void convert_words(__m512i rgb[3], __m512i luma, __m512i chroma) {
  __m512i fine = _mm512_mulhi_epi16(weigh_chroma(chroma, GREEN_FINE_CB, GREEN_FINE_CR),
                                    _mm512_set1_epi16(-GREEN_PART));
  __m512i green = _mm512_sub_epi16(fine, weigh_chroma(chroma, GREEN_COARSE_CB, GREEN_COARSE_CR));
  rgb[0] = _mm512_add_epi16(luma, times(weigh_chroma(chroma, 0, 2), RED_FROM_TWICE_CR));
  rgb[1] = _mm512_add_epi16(luma, times(green, GREEN_PART));
  rgb[2] = _mm512_add_epi16(luma, times(weigh_chroma(chroma, 2, 0), BLUE_FROM_TWICE_CB));
}

static void ycc_to_rgb(uint8_t *out, size_t stride, const uint8_t *luma, const uint8_t *cb,
                       const uint8_t *cr, int32_t count) {
  const __m512i zero = _mm512_setzero_si512(), middle = _mm512_set1_epi8(INT8_MIN);
  for (ptrdiff_t x = 0; x < count; x += WIDE) {
    __m512i y = load_wide(luma + x), b = load_wide(cb + x) ^ middle, r = load_wide(cr + x) ^ middle;
    __m512i low[3], high[3];
    convert_words(low, _mm512_unpacklo_epi8(y, zero), _mm512_unpacklo_epi8(b, r));
    convert_words(high, _mm512_unpackhi_epi8(y, zero), _mm512_unpackhi_epi8(b, r));
    UNROLL for (int c = 0; c < 3; c++) {
      store_wide(out + c * stride + x, _mm512_packus_epi16(low[c], high[c]));
    }
  }
}

void colour_kernels_avx512(dsp_kernels *kernels) {
  kernels->ycc_to_rgb = ycc_to_rgb;
}
