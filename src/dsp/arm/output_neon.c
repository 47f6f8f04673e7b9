#include "dsp/arm/neon.h"

ALWAYS_INLINE void weave_16(uint8_t *out, const uint8_t *in, size_t stride, int channels) {
  uint8x16_t v[MAX_CHANNELS];
  UNROLL for (int c = 0; c < channels; c++) v[c] = vld1q_u8(in + c * stride);
  if (channels == 2)
    vst2q_u8(out, ((uint8x16x2_t){{v[0], v[1]}}));
  else if (channels == 3)
    vst3q_u8(out, ((uint8x16x3_t){{v[0], v[1], v[2]}}));
  else
    vst4q_u8(out, ((uint8x16x4_t){{v[0], v[1], v[2], v[3]}}));
}

ALWAYS_INLINE void weave(uint8_t *out, const uint8_t *in, size_t stride, int32_t count,
                         int channels) {
  /* The last step goes back over some pixels, so as to end with the row. */
  ptrdiff_t last = count - 16;
  for (ptrdiff_t x = 0; x < last; x += 16)
    weave_16(out + channels * x, in + x, stride, channels);
  weave_16(out + channels * last, in + last, stride, channels);
}

static void interleave(uint8_t *out, const uint8_t *in, size_t stride, int32_t count,
                       int channels) {
  if (count < 16)
    interleave_c(out, in, stride, count, channels);
  else if (channels == 2)
    weave(out, in, stride, count, 2);
  else if (channels == 3)
    weave(out, in, stride, count, 3);
  else
    weave(out, in, stride, count, 4);
}

/* Eight elements. */
typedef struct {
  float32x4_t low, high;
} floats;

ALWAYS_INLINE floats load_floats(const uint8_t *in, stoker_dtype dtype) {
  if (dtype == STOKER_DTYPE_UINT8) {
    uint16x8_t words = vmovl_u8(vld1_u8(in));
    return (floats){vcvtq_f32_u32(vmovl_u16(vget_low_u16(words))),
                    vcvtq_f32_u32(vmovl_high_u16(words))};
  }
  uint8x16_t bytes = vld1q_u8(in);
  if (dtype == STOKER_DTYPE_FLOAT32)
    return (floats){vreinterpretq_f32_u8(bytes), vreinterpretq_f32_u8(vld1q_u8(in + 16))};
  if (dtype == STOKER_DTYPE_FLOAT16) {
    float16x8_t halves = vreinterpretq_f16_u8(bytes);
    return (floats){vcvt_f32_f16(vget_low_f16(halves)), vcvt_high_f32_f16(halves)};
  }
  uint16x8_t tops = vreinterpretq_u16_u8(bytes);
  return (floats){vreinterpretq_f32_u32(vshll_n_u16(vget_low_u16(tops), 16)),
                  vreinterpretq_f32_u32(vshll_high_n_u16(tops, 16))};
}

ALWAYS_INLINE uint16x8_t to_bfloat16(floats values) {
  uint16x8_t low = vreinterpretq_u16_f32(values.low), high = vreinterpretq_u16_f32(values.high);
  uint16x8_t kept = vuzp2q_u16(low, high), dropped = vuzp1q_u16(low, high);
  /* Half rounds up only from an odd value. A true comparison is -1. */
  return kept - vcgtq_u16(dropped, vdupq_n_u16(0x8000) - (kept & vdupq_n_u16(1)));
}

ALWAYS_INLINE void store_floats(uint8_t *out, floats values, stoker_dtype dtype) {
  if (dtype == STOKER_DTYPE_UINT8) {
    vst1_u8(out, ints_to_bytes(vcvtnq_s32_f32(values.low), vcvtnq_s32_f32(values.high)));
  } else if (dtype == STOKER_DTYPE_FLOAT32) {
    vst1q_u8(out, vreinterpretq_u8_f32(values.low));
    vst1q_u8(out + 16, vreinterpretq_u8_f32(values.high));
  } else if (dtype == STOKER_DTYPE_FLOAT16) {
    vst1q_u8(out, vreinterpretq_u8_f16(vcvt_high_f16_f32(vcvt_f16_f32(values.low), values.high)));
  } else {
    vst1q_u8(out, vreinterpretq_u8_u16(to_bfloat16(values)));
  }
}

/* Three vectors hold whole pixels, whatever the number of channels. A step takes twice that. */
enum { CYCLE = 3, STEP = 8 * CYCLE };

/* For each number of channels, and each vector of a cycle, where its floats lie in a pixel's. */
static uint8_t channel_cycles[MAX_CHANNELS][16 * CYCLE];

typedef struct {
  float32x4_t mean, std, inverse;
} channel_constants;

ALWAYS_INLINE float32x4_t pick_floats(const float values[MAX_CHANNELS], uint8x16_t places) {
  return vreinterpretq_f32_u8(vqtbl1q_u8(vreinterpretq_u8_f32(vld1q_f32(values)), places));
}

/* The two lines that dsp/value_map.h gives. */
ALWAYS_INLINE float32x4_t map_bytes(float32x4_t bytes, const value_map *map,
                                    const channel_constants *of, bool only_scales) {
  float32x4_t v = vfmaq_n_f32(bytes * map->unit_low, bytes, map->unit_high);
  if (only_scales)
    return v;
  v -= of->mean;
  float32x4_t guess = v * of->inverse;
  return vfmaq_f32(guess, vfmsq_f32(v, guess, of->std), of->inverse);
}

ALWAYS_INLINE void compute(uint8_t *restrict out, const uint8_t *in, size_t count,
                           const value_map *restrict map, const channel_constants cycle[CYCLE],
                           stoker_dtype dtype, bool only_scales) {
  for (size_t done = 0; done < count; done += STEP) {
    /* The last step goes back over some pixels, so as to end with the row. */
    size_t at = MIN(done, count - STEP);
    UNROLL for (int n = 0; n < CYCLE; n++) {
      floats v = load_floats(in + at + 8 * n, STOKER_DTYPE_UINT8);
      v.low = map_bytes(v.low, map, &cycle[2 * n % CYCLE], only_scales);
      v.high = map_bytes(v.high, map, &cycle[(2 * n + 1) % CYCLE], only_scales);
      store_floats(out + (at + 8 * n) * dtype_size(dtype), v, dtype);
    }
  }
}

static void convert(void *out, const uint8_t *in, size_t count, const value_map *map, int first,
                    int channels) {
  if (!map->computable || count < STEP) {
    convert_c(out, in, count, map, first, channels);
    return;
  }
  channel_constants cycle[CYCLE];
  UNROLL for (int n = 0; n < CYCLE; n++) {
    uint8x16_t places =
        vld1q_u8(channel_cycles[channels - 1] + 16 * n) + vdupq_n_u8(first * sizeof(float));
    cycle[n] = (channel_constants){pick_floats(map->mean, places), pick_floats(map->std, places),
                                   pick_floats(map->inverse, places)};
  }
  if (map->dtype == STOKER_DTYPE_FLOAT32 && map->only_scales)
    compute(out, in, count, map, cycle, STOKER_DTYPE_FLOAT32, true);
  else if (map->dtype == STOKER_DTYPE_FLOAT32)
    compute(out, in, count, map, cycle, STOKER_DTYPE_FLOAT32, false);
  else if (map->dtype == STOKER_DTYPE_FLOAT16)
    compute(out, in, count, map, cycle, STOKER_DTYPE_FLOAT16, false);
  else
    compute(out, in, count, map, cycle, STOKER_DTYPE_BFLOAT16, false);
}

static void mix(uint8_t *own, const uint8_t *other, size_t count, float weight,
                stoker_dtype dtype) {
  const float rest = 1 - weight;
  size_t step = 8 * dtype_size(dtype);
  for (; count >= 8; count -= 8, own += step, other += step) {
    floats a = load_floats(own, dtype), b = load_floats(other, dtype);
    store_floats(own, (floats){a.low * weight + b.low * rest, a.high * weight + b.high * rest},
                 dtype);
  }
  mix_c(own, other, count, weight, dtype);
}

static void mirror(uint8_t *restrict out, const uint8_t *in, int32_t count) {
  const uint8x16_t backwards = {15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0};
  ptrdiff_t rest = count;
  for (; rest > 16; rest -= 16, out += 16)
    vst1q_u8(out, vqtbl1q_u8(vld1q_u8(in + rest - 16), backwards));
  vst1q_u8(out, vqtbl1q_u8(vld1q_u8(in), backwards - vdupq_n_u8(16 - rest)));
}

void output_kernels_neon(dsp_kernels *kernels) {
  for (int channels = 1; channels <= MAX_CHANNELS; channels++)
    for (int byte = 0; byte < 16 * CYCLE; byte++)
      channel_cycles[channels - 1][byte] = byte % (channels * sizeof(float));
  kernels->mirror = mirror;
  kernels->mix = mix;
  kernels->interleave = interleave;
  kernels->convert = convert;
}
