/* Takes a strip across where the filter has at most four taps. A run's picks and weights stay in
 * registers while it goes down the rows. */
#include "dsp/x86/four_taps_avx2.h"

enum { HALF_RUN = FILTER_BLOCK / 2 };

/* The last run goes back over some outputs, so as to end with the row. */
ALWAYS_INLINE int32_t run_start(const filter *filter, int32_t x) {
  return MIN(x, filter->count - FILTER_BLOCK);
}

/* False if the inputs of half a run don't fit one load. */
static bool pick_inputs(filter_run *restrict run, const int32_t *first) {
  for (int half = 0; half < 2; half++, first += HALF_RUN) {
    if (__builtin_abs(first[0] - first[HALF_RUN - 1]) + 2 > FILTER_LOAD)
      return false;
    int32_t start = run->starts[half] = MIN(first[0], first[HALF_RUN - 1]);
    for (int i = 0; i < HALF_RUN; i++)
      run->picks[half * HALF_RUN + i] = 0x0101 * (first[i] - start) + 0x0100;
  }
  return true;
}

static void split_run(filter_run *restrict run, const filter *filter, int32_t x) {
  const uint32_t *weights = filter->weights + x;
  if (filter->pairs == 1) {
    /* The sum is a + (b - a) * weight. Twice the weight fits only with its sign turned. */
    for (int i = 0; i < FILTER_BLOCK; i++)
      run->fine[0][i] = -2 * (weights[i] >> 16);
    return;
  }
  for (int pair = 0; pair < 2; pair++, weights += filter->padded)
    for (int i = 0; i < FILTER_BLOCK; i++) {
      split_pair split = split_weights(weights[i], pair);
      run->coarse[pair][i] = split.coarse;
      run->fine[pair][i] = split.fine;
    }
}

static bool lay_out_runs(const filter *filter) {
  if (filter->pairs > 2 || filter->overshoots || filter->count < FILTER_BLOCK)
    return false;
  filter_run *run = filter->runs->each;
  for (int32_t x = 0; x < filter->count; x += FILTER_BLOCK, run++) {
    if (!pick_inputs(run, filter->first + run_start(filter, x)))
      return false;
    split_run(run, filter, run_start(filter, x));
  }
  return true;
}

ALWAYS_INLINE __m256i weigh_two(__m256i taps, __m256i factors) {
  return _mm256_add_epi16(taps & _mm256_set1_epi16(0xFF),
                          _mm256_mulhrs_epi16(dot_bytes(taps, 1, -1), factors));
}

/* Each half of a vector has eight pixels, which make a store and a half. */
ALWAYS_INLINE void store_pixels(uint8_t *to, const __m256i rgb[RGB_CHANNELS]) {
  enum { NO = -1 };
  /* clang-format off */
  const __m256i outer_red_green = _mm256_setr_epi8(
      0, 8, NO, 1, 9, NO, 2, 10, NO, 3, 11, NO, 4, 12, NO, 5,
      NO, 3, 11, NO, 4, 12, NO, 5, 13, NO, 6, 14, NO, 7, 15, NO);
  const __m256i outer_blue = _mm256_setr_epi8(
      NO, NO, 0, NO, NO, 2, NO, NO, 4, NO, NO, 6, NO, NO, 8, NO,
      4, NO, NO, 6, NO, NO, 8, NO, NO, 10, NO, NO, 12, NO, NO, 14);
  const __m256i inner_red_green = _mm256_setr_epi8(
      13, NO, 6, 14, NO, 7, 15, NO, NO, NO, NO, NO, NO, NO, NO, NO,
      NO, NO, NO, NO, NO, NO, NO, NO, 0, 8, NO, 1, 9, NO, 2, 10);
  const __m256i inner_blue = _mm256_setr_epi8(
      NO, 10, NO, NO, 12, NO, NO, 14, NO, NO, NO, NO, NO, NO, NO, NO,
      NO, NO, NO, NO, NO, NO, NO, NO, NO, NO, 0, NO, NO, 2, NO, NO);
  /* clang-format on */
  __m256i red_green = _mm256_packus_epi16(rgb[0], rgb[1]);
  __m256i outer =
      _mm256_shuffle_epi8(red_green, outer_red_green) | _mm256_shuffle_epi8(rgb[2], outer_blue);
  __m256i inner =
      _mm256_shuffle_epi8(red_green, inner_red_green) | _mm256_shuffle_epi8(rgb[2], inner_blue);
  store_half(to, low_half(outer));
  store_half(to + 16, low_half(inner) | high_half(inner));
  store_half(to + 32, high_half(outer));
}

ALWAYS_INLINE void store_planes(uint8_t *to, size_t stride, const __m256i rgb[RGB_CHANNELS]) {
  __m256i red_green = _mm256_permute4x64_epi64(_mm256_packus_epi16(rgb[0], rgb[1]), 0xD8);
  store_half(to, low_half(red_green));
  store_half(to + stride, high_half(red_green));
  store_half(to + 2 * stride, _mm_packus_epi16(low_half(rgb[2]), high_half(rgb[2])));
}

ALWAYS_INLINE void across_run(rgb_strip strip, uint8_t *to, const filter_run *run, int32_t pairs,
                              bool to_pixels) {
  const __m256i picks = load(run->picks);
  const four_weights weights = {{load(run->coarse[0]), load(run->coarse[1])},
                                {load(run->fine[0]), load(run->fine[1])}};
  const size_t low = run->starts[0], high = run->starts[1];
  for (int32_t y = 0; y < strip.count; y++, to += strip.row_step) {
    const uint8_t *row = strip.rows[y];
    __m256i rgb[RGB_CHANNELS], taps[2];
    UNROLL for (int plane = 0; plane < RGB_CHANNELS; plane++, row += strip.in_stride) {
      UNROLL for (ptrdiff_t pair = 0; pair < pairs; pair++) {
        taps[pair] =
            _mm256_shuffle_epi8(load_halves(row + low + 2 * pair, row + high + 2 * pair), picks);
      }
      rgb[plane] =
          pairs == 1 ? weigh_two(taps[0], weights.fine[0]) : weigh_four(taps[0], taps[1], &weights);
    }
    if (to_pixels) {
      __builtin_prefetch(to + strip.count * strip.row_step, 1);
      store_pixels(to, rgb);
    } else {
      store_planes(to, strip.out_stride, rgb);
    }
  }
}

ALWAYS_INLINE void across(rgb_strip strip, const filter *filter, int32_t pairs, bool to_pixels) {
  const filter_run *run = filter->runs->each;
  for (int32_t x = 0; x < filter->count; x += FILTER_BLOCK, run++)
    across_run(strip, strip.out + (ptrdiff_t)run_start(filter, x) * (to_pixels ? RGB_CHANNELS : 1),
               run, pairs, to_pixels);
}

static bool resample_strip(const rgb_strip *strip, const filter *filter) {
  filter_runs *runs = filter->runs;
  if (runs->state == RUNS_UNTRIED)
    runs->state = lay_out_runs(filter) ? RUNS_READY : RUNS_UNFIT;
  if (runs->state == RUNS_UNFIT)
    return false;
  if (strip->out_stride && filter->pairs == 1)
    across(*strip, filter, 1, false);
  else if (strip->out_stride)
    across(*strip, filter, 2, false);
  else if (filter->pairs == 1)
    across(*strip, filter, 1, true);
  else
    across(*strip, filter, 2, true);
  return true;
}

void strip_kernels_avx2(dsp_kernels *kernels) {
  kernels->resample_strip = resample_strip;
}
