/* Unless a warp shrinks much, a square of 4x4 outputs draws on no more than 8x8 inputs, at any
 * angle. Those fill one vector, so a permutation does the work of a gather. */
#include "dsp/x86/avx512.h"

enum { SQUARE = 4, WINDOW = 8, RUN = 4 * SQUARE /* outputs across that are stored together */ };

static byte_table into_rows;

typedef struct {
  __m512i offsets;       /* of a square's positions from its first */
  int32_t lowest, step;  /* the least of those, and from one square to the next */
  int32_t size, highest; /* of the input, and the last place at which a window may start */
} square_axis;

/* What the planes of a square share. */
typedef struct {
  __m512i picks, across, down;
  __mmask16 shows;
  size_t start; /* of the window, in a plane */
} square;

ALWAYS_INLINE square_axis axis_of(const warp_axis *axis, int32_t size, int32_t highest) {
  const __m512i columns = in_all_quarters(_mm_setr_epi32(0, 1, 2, 3));
  const __m512i rows = _mm512_setr_epi32(0, 0, 0, 0, 1, 1, 1, 1, 2, 2, 2, 2, 3, 3, 3, 3);
  int32_t across = (int32_t)axis->across, down = (int32_t)axis->down;
  return (square_axis){_mm512_add_epi32(_mm512_mullo_epi32(columns, _mm512_set1_epi32(across)),
                                        _mm512_mullo_epi32(rows, _mm512_set1_epi32(down))),
                       (SQUARE - 1) * (MIN(across, 0) + MIN(down, 0)), SQUARE * across, size,
                       highest};
}

/* In each 32-bit value, takes these four bytes of it. */
ALWAYS_INLINE __m512i spread(__m512i values, uint32_t bytes) {
  const __m512i firsts = in_all_quarters(_mm_setr_epi32(0, 0x04040404, 0x08080808, 0x0C0C0C0C));
  return _mm512_shuffle_epi8(values, firsts | _mm512_set1_epi32((int32_t)bytes));
}

/* Gives each output's two taps within the window, and its share, both as 16-bit values. */
ALWAYS_INLINE __m512i find_taps(const square_axis *axis, int32_t first, bool blends, int32_t *start,
                                __m512i *share, __mmask16 *inside) {
  const int32_t centring = blends ? WARP_CENTRING : 0;
  __m512i positions = _mm512_add_epi32(axis->offsets, _mm512_set1_epi32(first));
  *inside =
      _mm512_mask_cmplt_epu32_mask(*inside, positions, _mm512_set1_epi32(axis->size << WARP_BITS));
  positions = _mm512_add_epi32(positions, _mm512_set1_epi32(centring));
  *share = spread(positions, 0x80018001);
  *start = clamp((first + centring + axis->lowest) >> WARP_BITS, 0, axis->highest);
  __m512i taps = _mm512_adds_epi16(spread(positions, 0x03020302), _mm512_set1_epi32(1 << 16));
  taps = _mm512_min_epi16(_mm512_max_epi16(taps, _mm512_setzero_si512()),
                          _mm512_set1_epi16((int16_t)(axis->size - 1)));
  return _mm512_sub_epi16(taps, _mm512_set1_epi16((int16_t)*start));
}

ALWAYS_INLINE square find_square(const square_axis *x, const square_axis *y, int32_t u, int32_t v,
                                 bool blends) {
  square found = {.shows = UINT16_MAX};
  int32_t left, top;
  __m512i columns = find_taps(x, u, blends, &left, &found.across, &found.shows);
  __m512i rows = find_taps(y, v, blends, &top, &found.down, &found.shows);
  found.picks =
      _mm512_add_epi8(spread(columns, 0x02000200), spread(_mm512_slli_epi16(rows, 3), 0x02020000));
  found.down =
      _mm512_mask_sub_epi16(found.down, 0x55555555, _mm512_set1_epi16(WARP_SHARES), found.down);
  found.start = (size_t)top * x->size + left;
  return found;
}

ALWAYS_INLINE __m512i load_window(const uint8_t *from, size_t width) {
  const uint8_t *rows[WINDOW];
  UNROLL for (int y = 0; y < WINDOW; y++) rows[y] = from + y * width;
  return load_eighths(rows);
}

/* Leaves each output in byte 2 of its 32-bit value, with its top bit flipped, which lets the rows
 * be weighed as signed values. */
ALWAYS_INLINE __m512i interpolate(__m512i window, const square *at, __m512i fill, bool blends) {
  const __m512i sign = _mm512_set1_epi16(INT16_MIN);
  __m512i taps = _mm512_permutexvar_epi8(at->picks, window);
  if (!blends)
    return _mm512_mask_slli_epi32(fill, at->shows, taps ^ _mm512_set1_epi8(INT8_MIN), 16);
  __m512i gaps = _mm512_maddubs_epi16(taps, _mm512_set1_epi16(0x01FF));
  __m512i lines = _mm512_add_epi16(_mm512_slli_epi16(taps, WARP_SHARE_BITS) ^ sign,
                                   _mm512_mullo_epi16(gaps, at->across));
  return _mm512_mask_madd_epi16(fill, at->shows, lines, at->down);
}

/* Byte i of each 32-bit value belongs to square i. */
ALWAYS_INLINE void store_run(const plane_set *out, int plane, int32_t x, int32_t y, __m512i made) {
  byte_table rows;
  store_wide(&rows, permute_bytes(made, &into_rows) ^ _mm512_set1_epi8(INT8_MIN));
  __mmask16 columns = (__mmask16)first_bytes(MIN(out->width - x, RUN));
  uint8_t *to = out->data + plane * out->stride + (size_t)y * out->width + x;
  for (int row = 0; row < MIN(out->height - y, SQUARE); row++, to += out->width)
    _mm_mask_storeu_epi8(to, columns, load_half(rows.at + row * RUN));
}

ALWAYS_INLINE void warp_by(const plane_set *out, const plane_set *in, const warp_map *map,
                           int planes, bool blends) {
  const square_axis across = axis_of(&map->x, in->width, in->width - 1);
  const square_axis down = axis_of(&map->y, in->height, in->height - WINDOW);
  const __mmask16 never_fills = map->border.mode == STOKER_BORDER_CONSTANT ? 0 : UINT16_MAX;
  __m512i fills[RGB_CHANNELS];
  UNROLL for (int plane = 0; plane < planes; plane++) {
    fills[plane] = _mm512_set1_epi8((char)(map->border.fill[plane] ^ 0x80));
  }
  for (int32_t y = 0; y < out->height; y += SQUARE) {
    int32_t u = (int32_t)warp_position(&map->x, 0, y), v = (int32_t)warp_position(&map->y, 0, y);
    for (int32_t x = 0; x < out->width; x += RUN) {
      __m512i made[RGB_CHANNELS] = {0};
      UNROLL for (int i = 0; i < RUN / SQUARE; i++, u += across.step, v += down.step) {
        square at = find_square(&across, &down, u, v, blends);
        at.shows |= never_fills;
        UNROLL for (int plane = 0; plane < planes; plane++) {
          __m512i window = load_window(in->data + plane * in->stride + at.start, in->width);
          made[plane] = _mm512_shrdi_epi32(
              made[plane], _mm512_srli_epi32(interpolate(window, &at, fills[plane], blends), 16),
              8);
        }
      }
      UNROLL for (int plane = 0; plane < planes; plane++) store_run(out, plane, x, y, made[plane]);
    }
  }
}

static bool fits_window(const warp_axis *axis, const plane_set *out, int32_t size) {
  int64_t reach = (SQUARE - 1) * (__builtin_llabs(axis->across) + __builtin_llabs(axis->down));
  return reach <= (WINDOW - 2) * WARP_ONE &&
         warp_fits_32_bits(axis, out->width + 2 * RUN, out->height + SQUARE, size);
}

static void warp(const plane_set *out, const plane_set *in, const warp_map *map) {
  if (map->filter == STOKER_FILTER_BICUBIC || border_mirrors(map->border.mode) ||
      (in->count != 1 && in->count != RGB_CHANNELS) || in->height < WINDOW ||
      !fits_window(&map->x, out, in->width) || !fits_window(&map->y, out, in->height)) {
    narrower()->warp(out, in, map);
    return;
  }
  const plane_set to = *out, from = *in;
  const warp_map copy = *map;
  bool blends = map->filter == STOKER_FILTER_BILINEAR;
  if (blends && in->count == 1)
    warp_by(&to, &from, &copy, 1, true);
  else if (blends)
    warp_by(&to, &from, &copy, RGB_CHANNELS, true);
  else if (in->count == 1)
    warp_by(&to, &from, &copy, 1, false);
  else
    warp_by(&to, &from, &copy, RGB_CHANNELS, false);
}

void warp_kernels_avx512(dsp_kernels *kernels) {
  for (int i = 0; i < WIDE; i++)
    into_rows.at[i] = 4 * (i / RUN * SQUARE + i % SQUARE) + i % RUN / SQUARE;
  kernels->warp = warp;
}
