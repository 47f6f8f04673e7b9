#include "dsp/x86/avx2.h"

/* Sixteen pixels make three runs of 16 bytes. As 16 and 3 share no factor, a channel's bytes fall
 * on different places in each run. So one shuffle of a channel serves all three, and blends pick
 * from the channels. */
static uint8_t spreads[RGB_CHANNELS][16], thirds[RGB_CHANNELS][16];

ALWAYS_INLINE void interleave_32(uint8_t *out, const uint8_t *in, size_t stride) {
  __m256i spread[RGB_CHANNELS], runs[RGB_CHANNELS];
  UNROLL for (int c = 0; c < RGB_CHANNELS; c++) {
    spread[c] = _mm256_shuffle_epi8(load(in + c * stride), in_both_halves(load_half(spreads[c])));
  }
  UNROLL for (int run = 0; run < RGB_CHANNELS; run++) {
    runs[run] = spread[0];
    UNROLL for (int c = 1; c < RGB_CHANNELS; c++) {
      __m256i places = in_both_halves(load_half(thirds[(c + RGB_CHANNELS - run) % RGB_CHANNELS]));
      runs[run] = _mm256_blendv_epi8(runs[run], spread[c], places);
    }
  }
  store(out, _mm256_permute2x128_si256(runs[0], runs[1], 0x20));
  store(out + 32, _mm256_blend_epi32(runs[2], runs[0], 0xF0));
  store(out + 64, _mm256_permute2x128_si256(runs[1], runs[2], 0x31));
}

static void interleave(uint8_t *restrict out, const uint8_t *in, size_t stride, int32_t count,
                       int channels) {
  if (count < 32 || channels != RGB_CHANNELS) {
    interleave_c(out, in, stride, count, channels);
    return;
  }
  for (ptrdiff_t x = 0; x < count; x += 32) {
    /* The last step goes back over some pixels, so as to end with the row. */
    ptrdiff_t at = MIN(x, count - 32);
    interleave_32(out + RGB_CHANNELS * at, in + at, stride);
  }
}

ALWAYS_INLINE __m256 load_floats(const uint8_t *in, stoker_dtype dtype) {
  if (dtype == STOKER_DTYPE_UINT8)
    return _mm256_cvtepi32_ps(_mm256_cvtepu8_epi32(_mm_loadu_si64(in)));
  if (dtype == STOKER_DTYPE_FLOAT32)
    return _mm256_castsi256_ps(load(in));
  if (dtype == STOKER_DTYPE_FLOAT16)
    return _mm256_cvtph_ps(load_half(in));
  return _mm256_castsi256_ps(_mm256_slli_epi32(_mm256_cvtepu16_epi32(load_half(in)), 16));
}

ALWAYS_INLINE void store_floats(uint8_t *out, __m256 values, stoker_dtype dtype) {
  if (dtype == STOKER_DTYPE_UINT8) {
    store_bytes(out, _mm256_cvtps_epi32(values));
  } else if (dtype == STOKER_DTYPE_FLOAT32) {
    store(out, _mm256_castps_si256(values));
  } else if (dtype == STOKER_DTYPE_FLOAT16) {
    store_half(out, _mm256_cvtps_ph(values, _MM_FROUND_TO_NEAREST_INT));
  } else {
    __m256i bits = _mm256_castps_si256(values);
    __m256i odd = _mm256_and_si256(_mm256_srli_epi32(bits, 16), _mm256_set1_epi32(1));
    bits = _mm256_add_epi32(bits, _mm256_add_epi32(odd, _mm256_set1_epi32(0x7FFF)));
    bits = _mm256_srli_epi32(bits, 16);
    store_half(out, _mm_packus_epi32(low_half(bits), high_half(bits)));
  }
}

/* Three vectors hold whole pixels, whatever the number of channels. */
enum { CYCLE = 3 };
static int32_t channel_cycles[MAX_CHANNELS][8 * CYCLE];

/* The channels' constants for vector `n` of a row. */
ALWAYS_INLINE __m256 constants(const float values[MAX_CHANNELS], int first, int channels, int n) {
  __m256i places =
      _mm256_add_epi32(load(channel_cycles[channels - 1] + 8 * n), _mm256_set1_epi32(first));
  return _mm256_permutevar_ps(_mm256_loadu2_m128(values, values), places);
}

ALWAYS_INLINE void compute(uint8_t *restrict out, const uint8_t *in, size_t count,
                           const value_map *map, int first, int channels, stoker_dtype dtype) {
  const __m256 unit_high = _mm256_set1_ps(map->unit_high), unit_low = _mm256_set1_ps(map->unit_low);
  __m256 mean[CYCLE], std[CYCLE], inverse[CYCLE];
  UNROLL for (int n = 0; n < CYCLE; n++) {
    mean[n] = constants(map->mean, first, channels, n);
    std[n] = constants(map->std, first, channels, n);
    inverse[n] = constants(map->inverse, first, channels, n);
  }
  for (size_t done = 0; done < count; done += 8 * CYCLE) {
    /* The last step goes back over some pixels, so as to end with the row. */
    size_t at = MIN(done, count - 8 * CYCLE);
    UNROLL for (int n = 0; n < CYCLE; n++, at += 8) {
      __m256 v = load_floats(in + at, STOKER_DTYPE_UINT8);
      v = _mm256_sub_ps(_mm256_fmadd_ps(v, unit_high, _mm256_mul_ps(v, unit_low)), mean[n]);
      __m256 guess = _mm256_mul_ps(v, inverse[n]);
      v = _mm256_fmadd_ps(_mm256_fnmadd_ps(guess, std[n], v), inverse[n], guess);
      store_floats(out + at * dtype_size(dtype), v, dtype);
    }
  }
}

static void scale_to_float32(float *restrict out, const uint8_t *in, size_t count,
                             const value_map *map) {
  const __m256 unit_high = _mm256_set1_ps(map->unit_high), unit_low = _mm256_set1_ps(map->unit_low);
  for (size_t done = 0; done < count; done += 16) {
    size_t at = MIN(done, count - 16);
    UNROLL for (int n = 0; n < 2; n++, at += 8) {
      __m256 v = load_floats(in + at, STOKER_DTYPE_UINT8);
      _mm256_storeu_ps(out + at, _mm256_fmadd_ps(v, unit_high, _mm256_mul_ps(v, unit_low)));
    }
  }
}

static void convert(void *out, const uint8_t *in, size_t count, const value_map *map, int first,
                    int channels) {
  if (!map->computable || count < 8 * CYCLE)
    convert_c(out, in, count, map, first, channels);
  else if (map->dtype == STOKER_DTYPE_FLOAT32 && map->only_scales)
    scale_to_float32(out, in, count, map);
  else if (map->dtype == STOKER_DTYPE_FLOAT32)
    compute(out, in, count, map, first, channels, STOKER_DTYPE_FLOAT32);
  else if (map->dtype == STOKER_DTYPE_FLOAT16)
    compute(out, in, count, map, first, channels, STOKER_DTYPE_FLOAT16);
  else
    compute(out, in, count, map, first, channels, STOKER_DTYPE_BFLOAT16);
}

static void mix(uint8_t *own, const uint8_t *other, size_t count, float weight,
                stoker_dtype dtype) {
  const __m256 own_share = _mm256_set1_ps(weight), other_share = _mm256_set1_ps(1 - weight);
  size_t step = 8 * dtype_size(dtype);
  for (; count >= 8; count -= 8, own += step, other += step)
    store_floats(own,
                 _mm256_add_ps(_mm256_mul_ps(load_floats(own, dtype), own_share),
                               _mm256_mul_ps(load_floats(other, dtype), other_share)),
                 dtype);
  mix_c(own, other, count, weight, dtype);
}

static void mirror(uint8_t *restrict out, const uint8_t *in, int32_t count) {
  const __m128i backwards = _mm_setr_epi8(15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0);
  int32_t rest = count;
  for (; rest > 16; rest -= 16, out += 16)
    store_half(out, _mm_shuffle_epi8(load_half(in + rest - 16), backwards));
  store_half(out, _mm_shuffle_epi8(load_half(in),
                                   _mm_sub_epi8(backwards, _mm_set1_epi8((char)(16 - rest)))));
}

void output_kernels_avx2(dsp_kernels *kernels) {
  for (int c = 0; c < RGB_CHANNELS; c++)
    for (int i = 0; i < 16; i++) {
      spreads[c][(RGB_CHANNELS * i + c) % 16] = i;
      thirds[c][i] = i % RGB_CHANNELS == c ? 0xFF : 0;
    }
  for (int channels = 1; channels <= MAX_CHANNELS; channels++)
    for (int i = 0; i < 8 * CYCLE; i++)
      channel_cycles[channels - 1][i] = i % channels;
  kernels->mirror = mirror;
  kernels->mix = mix;
  kernels->interleave = interleave;
  kernels->convert = convert;
}
