/* Eight outputs at a time. One gather fetches all the taps that each has in a row of the input. */
#include "dsp/x86/avx2.h"

typedef struct {
  __m256i rows[WARP_MOST_TAPS]; /* where each row's taps start in a plane */
  __m256i picks;                /* a shuffle that repeats the pixel at an edge */
  __m256i across, down;         /* shares */
} taps;

ALWAYS_INLINE __m256i each(int32_t value) {
  return _mm256_set1_epi32(value);
}

ALWAYS_INLINE __m256i clamp_to(__m256i at, int32_t size) {
  return _mm256_min_epi32(_mm256_max_epi32(at, each(0)), each(size - 1));
}

/* Gives the first tap, which may lie outside the image. */
ALWAYS_INLINE __m256i split_position(__m256i position, int count, __m256i *share) {
  position = _mm256_add_epi32(position, each(count > 1 ? WARP_CENTRING : 0));
  *share = _mm256_and_si256(_mm256_srli_epi32(position, WARP_BITS - WARP_SHARE_BITS),
                            each(WARP_SHARES - 1));
  return _mm256_sub_epi32(_mm256_srai_epi32(position, WARP_BITS), each(count == WARP_MOST_TAPS));
}

ALWAYS_INLINE taps find_taps(__m256i u, __m256i v, const plane_set *in, int count) {
  taps found;
  __m256i x = split_position(u, count, &found.across), y = split_position(v, count, &found.down);
  __m256i start = clamp_to(x, in->width);
  /* Two taps are picked as 16-bit values, whose high bytes a set top bit clears. */
  const __m256i lanes = _mm256_setr_epi32(0, 4, 8, 12, 0, 4, 8, 12);
  found.picks = count == 2 ? _mm256_add_epi32(_mm256_mullo_epi32(lanes, each(0x00010001)),
                                              each((int32_t)0x80008000))
                           : _mm256_mullo_epi32(lanes, each(0x01010101));
  UNROLL for (int i = 0; i < count; i++) {
    __m256i place = _mm256_sub_epi32(clamp_to(_mm256_add_epi32(x, each(i)), in->width), start);
    found.picks = _mm256_add_epi32(found.picks, _mm256_slli_epi32(place, i * 32 / count));
    __m256i row = clamp_to(_mm256_add_epi32(y, each(i)), in->height);
    found.rows[i] = _mm256_add_epi32(_mm256_madd_epi16(row, each(in->width)), start);
  }
  return found;
}

ALWAYS_INLINE __m256i gather(const uint8_t *plane, __m256i places) {
  return _mm256_i32gather_epi32((const int *)plane, places, 1);
}

ALWAYS_INLINE __m256i bilinear(const uint8_t *plane, const taps *at) {
  __m256i weights = _mm256_or_si256(_mm256_slli_epi32(at->across, 16),
                                    _mm256_sub_epi32(each(WARP_SHARES), at->across));
  __m256i top =
      _mm256_madd_epi16(_mm256_shuffle_epi8(gather(plane, at->rows[0]), at->picks), weights);
  __m256i bottom =
      _mm256_madd_epi16(_mm256_shuffle_epi8(gather(plane, at->rows[1]), at->picks), weights);
  __m256i sum = _mm256_add_epi32(_mm256_slli_epi32(top, WARP_SHARE_BITS),
                                 _mm256_mullo_epi32(_mm256_sub_epi32(bottom, top), at->down));
  return _mm256_srli_epi32(sum, 2 * WARP_SHARE_BITS);
}

ALWAYS_INLINE __m256i bicubic(const uint8_t *plane, const taps *at) {
  __m256 rows[WARP_MOST_TAPS], t = _mm256_cvtepi32_ps(at->across) * (1.0F / WARP_SHARES);
  UNROLL for (int row = 0; row < WARP_MOST_TAPS; row++) {
    __m256i bytes = _mm256_shuffle_epi8(gather(plane, at->rows[row]), at->picks);
    __m256 of[WARP_MOST_TAPS];
    UNROLL for (int i = 0; i < WARP_MOST_TAPS; i++) {
      of[i] = _mm256_cvtepi32_ps(_mm256_and_si256(_mm256_srli_epi32(bytes, 8 * i), each(255)));
    }
    rows[row] = WARP_CUBIC(of[0], of[1], of[2], of[3], t);
  }
  t = _mm256_cvtepi32_ps(at->down) * (1.0F / WARP_SHARES);
  return _mm256_cvttps_epi32(WARP_CUBIC(rows[0], rows[1], rows[2], rows[3], t));
}

ALWAYS_INLINE __m256i interpolate(const uint8_t *plane, const taps *at, int count) {
  if (count == 1)
    return _mm256_and_si256(gather(plane, at->rows[0]), each(255));
  return count == 2 ? bilinear(plane, at) : bicubic(plane, at);
}

ALWAYS_INLINE __m256i is_inside(__m256i position, int32_t size) {
  return _mm256_cmpeq_epi32(position, _mm256_min_epu32(position, each((size << WARP_BITS) - 1)));
}

ALWAYS_INLINE __m256i row_start(const warp_axis *axis, int32_t y) {
  __m256i steps =
      _mm256_mullo_epi32(_mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7), each((int32_t)axis->across));
  return _mm256_add_epi32(each((int32_t)warp_position(axis, 0, y)), steps);
}

ALWAYS_INLINE void warp_by(const plane_set *out, const plane_set *in, const warp_map *map,
                           int count) {
  const __m256i never_fills = each(-(map->border.mode != STOKER_BORDER_CONSTANT));
  const __m256i u_step = each((int32_t)(8 * map->x.across)),
                v_step = each((int32_t)(8 * map->y.across));
  for (int32_t y = 0; y < out->height; y++) {
    uint8_t *row = out->data + (size_t)y * out->width;
    __m256i u = row_start(&map->x, y), v = row_start(&map->y, y);
    for (int32_t x = 0; x < out->width; x += 8) {
      __m256i shows = _mm256_or_si256(
          never_fills, _mm256_and_si256(is_inside(u, in->width), is_inside(v, in->height)));
      bool any_shows = _mm256_movemask_epi8(shows);
      taps at = find_taps(u, v, in, count);
      for (int plane = 0; plane < in->count; plane++) {
        __m256i made = each(map->border.fill[plane]);
        if (any_shows)
          made = _mm256_blendv_epi8(made, interpolate(in->data + plane * in->stride, &at, count),
                                    shows);
        store_bytes(row + plane * out->stride + x, made);
      }
      u = _mm256_add_epi32(u, u_step);
      v = _mm256_add_epi32(v, v_step);
    }
  }
}

static void warp(const plane_set *out, const plane_set *in, const warp_map *map) {
  const plane_set to = *out, from = *in;
  const warp_map copy = *map;
  if (!warp_suits_vectors(out, in, map))
    warp_c(out, in, map);
  else if (map->filter == STOKER_FILTER_NEAREST)
    warp_by(&to, &from, &copy, 1);
  else if (map->filter == STOKER_FILTER_BILINEAR)
    warp_by(&to, &from, &copy, 2);
  else
    warp_by(&to, &from, &copy, 4);
}

void warp_kernels_avx2(dsp_kernels *kernels) {
  kernels->warp = warp;
}
