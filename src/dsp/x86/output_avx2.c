#include "dsp/x86/avx2.h"

/* Sixteen pixels make three runs of 16 bytes. As 16 and 3 share no factor, a channel's bytes fall
 * on different places in each run. So one shuffle of a channel serves all three, and blends pick
 * from the channels. */
static uint8_t spreads[CHANNELS][16], thirds[CHANNELS][16];

ALWAYS_INLINE void interleave_32(uint8_t *out, const uint8_t *in, size_t stride) {
  __m256i spread[CHANNELS], runs[CHANNELS];
  UNROLL for (int c = 0; c < CHANNELS; c++) {
    spread[c] = _mm256_shuffle_epi8(load(in + c * stride), in_both_halves(load_half(spreads[c])));
  }
  UNROLL for (int run = 0; run < CHANNELS; run++) {
    runs[run] = spread[0];
    UNROLL for (int c = 1; c < CHANNELS; c++) {
      __m256i places = in_both_halves(load_half(thirds[(c + CHANNELS - run) % CHANNELS]));
      runs[run] = _mm256_blendv_epi8(runs[run], spread[c], places);
    }
  }
  store(out, _mm256_permute2x128_si256(runs[0], runs[1], 0x20));
  store(out + 32, _mm256_blend_epi32(runs[2], runs[0], 0xF0));
  store(out + 64, _mm256_permute2x128_si256(runs[1], runs[2], 0x31));
}

static void interleave(uint8_t *restrict out, const uint8_t *in, size_t stride, int32_t count) {
  if (count < 32) {
    interleave_c(out, in, stride, count);
    return;
  }
  for (ptrdiff_t x = 0; x < count; x += 32) {
    /* The last step goes back over some pixels, so as to end with the row. */
    ptrdiff_t at = MIN(x, count - 32);
    interleave_32(out + CHANNELS * at, in + at, stride);
  }
}

ALWAYS_INLINE void store_floats(uint8_t *out, __m256 values, stoker_dtype dtype) {
  if (dtype == STOKER_DTYPE_FLOAT32) {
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

/* The channels' constants for vector `n` of a row. */
ALWAYS_INLINE __m256 constants(const float values[CHANNELS], int channel, int n) {
  static const int32_t cycle[] = {0, 1, 2, 0, 1, 2, 0, 1, 2, 0};
  if (channel != INTERLEAVED)
    return _mm256_set1_ps(values[channel]);
  return _mm256_permutevar8x32_ps(_mm256_setr_ps(values[0], values[1], values[2], 0, 0, 0, 0, 0),
                                  load(cycle + 8 * n % CHANNELS));
}

/* Gives how many it did. */
ALWAYS_INLINE size_t compute(uint8_t *restrict out, const uint8_t *in, size_t count,
                             const value_map *map, int channel, stoker_dtype dtype) {
  const __m256 unit_high = _mm256_set1_ps(map->unit_high), unit_low = _mm256_set1_ps(map->unit_low);
  __m256 mean[CHANNELS], std[CHANNELS], inverse[CHANNELS];
  UNROLL for (int n = 0; n < CHANNELS; n++) {
    mean[n] = constants(map->mean, channel, n);
    std[n] = constants(map->std, channel, n);
    inverse[n] = constants(map->inverse, channel, n);
  }
  size_t done = 0;
  while (count - done >= 8 * CHANNELS) {
    UNROLL for (int n = 0; n < CHANNELS; n++, done += 8) {
      __m256 v = _mm256_cvtepi32_ps(_mm256_cvtepu8_epi32(_mm_loadu_si64(in + done)));
      v = _mm256_sub_ps(_mm256_fmadd_ps(v, unit_high, _mm256_mul_ps(v, unit_low)), mean[n]);
      __m256 guess = _mm256_mul_ps(v, inverse[n]);
      v = _mm256_fmadd_ps(_mm256_fnmadd_ps(guess, std[n], v), inverse[n], guess);
      store_floats(out + done * dtype_size(dtype), v, dtype);
    }
  }
  return done;
}

static void convert(void *out, const uint8_t *in, size_t count, const value_map *map, int channel) {
  size_t done;
  if (!map->computable)
    done = 0;
  else if (map->dtype == STOKER_DTYPE_FLOAT32)
    done = compute(out, in, count, map, channel, STOKER_DTYPE_FLOAT32);
  else if (map->dtype == STOKER_DTYPE_FLOAT16)
    done = compute(out, in, count, map, channel, STOKER_DTYPE_FLOAT16);
  else
    done = compute(out, in, count, map, channel, STOKER_DTYPE_BFLOAT16);
  convert_c((uint8_t *)out + done * dtype_size(map->dtype), in + done, count - done, map, channel);
}

void output_kernels_avx2(dsp_kernels *kernels) {
  for (int c = 0; c < CHANNELS; c++)
    for (int i = 0; i < 16; i++) {
      spreads[c][(CHANNELS * i + c) % 16] = i;
      thirds[c][i] = i % CHANNELS == c ? 0xFF : 0;
    }
  kernels->interleave = interleave;
  kernels->convert = convert;
}
