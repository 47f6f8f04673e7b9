#include "dsp/x86/avx512.h"

/* For each third of 64 pixels: the pixel of each byte, with green's in the second vector, and which
 * bytes are blue. */
static byte_table thirds[RGB_CHANNELS];
static __mmask64 blues[RGB_CHANNELS];

static void interleave(uint8_t *restrict out, const uint8_t *in, size_t stride, int32_t count,
                       int channels) {
  if (count < WIDE || channels != RGB_CHANNELS) {
    narrower()->interleave(out, in, stride, count, channels);
    return;
  }
  for (ptrdiff_t x = 0; x < count; x += WIDE) {
    /* The last step goes back over some pixels, so as to end with the row. */
    ptrdiff_t at = MIN(x, count - WIDE);
    __m512i red = load_wide(in + at), green = load_wide(in + stride + at);
    __m512i blue = load_wide(in + 2 * stride + at);
    UNROLL for (int i = 0; i < RGB_CHANNELS; i++) {
      __m512i order = load_wide(&thirds[i]);
      store_wide(out + RGB_CHANNELS * at + i * WIDE,
                 _mm512_mask_permutexvar_epi8(_mm512_permutex2var_epi8(red, order, green), blues[i],
                                              order, blue));
    }
  }
}

ALWAYS_INLINE __m512i look_up_bytes(__m512i bytes, const uint8_t table[256]) {
  return _mm512_mask_blend_epi8(
      _mm512_movepi8_mask(bytes),
      _mm512_permutex2var_epi8(load_wide(table), bytes, load_wide(table + WIDE)),
      _mm512_permutex2var_epi8(load_wide(table + 2 * WIDE), bytes, load_wide(table + 3 * WIDE)));
}

static void look_up(uint8_t *restrict bytes, int32_t count, const uint8_t table[256]) {
  for (int32_t x = 0; x < count; x += WIDE)
    store_wide(bytes + x, look_up_bytes(load_wide(bytes + x), table));
}

/* Looks up each byte of the elements by itself, and weaves them. */
ALWAYS_INLINE void convert_plane(uint8_t *restrict out, const uint8_t *in, size_t count,
                                 const uint8_t (*tables)[256], int size) {
  /* Weaving stays within each quarter of a vector, so the inputs are dealt out to them first. */
  const __m512i order =
      size == 2 ? _mm512_setr_epi32(0, 1, 8, 9, 2, 3, 10, 11, 4, 5, 12, 13, 6, 7, 14, 15)
                : _mm512_setr_epi32(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15);
  for (size_t done = 0; done < count; done += WIDE) {
    size_t at = MIN(done, count - WIDE);
    __m512i bytes = _mm512_permutexvar_epi32(order, load_wide(in + at)), words[2][2];
    UNROLL for (int i = 0; i < size / 2; i++) {
      __m512i low = look_up_bytes(bytes, tables[2 * i]),
              high = look_up_bytes(bytes, tables[2 * i + 1]);
      words[i][0] = _mm512_unpacklo_epi8(low, high);
      words[i][1] = _mm512_unpackhi_epi8(low, high);
    }
    UNROLL for (int half = 0; half < 2; half++) {
      uint8_t *to = out + (at + half * WIDE / 2) * size;
      store_wide(to, size == 2 ? words[0][half]
                               : _mm512_unpacklo_epi16(words[0][half], words[1][half]));
      if (size == 4)
        store_wide(to + WIDE, _mm512_unpackhi_epi16(words[0][half], words[1][half]));
    }
  }
}

static void scale_to_float32(float *restrict out, const uint8_t *in, size_t count,
                             const value_map *map) {
  enum { FLOATS = WIDE / sizeof(float) };
  const __m512 unit_high = _mm512_set1_ps(map->unit_high), unit_low = _mm512_set1_ps(map->unit_low);
  for (size_t done = 0; done < count; done += FLOATS) {
    size_t at = MIN(done, count - FLOATS);
    __m512 v = _mm512_cvtepi32_ps(_mm512_cvtepu8_epi32(load_half(in + at)));
    _mm512_storeu_ps(out + at, _mm512_fmadd_ps(v, unit_high, _mm512_mul_ps(v, unit_low)));
  }
}

static void convert(void *out, const uint8_t *in, size_t count, const value_map *map, int first,
                    int channels) {
  if (count >= WIDE && map->computable && map->only_scales && map->dtype == STOKER_DTYPE_FLOAT32)
    scale_to_float32(out, in, count, map);
  else if (count < WIDE || channels > 1)
    narrower()->convert(out, in, count, map, first, channels);
  else if (map->dtype == STOKER_DTYPE_FLOAT32)
    convert_plane(out, in, count, map->bytes[first], 4);
  else
    convert_plane(out, in, count, map->bytes[first], 2);
}

static byte_table backwards;

static void mirror(uint8_t *restrict out, const uint8_t *in, int32_t count) {
  /* Loads start where the row's stores did, so that they need not wait for those. */
  const __m512i order = load_wide(&backwards);
  int32_t rest = count;
  for (; rest > WIDE; rest -= WIDE, in += WIDE)
    store_wide(out + rest - WIDE, _mm512_permutexvar_epi8(order, load_wide(in)));
  __m512i last = _mm512_add_epi8(order, _mm512_set1_epi8((char)rest));
  _mm512_mask_storeu_epi8(out, first_bytes(rest), _mm512_permutexvar_epi8(last, load_wide(in)));
}

void output_kernels_avx512(dsp_kernels *kernels) {
  for (int i = 0; i < RGB_CHANNELS * WIDE; i++) {
    thirds[i / WIDE].at[i % WIDE] = i / RGB_CHANNELS + (i % RGB_CHANNELS == 1 ? WIDE : 0);
    blues[i / WIDE] |= (uint64_t)(i % RGB_CHANNELS == 2) << i % WIDE;
  }
  for (int i = 0; i < WIDE; i++)
    backwards.at[i] = WIDE - 1 - i;
  kernels->mirror = mirror;
  kernels->interleave = interleave;
  kernels->look_up = look_up;
  kernels->convert = convert;
}
