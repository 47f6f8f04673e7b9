#include "dsp/filter_loops.h"
#include "dsp/x86/four_taps_avx2.h"

/* Rounds two vectors of sums into one of 16-bit values. The last bit is dropped after packing,
 * where one instruction rounds twice as many. */
ALWAYS_INLINE __m256i round_sums(__m256i a, __m256i b) {
  __m256i halves = _mm256_packs_epi32(_mm256_srai_epi32(a, WEIGHT_BITS - 1),
                                      _mm256_srai_epi32(b, WEIGHT_BITS - 1));
  return _mm256_mulhrs_epi16(halves, _mm256_set1_epi16(1 << 14));
}

/* ---- Down ---- */

/* With two taps, the sum is a + (b - a) * weight, which fits in 16 bits. */
static void down_two_taps(uint8_t *out, const uint8_t *above, const uint8_t *below, int32_t width,
                          int16_t weight) {
  const __m256i zero = _mm256_setzero_si256(), factor = _mm256_set1_epi16((int16_t)(2 * weight));
  for (ptrdiff_t x = 0; x < width; x += 32) {
    __m256i a = load(above + x), b = load(below + x);
    __m256i low = _mm256_unpacklo_epi8(a, zero), high = _mm256_unpackhi_epi8(a, zero);
    __m256i low_gap = _mm256_sub_epi16(_mm256_unpacklo_epi8(b, zero), low);
    __m256i high_gap = _mm256_sub_epi16(_mm256_unpackhi_epi8(b, zero), high);
    store(out + x,
          _mm256_packus_epi16(_mm256_add_epi16(low, _mm256_mulhrs_epi16(low_gap, factor)),
                              _mm256_add_epi16(high, _mm256_mulhrs_epi16(high_gap, factor))));
  }
}

static void down_four_taps(uint8_t *restrict out, const uint8_t *const *rows, size_t stride,
                           int planes, int32_t width, const uint32_t *weights, size_t step) {
  four_weights split;
  UNROLL for (int pair = 0; pair < 2; pair++) {
    split_pair bytes = split_weights(weights[pair * step], pair);
    split.coarse[pair] = _mm256_set1_epi16((int16_t)bytes.coarse);
    split.fine[pair] = _mm256_set1_epi16((int16_t)bytes.fine);
  }
  for (size_t plane = 0; plane < planes * stride; plane += stride)
    for (size_t at = plane; at < plane + width; at += 32) {
      __m256i in[4];
      UNROLL for (int i = 0; i < 4; i++) {
        in[i] = load(rows[i] + at);
        __asm__("" : "+x"(in[i])); /* or the compiler loads it for each use */
      }
      __m256i low = weigh_four(_mm256_unpacklo_epi8(in[0], in[1]),
                               _mm256_unpacklo_epi8(in[2], in[3]), &split);
      __m256i high = weigh_four(_mm256_unpackhi_epi8(in[0], in[1]),
                                _mm256_unpackhi_epi8(in[2], in[3]), &split);
      store(out + at, _mm256_packus_epi16(low, high));
    }
}

ALWAYS_INLINE void add_rows(__m256i sums[4], __m256i a, __m256i b, uint32_t weights) {
  const __m256i zero = _mm256_setzero_si256(), factors = _mm256_set1_epi32((int32_t)weights);
  __m256i low = _mm256_unpacklo_epi8(a, b), high = _mm256_unpackhi_epi8(a, b);
  __m256i pairs[4] = {_mm256_unpacklo_epi8(low, zero), _mm256_unpackhi_epi8(low, zero),
                      _mm256_unpacklo_epi8(high, zero), _mm256_unpackhi_epi8(high, zero)};
  UNROLL for (int i = 0; i < 4; i++) {
    sums[i] = _mm256_add_epi32(sums[i], _mm256_madd_epi16(pairs[i], factors));
  }
}

ALWAYS_INLINE void down_pairs(uint8_t *restrict out, const uint8_t *const *rows, size_t at,
                              int32_t width, const uint32_t *weights, size_t step, int32_t pairs) {
  for (size_t end = at + width; at < end; at += 32) {
    __m256i sums[4] = {0};
    for (ptrdiff_t pair = 0; pair < pairs; pair++)
      add_rows(sums, load(rows[2 * pair] + at), load(rows[2 * pair + 1] + at),
               weights[pair * step]);
    store(out + at,
          _mm256_packus_epi16(round_sums(sums[0], sums[1]), round_sums(sums[2], sums[3])));
  }
}

static void resample_down(uint8_t *out, const uint8_t *const *rows, size_t stride, int planes,
                          int32_t width, const filter *filter, int32_t index) {
  const uint32_t *weights = filter->weights + index;
  int32_t pairs = (filter->taps[index] + 1) / 2;
  if (pairs == 2 && !filter->overshoots) {
    down_four_taps(out, rows, stride, planes, width, weights, filter->padded);
    return;
  }
  int16_t second = filter_weight(filter, index, 1);
  for (size_t at = 0; at < planes * stride; at += stride)
    if (pairs == 1 && second > -WEIGHT_ONE && second < WEIGHT_ONE)
      down_two_taps(out + at, rows[0] + at, rows[1] + at, width, second);
    else if (pairs == 2)
      down_pairs(out, rows, at, width, weights, filter->padded, 2);
    else
      down_pairs(out, rows, at, width, weights, filter->padded, pairs);
}

/* ---- Across ---- */

typedef struct {
  const uint8_t *in;
  size_t stride;
  int planes;
  int32_t pairs;
  bool one_load; /* a group's taps all lie in its first load */
} across_shape;

/* The sums of eight outputs of each plane, where a group's inputs lie close together. */
ALWAYS_INLINE void sum_narrow(__m256i sums[RGB_CHANNELS], across_shape shape, const filter *filter,
                              size_t x) {
  const uint8_t *low = shape.in + filter->groups.starts[x / FILTER_GROUP];
  const uint8_t *high = shape.in + filter->groups.starts[x / FILTER_GROUP + 1];
  __m256i picks = load(filter->groups.shuffles + x), inputs[RGB_CHANNELS];
  for (ptrdiff_t pair = 0; pair < shape.pairs; pair++) {
    __m256i weights = load(filter->weights + pair * filter->padded + x);
    UNROLL for (int plane = 0; plane < shape.planes; plane++) {
      size_t at = plane * shape.stride + 2 * pair;
      if (pair == 0 || !shape.one_load)
        inputs[plane] = load_halves(low + at, high + at);
      __m256i product = _mm256_madd_epi16(_mm256_shuffle_epi8(inputs[plane], picks), weights);
      sums[plane] = _mm256_add_epi32(sums[plane], product);
    }
    if (shape.one_load)
      picks = _mm256_add_epi16(picks, _mm256_set1_epi16(2));
  }
}

/* The same, where each output has enough taps to fill vectors by itself. */
ALWAYS_INLINE void sum_dense(__m256i sums[RGB_CHANNELS], across_shape shape, const filter *filter,
                             size_t x) {
  for (int plane = 0; plane < shape.planes; plane++) {
    __m256i parts[8] = {0};
    for (size_t tap = 0; tap < (size_t)filter->dense_taps; tap += FILTER_LOAD) {
      UNROLL for (size_t i = 0; i < 8; i++) {
        const uint8_t *from = shape.in + plane * shape.stride + filter->first[x + i] + tap;
        __m256i weights = load(filter->dense + (x + i) * filter->dense_taps + tap);
        parts[i] = _mm256_add_epi32(
            parts[i], _mm256_madd_epi16(_mm256_cvtepu8_epi16(load_half(from)), weights));
      }
    }
    __m256i a = _mm256_hadd_epi32(_mm256_hadd_epi32(parts[0], parts[1]),
                                  _mm256_hadd_epi32(parts[2], parts[3]));
    __m256i b = _mm256_hadd_epi32(_mm256_hadd_epi32(parts[4], parts[5]),
                                  _mm256_hadd_epi32(parts[6], parts[7]));
    sums[plane] =
        _mm256_add_epi32(_mm256_blend_epi32(a, b, 0xF0), _mm256_permute2x128_si256(a, b, 0x21));
  }
}

ALWAYS_INLINE void across(uint8_t *restrict out, size_t out_stride, across_shape shape, bool narrow,
                          const filter *filter) {
  const __m256i in_order = _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7);
  for (size_t x = 0; x < (size_t)filter->padded; x += FILTER_BLOCK) {
    __m256i sums[2][RGB_CHANNELS] = {0}, words[RGB_CHANNELS];
    UNROLL for (size_t half = 0; half < 2; half++) {
      if (narrow)
        sum_narrow(sums[half], shape, filter, x + 8 * half);
      else
        sum_dense(sums[half], shape, filter, x + 8 * half);
    }
    UNROLL for (int plane = 0; plane < shape.planes; plane++) {
      words[plane] = round_sums(sums[0][plane], sums[1][plane]);
    }
    UNROLL for (int plane = 0; plane < shape.planes; plane += 2) {
      int next = MIN(plane + 1, shape.planes - 1);
      __m256i bytes =
          _mm256_permutevar8x32_epi32(_mm256_packus_epi16(words[plane], words[next]), in_order);
      store_half(out + plane * out_stride + x, low_half(bytes));
      if (next != plane)
        store_half(out + next * out_stride + x, high_half(bytes));
    }
  }
}

/* Gives the compiler the usual tap counts as constants. */
ALWAYS_INLINE void across_planes(uint8_t *out, size_t out_stride, const uint8_t *in, size_t stride,
                                 int planes, const filter *filter) {
  int32_t pairs = filter->pairs;
  bool one_load = filter->groups.spread + 2 * pairs <= FILTER_LOAD;
  if (one_load && pairs == 1)
    across(out, out_stride, (across_shape){in, stride, planes, 1, true}, true, filter);
  else if (one_load && pairs == 2)
    across(out, out_stride, (across_shape){in, stride, planes, 2, true}, true, filter);
  else if (one_load && pairs == 3)
    across(out, out_stride, (across_shape){in, stride, planes, 3, true}, true, filter);
  else if (filter_is_narrow(filter))
    across(out, out_stride, (across_shape){in, stride, planes, pairs, false}, true, filter);
  else
    across(out, out_stride, (across_shape){in, stride, planes, pairs, false}, false, filter);
}

static void resample_across(uint8_t *out, size_t out_stride, const uint8_t *in, size_t in_stride,
                            int planes, const filter *table) {
  /* In a copy, the compiler can see that stores to `out` change none of its members. */
  const filter copy = *table;
  if (planes == RGB_CHANNELS) {
    across_planes(out, out_stride, in, in_stride, RGB_CHANNELS, &copy);
    return;
  }
  for (int plane = 0; plane < planes; plane++)
    across_planes(out + plane * out_stride, out_stride, in + plane * in_stride, in_stride, 1,
                  &copy);
}

void resample_kernels_avx2(dsp_kernels *kernels) {
  enter_filter_loops(kernels);
  kernels->resample_down = resample_down;
  kernels->resample_across = resample_across;
}
