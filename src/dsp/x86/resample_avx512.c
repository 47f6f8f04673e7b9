#include "dsp/filter_loops.h"
#include "dsp/x86/avx512.h"

/* ---- Down ---- */

/* The sum is a + (b - a) * weight, of which only the low byte is needed. */
ALWAYS_INLINE __m512i blend_two(__m512i a, __m512i b, __m512i factor) {
  const __m512i gap = _mm512_set1_epi16(0x01FF), low = _mm512_set1_epi16(0xFF);
  __m512i first = _mm512_maddubs_epi16(_mm512_unpacklo_epi8(a, b), gap);
  __m512i second = _mm512_maddubs_epi16(_mm512_unpackhi_epi8(a, b), gap);
  return _mm512_add_epi8(a, _mm512_packus_epi16(_mm512_mulhrs_epi16(first, factor) & low,
                                                _mm512_mulhrs_epi16(second, factor) & low));
}

typedef struct {
  size_t stride, size; /* of a plane, and of them all */
  size_t width;
} row_shape;

static void down_two_taps(uint8_t *restrict out, const uint8_t *above, const uint8_t *below,
                          row_shape shape, int16_t weight) {
  const __m512i factor = _mm512_set1_epi16((int16_t)(2 * weight));
  for (size_t plane = 0; plane < shape.size; plane += shape.stride)
    for (size_t at = plane; at < plane + shape.width; at += WIDE)
      store_wide(out + at, blend_two(load_wide(above + at), load_wide(below + at), factor));
}

/* Four taps, whose weights are split into two signed bytes, so that one instruction weighs four
 * rows and adds them. */
typedef struct {
  const uint8_t *rows[4];
  int32_t fine, coarse;
} quad;

enum { FINE_BITS = 8, MOST_QUADS = 64 };

ALWAYS_INLINE quad take_quad(const uint8_t *const *rows, const uint32_t *weights, size_t step,
                             bool is_whole) {
  __m128i whole = _mm_setr_epi32((int32_t)weights[0], is_whole ? (int32_t)weights[step] : 0, 0, 0);
  __m128i raised = _mm_add_epi16(whole, _mm_set1_epi16(1 << (FINE_BITS - 1)));
  return (quad){{rows[0], rows[1], rows[is_whole ? 2 : 0], rows[is_whole ? 3 : 1]},
                _mm_cvtsi128_si32(_mm_shuffle_epi8(whole, _mm_set1_epi32(0x06040200))),
                _mm_cvtsi128_si32(_mm_shuffle_epi8(raised, _mm_set1_epi32(0x07050301)))};
}

ALWAYS_INLINE void load_quad(__m512i taps[4], const quad *quad, size_t at) {
  __m512i in[4], low[2], high[2];
  UNROLL for (int i = 0; i < 4; i++) {
    in[i] = load_wide(quad->rows[i] + at);
    __asm__("" : "+v"(in[i])); /* or the compiler loads it for each use */
  }
  UNROLL for (int i = 0; i < 2; i++) {
    low[i] = _mm512_unpacklo_epi8(in[2 * i], in[2 * i + 1]);
    high[i] = _mm512_unpackhi_epi8(in[2 * i], in[2 * i + 1]);
  }
  taps[0] = _mm512_unpacklo_epi16(low[0], low[1]);
  taps[1] = _mm512_unpackhi_epi16(low[0], low[1]);
  taps[2] = _mm512_unpacklo_epi16(high[0], high[1]);
  taps[3] = _mm512_unpackhi_epi16(high[0], high[1]);
}

ALWAYS_INLINE __m512i blend_quads(const quad *quads, int count, size_t at) {
  __m512i fine[4], coarse[4], taps[4], words[2];
  UNROLL for (int i = 0; i < 4; i++) {
    fine[i] = _mm512_set1_epi32(WEIGHT_ONE / 2);
    coarse[i] = _mm512_setzero_si512();
  }
  const quad *last = quads + count - 1;
  for (const quad *each = quads; each < last; each++) {
    load_quad(taps, each, at);
    UNROLL for (int i = 0; i < 4; i++) {
      fine[i] = _mm512_dpbusd_epi32(fine[i], taps[i], _mm512_set1_epi32(each->fine));
      coarse[i] = _mm512_dpbusd_epi32(coarse[i], taps[i], _mm512_set1_epi32(each->coarse));
    }
  }
  load_quad(taps, last, at);
  UNROLL for (int i = 0; i < 4; i++) {
    fine[i] = _mm512_dpbusd_epi32(fine[i], taps[i], _mm512_set1_epi32(last->fine));
    coarse[i] = _mm512_add_epi32(coarse[i], _mm512_srai_epi32(fine[i], FINE_BITS));
    coarse[i] = _mm512_dpbusd_epi32(coarse[i], taps[i], _mm512_set1_epi32(last->coarse));
  }
  UNROLL for (int i = 0; i < 2; i++) {
    words[i] = _mm512_srai_epi16(_mm512_packs_epi32(coarse[2 * i], coarse[2 * i + 1]),
                                 WEIGHT_BITS - FINE_BITS);
  }
  return _mm512_packus_epi16(words[0], words[1]);
}

ALWAYS_INLINE void down_quads(uint8_t *restrict out, const quad *quads, int count,
                              row_shape shape) {
  for (size_t plane = 0; plane < shape.size; plane += shape.stride)
    for (size_t at = plane; at < plane + shape.width; at += WIDE)
      store_wide(out + at, blend_quads(quads, count, at));
}

static __attribute__((noinline)) void down_many_taps(uint8_t *out, const uint8_t *const *rows,
                                                     row_shape shape, const uint32_t *weights,
                                                     size_t step, int32_t pairs) {
  quad quads[MOST_QUADS];
  int count = 0;
  for (int32_t pair = 0; pair < pairs; pair += 2)
    quads[count++] = take_quad(rows + 2 * pair, weights + pair * step, step, pair + 1 < pairs);
  down_quads(out, quads, count, shape);
}

static void resample_down(uint8_t *out, const uint8_t *const *rows, size_t stride, int planes,
                          int32_t width, const filter *filter, int32_t index) {
  const uint32_t *weights = filter->weights + index;
  int32_t pairs = (filter->taps[index] + 1) / 2;
  int16_t second = filter_weight(filter, index, 1);
  row_shape shape = {stride, planes * stride, width};
  if (pairs == 1 && second >= 0 && second < WEIGHT_ONE) {
    down_two_taps(out, rows[0], rows[1], shape, second);
  } else if (pairs <= 2) {
    quad only = take_quad(rows, weights, filter->padded, pairs == 2);
    down_quads(out, &only, 1, shape);
  } else if (pairs <= 2 * MOST_QUADS) {
    down_many_taps(out, rows, shape, weights, filter->padded, pairs);
  } else {
    narrower()->resample_down(out, rows, stride, planes, width, filter, index);
  }
}

/* ---- Across ---- */

/* A permutation puts two taps of each of 16 outputs side by side, as the 16-bit values whose low
 * bytes these are. */
static const __mmask64 LOW_BYTES = 0x5555555555555555;

static byte_table as_pixels;

/* With no negative weight, a sum can't leave the range of a byte, so its bits go straight to their
 * place: a byte of each 32-bit value. */
ALWAYS_INLINE __m512i weave_sums(const __m512i sums[RGB_CHANNELS]) {
  const __m512i starts = _mm512_set1_epi64(0x0101010101010101 * WEIGHT_BITS + 0x2020202000000000);
  __m512i bytes = _mm512_srli_epi32(sums[0], WEIGHT_BITS);
  UNROLL for (int i = 1; i < RGB_CHANNELS; i++) {
    bytes = _mm512_mask_multishift_epi64_epi8(bytes, every_fourth(i), starts, sums[i]);
  }
  return bytes;
}

/* The compiler gets these as constants. */
typedef struct {
  int planes;
  bool to_pixels;
  int32_t pairs, held; /* the first `held` stay in registers */
  bool two_loads;      /* a block's taps don't all lie in one vector */
} across_shape;

enum { HELD_PAIRS = 3 };

/* What a block of outputs needs in every row. */
typedef struct {
  ptrdiff_t first, further; /* where its loads are */
  __m512i picks[HELD_PAIRS], weights[HELD_PAIRS];
  const uint32_t *all_weights;
  size_t weights_step;
} block_taps;

ALWAYS_INLINE block_taps take_block(across_shape shape, const filter *filter, size_t x) {
  block_taps block = {.first = filter->blocks.starts[x / FILTER_BLOCK],
                      .all_weights = filter->weights + x,
                      .weights_step = filter->padded};
  /* Where this would pass the row's end, none of it is picked. */
  block.further = MIN(block.first + WIDE, filter_reach(filter));
  UNROLL for (int pair = 0; pair < shape.held; pair++) {
    block.picks[pair] = _mm512_add_epi16(load_wide(filter->blocks.shuffles + x),
                                         _mm512_set1_epi16((int16_t)(2 * pair)));
    block.weights[pair] = load_wide(block.all_weights + pair * block.weights_step);
  }
  return block;
}

ALWAYS_INLINE void add_pair(__m512i sums[RGB_CHANNELS], __m512i inputs[RGB_CHANNELS][2],
                            across_shape shape, __m512i picks, __m512i weights) {
  UNROLL for (int plane = 0; plane < shape.planes; plane++) {
    const __m512i *of = inputs[plane];
    __m512i taps = shape.two_loads ? _mm512_maskz_permutex2var_epi8(LOW_BYTES, of[0], picks, of[1])
                                   : _mm512_maskz_permutexvar_epi8(LOW_BYTES, picks, of[0]);
    sums[plane] = _mm512_dpwssd_epi32(sums[plane], taps, weights);
  }
}

ALWAYS_INLINE void sum_block(__m512i sums[RGB_CHANNELS], const uint8_t *row, size_t stride,
                             across_shape shape, const block_taps *block) {
  __m512i inputs[RGB_CHANNELS][2], picks = block->picks[shape.held - 1];
  UNROLL for (int plane = 0; plane < shape.planes; plane++, row += stride) {
    inputs[plane][0] = load_wide(row + block->first);
    inputs[plane][1] = shape.two_loads ? load_wide(row + block->further) : inputs[plane][0];
    __asm__("" : "+v"(inputs[plane][0])); /* or the compiler loads it for each use */
    sums[plane] = _mm512_set1_epi32(WEIGHT_ONE / 2);
  }
  UNROLL for (int pair = 0; pair < shape.held; pair++) {
    add_pair(sums, inputs, shape, block->picks[pair], block->weights[pair]);
  }
  for (ptrdiff_t pair = shape.held; pair < shape.pairs; pair++) {
    picks = _mm512_add_epi16(picks, _mm512_set1_epi16(2));
    add_pair(sums, inputs, shape, picks,
             load_wide(block->all_weights + pair * block->weights_step));
  }
}

ALWAYS_INLINE void store_some(uint8_t *to, __m128i bytes, size_t count) {
  if (count == FILTER_BLOCK)
    store_half(to, bytes);
  else
    _mm_mask_storeu_epi8(to, (__mmask16)first_bytes(count), bytes);
}

ALWAYS_INLINE void store_planes(uint8_t *out, size_t stride, __m512i *sums, int planes,
                                size_t count) {
  const __m512i by_plane = _mm512_setr_epi32(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15);
  UNROLL for (int plane = 0; plane < planes; plane++) {
    sums[plane] = _mm512_srai_epi32(sums[plane], WEIGHT_BITS);
  }
  __m512i last = _mm512_packs_epi32(sums[planes - 1], sums[planes - 1]);
  __m512i bytes = _mm512_permutexvar_epi32(
      by_plane,
      _mm512_packus_epi16(planes > 1 ? _mm512_packs_epi32(sums[0], sums[1]) : last, last));
  store_some(out, _mm512_castsi512_si128(bytes), count);
  if (planes > 1) {
    store_some(out + stride, _mm512_extracti32x4_epi32(bytes, 1), count);
    store_some(out + 2 * stride, _mm512_extracti32x4_epi32(bytes, 2), count);
  }
}

/* A block's picks and weights stay in registers while it goes down the rows. Unless it is near
 * their end, what it writes past its `count` outputs is overwritten by the next. */
ALWAYS_INLINE void across_block(rgb_strip strip, across_shape shape, const filter *filter, size_t x,
                                size_t count, bool near_end) {
  const __m512i pixel_order = load_wide(&as_pixels);
  const block_taps block = take_block(shape, filter, x);
  uint8_t *to = strip.out + (shape.to_pixels ? RGB_CHANNELS * x : x);
  for (int32_t y = 0; y < strip.count; y++, to += strip.row_step) {
    __m512i sums[RGB_CHANNELS];
    sum_block(sums, strip.rows[y], strip.in_stride, shape, &block);
    if (!shape.to_pixels) {
      store_planes(to, strip.out_stride, sums, shape.planes, count);
      continue;
    }
    __m512i pixels = _mm512_permutexvar_epi8(pixel_order, weave_sums(sums));
    __builtin_prefetch(to + strip.count * strip.row_step, 1);
    if (near_end)
      _mm512_mask_storeu_epi8(to, first_bytes(RGB_CHANNELS * count), pixels);
    else
      store_wide(to, pixels);
  }
}

ALWAYS_INLINE void across(rgb_strip strip, across_shape shape, const filter *filter) {
  size_t x = 0, count = filter->count;
  for (; x + 2 * FILTER_BLOCK <= count; x += FILTER_BLOCK)
    across_block(strip, shape, filter, x, FILTER_BLOCK, false);
  for (; x < count; x += FILTER_BLOCK)
    across_block(strip, shape, filter, x, MIN(count - x, FILTER_BLOCK), true);
}

static bool fits_loads(const filter *filter, int loads) {
  return filter->blocks.spread + 2 * filter->pairs <= loads * WIDE;
}

/* Gives the compiler the usual tap counts as constants. */
ALWAYS_INLINE void across_by_taps(rgb_strip strip, int planes, bool to_pixels,
                                  const filter *table) {
  /* In a copy, the compiler can see that stores change none of its members. */
  const filter copy = *table;
  if (!fits_loads(&copy, 1))
    across(strip, (across_shape){planes, to_pixels, copy.pairs, 1, true}, &copy);
  else if (copy.pairs == 1)
    across(strip, (across_shape){planes, to_pixels, 1, 1, false}, &copy);
  else if (copy.pairs == 2)
    across(strip, (across_shape){planes, to_pixels, 2, 2, false}, &copy);
  else
    across(strip, (across_shape){planes, to_pixels, copy.pairs, HELD_PAIRS, false}, &copy);
}

/* A single row of three planes is no faster here than in narrower vectors. */
static void resample_across(uint8_t *out, size_t out_stride, const uint8_t *in, size_t in_stride,
                            int planes, const filter *filter) {
  if (planes == RGB_CHANNELS || !fits_loads(filter, 2))
    narrower()->resample_across(out, out_stride, in, in_stride, planes, filter);
  else
    for (int plane = 0; plane < planes; plane++, out += out_stride, in += in_stride)
      across_by_taps((rgb_strip){.rows = &in, .count = 1, .out = out}, 1, false, filter);
}

static bool resample_strip(const rgb_strip *strip, const filter *filter) {
  if (!fits_loads(filter, 2) || (filter->overshoots && !strip->out_stride))
    return false;
  if (strip->out_stride)
    across_by_taps(*strip, RGB_CHANNELS, false, filter);
  else
    across_by_taps(*strip, RGB_CHANNELS, true, filter);
  return true;
}

void resample_kernels_avx512(dsp_kernels *kernels) {
  for (int i = 0; i < WIDE; i++) {
    as_pixels.at[i] = i / RGB_CHANNELS * 4 + i % RGB_CHANNELS;
  }
  enter_filter_loops(kernels);
  kernels->resample_down = resample_down;
  kernels->resample_across = resample_across;
  kernels->resample_strip = resample_strip;
}
