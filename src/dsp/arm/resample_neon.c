/* The loops of dsp/filter_loops.h need no version here: the C ones are compiled to NEON. */
#include "dsp/arm/neon.h"

/* Eight products are added to these. */
typedef struct {
  int32x4_t low, high;
} sums;

ALWAYS_INLINE void add_products(sums *to, int16x8_t inputs, int16x8_t weights) {
  to->low = vmlal_s16(to->low, vget_low_s16(inputs), vget_low_s16(weights));
  to->high = vmlal_high_s16(to->high, inputs, weights);
}

ALWAYS_INLINE uint8x8_t round_sums(int32x4_t low, int32x4_t high) {
  return vqmovn_u16(vqrshrun_high_n_s32(vqrshrun_n_s32(low, WEIGHT_BITS), high, WEIGHT_BITS));
}

/* ---- Down ---- */

/* With two taps, the sum is a + (b - a) * weight, which fits in 16 bits. */
static void down_two_taps(uint8_t *out, const uint8_t *above, const uint8_t *below, int32_t width,
                          int16_t weight) {
  for (ptrdiff_t x = 0; x < width; x += 16) {
    uint8x16_t a = vld1q_u8(above + x), b = vld1q_u8(below + x);
    int16x8_t made[2];
    UNROLL for (int half = 0; half < 2; half++) {
      int16x8_t gap = vreinterpretq_s16_u16(vsubl_u8(half_of(b, half), half_of(a, half)));
      made[half] = widen(half_of(a, half)) + vqrdmulhq_n_s16(gap, (int16_t)(2 * weight));
    }
    vst1q_u8(out + x, words_to_bytes(made[0], made[1]));
  }
}

ALWAYS_INLINE void down_taps(uint8_t *restrict out, const uint8_t *const *rows, size_t at,
                             int32_t width, const filter *filter, int32_t index, int32_t taps) {
  enum { RUNS = 4 }; /* of eight outputs, which share the fetching of a row and its weight */
  for (size_t end = at + width; at < end; at += 8 * RUNS) {
    sums of[RUNS] = {0};
    for (int32_t tap = 0; tap < taps; tap++) {
      int16x8_t weight = vdupq_n_s16(filter_weight(filter, index, tap));
      UNROLL for (int i = 0; i < RUNS; i++) {
        add_products(&of[i], widen(half_of(vld1q_u8(rows[tap] + at + i / 2 * 16), i % 2)), weight);
      }
    }
    UNROLL for (int i = 0; i < RUNS; i += 2) {
      vst1q_u8(out + at + 8 * i, vcombine_u8(round_sums(of[i].low, of[i].high),
                                             round_sums(of[i + 1].low, of[i + 1].high)));
    }
  }
}

static void resample_down(uint8_t *restrict out, const uint8_t *const *rows, size_t stride,
                          int planes, int32_t width, const filter *table, int32_t index) {
  const filter copy = *table;
  int32_t taps = copy.taps[index];
  int16_t second = filter_weight(&copy, index, 1);
  for (size_t at = 0; at < planes * stride; at += stride)
    if (taps <= 2 && second > -WEIGHT_ONE && second < WEIGHT_ONE)
      down_two_taps(out + at, rows[0] + at, rows[1] + at, width, second);
    else if (taps == 3)
      down_taps(out, rows, at, width, &copy, index, 3);
    else if (taps == 4)
      down_taps(out, rows, at, width, &copy, index, 4);
    else
      down_taps(out, rows, at, width, &copy, index, taps);
}

/* ---- Across ---- */

typedef struct {
  const uint8_t *in;
  size_t stride;
  int planes;
  int32_t pairs;
  bool narrow;
} across_shape;

/* The sums of a group of outputs of each plane, where their inputs lie close together. */
ALWAYS_INLINE void sum_narrow(int32x4_t totals[RGB_CHANNELS], across_shape shape,
                              const filter *filter, size_t x) {
  const uint8_t *from = shape.in + filter->groups.starts[x / FILTER_GROUP];
  uint8x16_t picks = vreinterpretq_u8_u32(vld1q_u32(filter->groups.shuffles + x));
  sums of[RGB_CHANNELS] = {0};
  for (ptrdiff_t pair = 0; pair < shape.pairs; pair++) {
    int16x8_t weights =
        vreinterpretq_s16_u32(vld1q_u32(filter->weights + pair * filter->padded + x));
    UNROLL for (int plane = 0; plane < shape.planes; plane++) {
      uint8x16_t inputs = vqtbl1q_u8(vld1q_u8(from + plane * shape.stride + 2 * pair), picks);
      add_products(&of[plane], vreinterpretq_s16_u8(inputs), weights);
    }
  }
  UNROLL for (int plane = 0; plane < shape.planes; plane++) {
    totals[plane] = vpaddq_s32(of[plane].low, of[plane].high);
  }
}

/* The same, where each output has enough taps to fill vectors by itself. */
ALWAYS_INLINE void sum_dense(int32x4_t totals[RGB_CHANNELS], across_shape shape,
                             const filter *filter, size_t x) {
  int32x4_t of[RGB_CHANNELS][FILTER_GROUP] = {0};
  for (ptrdiff_t tap = 0; tap < 2 * shape.pairs; tap += 8) {
    UNROLL for (size_t i = 0; i < FILTER_GROUP; i++) {
      int16x8_t weights = vld1q_s16(filter->dense + (x + i) * filter->dense_taps + tap);
      UNROLL for (int plane = 0; plane < shape.planes; plane++) {
        int16x8_t inputs =
            widen(vld1_u8(shape.in + plane * shape.stride + filter->first[x + i] + tap));
        of[plane][i] = vmlal_high_s16(
            vmlal_s16(of[plane][i], vget_low_s16(inputs), vget_low_s16(weights)), inputs, weights);
      }
    }
  }
  UNROLL for (int plane = 0; plane < shape.planes; plane++) {
    totals[plane] =
        vpaddq_s32(vpaddq_s32(of[plane][0], of[plane][1]), vpaddq_s32(of[plane][2], of[plane][3]));
  }
}

ALWAYS_INLINE void across(uint8_t *restrict out, size_t out_stride, across_shape shape,
                          const filter *filter) {
  for (size_t x = 0; x < (size_t)filter->count; x += 2 * FILTER_GROUP) {
    int32x4_t totals[2][RGB_CHANNELS];
    UNROLL for (size_t group = 0; group < 2; group++) {
      if (shape.narrow)
        sum_narrow(totals[group], shape, filter, x + group * FILTER_GROUP);
      else
        sum_dense(totals[group], shape, filter, x + group * FILTER_GROUP);
    }
    UNROLL for (int plane = 0; plane < shape.planes; plane++) {
      vst1_u8(out + plane * out_stride + x, round_sums(totals[0][plane], totals[1][plane]));
    }
  }
}

/* Gives the compiler the usual tap counts as constants. */
ALWAYS_INLINE void across_planes(uint8_t *out, size_t out_stride, const uint8_t *in, size_t stride,
                                 int planes, const filter *filter) {
  int32_t pairs = filter->pairs;
  if (!filter_is_narrow(filter))
    across(out, out_stride, (across_shape){in, stride, planes, pairs, false}, filter);
  else if (pairs == 1)
    across(out, out_stride, (across_shape){in, stride, planes, 1, true}, filter);
  else if (pairs == 2)
    across(out, out_stride, (across_shape){in, stride, planes, 2, true}, filter);
  else
    across(out, out_stride, (across_shape){in, stride, planes, pairs, true}, filter);
}

static void resample_across(uint8_t *out, size_t out_stride, const uint8_t *in, size_t in_stride,
                            int planes, const filter *table) {
  /* In a copy, the compiler can see that stores to `out` change none of its members. */
  const filter copy = *table;
  if (planes == RGB_CHANNELS)
    across_planes(out, out_stride, in, in_stride, RGB_CHANNELS, &copy);
  else
    for (int plane = 0; plane < planes; plane++, out += out_stride, in += in_stride)
      across_planes(out, out_stride, in, in_stride, 1, &copy);
}

void resample_kernels_neon(dsp_kernels *kernels) {
  kernels->resample_down = resample_down;
  kernels->resample_across = resample_across;
}
