/* Decodes a tile in two steps, with no loop over its codes. The first finds, for all coefficients
 * at once, where each one's bits lie: in a copy of the tile, or among the patterns beside it. The
 * second loads those, eight coefficients to a vector, straight into the order of the IDCT. The
 * first step runs a tile ahead, so that nothing waits for it.
 *
 * Values are taken apart as bytes. The few that are wider are unpacked apart, and added in. */
#include "dsp/x86/idct_avx512.h"

enum {
  /* A patch is the eight coefficients that share a vector: two pairs of rows, in a pair of columns.
   * As 16-bit values it is two vectors, one for each pair of rows. */
  PATCHES = 8,
  CORNER_PATCHES = 2,
  WIDEST_BYTE_CODE = 12,
  PAGE = 4 * WIDE /* of a tile's bytes */
};

typedef struct {
  _Alignas(WIDE) uint16_t addresses[TILE_COEFFICIENTS]; /* in the room, each at its address_slot */
  uint8_t widths[2 * WIDE]; /* less one: of each patch's member m at 8 * m + patch */
  uint16_t wide_values[2 * PATCHES][WIDE / 2];
  bool has_wide, is_corner;
  int16_t dc_base;
} located_tile;

static byte_table by_member[2], by_block, patch_steps[PATCHES + CORNER_PATCHES];
static uint16_t wide_places[TILE_COEFFICIENTS]; /* of block 0, among wide_values */
/* By width less one: where each block's bits start, and the matrix that extends their sign. */
static byte_table bit_starts, sign_extensions;

/* The 16-bit values of a vector that are one coefficient of each block. */
static const __mmask32 FIRST_OF_BLOCKS = 0x11111111;

/* Of a member's number, bit 0 is its pair of rows, bit 1 its row in that, and bit 2 its column. */
ALWAYS_INLINE int member_place(bool corner, int patch, int member) {
  int rows = (corner ? 0 : patch % 2 * 2) + member % 2, columns = corner ? patch : patch / 2;
  return tile_zigzag_place[idct_partners[corner][rows][member / 2 % 2]]
                          [idct_partners[corner][columns][member / 4]];
}

/* The order in which unpacking bytes to words leaves the coefficients. */
ALWAYS_INLINE int address_slot(int k) {
  return (k & 8) * 4 + k / 16 * 8 + k % 8;
}

/* ---- Locating ---- */

ALWAYS_INLINE __m512i load_codes(const uint8_t *tile, int pairs) {
  __m512i words = _mm512_cvtepu8_epi16(
      _mm256_maskz_loadu_epi8((__mmask32)first_bytes(pairs), tile + TILE_HEAD_SIZE));
  return (words | _mm512_slli_epi16(words, 4)) & _mm512_set1_epi8(15);
}

/* For each 64-bit value, the sum of those up to it. */
ALWAYS_INLINE __m512i running_sums(__m512i v) {
  const __m512i zero = _mm512_setzero_si512();
  v = _mm512_add_epi64(v, _mm512_alignr_epi64(v, zero, 7));
  v = _mm512_add_epi64(v, _mm512_alignr_epi64(v, zero, 6));
  return _mm512_add_epi64(v, _mm512_alignr_epi64(v, zero, 4));
}

/* Copies a page, and gives its bytes at `offsets`. */
ALWAYS_INLINE __m512i copy_and_pick(uint8_t *to, const uint8_t *from, __m512i offsets) {
  __m512i page[4];
  UNROLL for (int i = 0; i < 4; i++) {
    page[i] = load_wide(from + i * WIDE);
    store_wide(to + i * WIDE, page[i]);
  }
  return _mm512_mask_blend_epi8(_mm512_movepi8_mask(offsets),
                                _mm512_permutex2var_epi8(page[0], offsets, page[1]),
                                _mm512_permutex2var_epi8(page[2], offsets, page[3]));
}

/* The coefficients in `wide` have their addresses in the copy of `from`. They are left to find
 * zeros there, and their values times their steps go to `wide_values`. */
static void unpack_wide(located_tile *found, const uint8_t *tile, const uint8_t *from, size_t copy,
                        uint64_t wide, const tile_scale *scale) {
  UNROLL for (int i = 0; i < 2 * PATCHES; i++) {
    __m512i zero = _mm512_setzero_si512();
    __asm__("" : "+v"(zero)); /* or the compiler makes it a much slower string instruction */
    store_wide(found->wide_values[i], zero);
  }
  for (; wide; wide &= wide - 1) {
    int k = __builtin_ctzll(wide);
    int width = tile_code_size(tile[TILE_HEAD_SIZE + k / 2] >> 4 * (k % 2) & 15);
    uint16_t *address = &found->addresses[address_slot(k)];
    __m512i bits =
        _mm512_mul_epu32(_mm512_setr_epi64(0, 1, 2, 3, 4, 5, 6, 7), _mm512_set1_epi32(width));
    __m512i windows =
        _mm512_add_epi16(_mm512_mullo_epi16(_mm512_srli_epi16(bits, 3), _mm512_set1_epi16(0x0101)),
                         _mm512_set1_epi16(0x0100));
    __m512i v = _mm512_shuffle_epi8(in_all_quarters(load_half(from + (*address - copy))), windows);
    __m512i lower = _mm512_set1_epi16((int16_t)(16 - width));
    v = _mm512_sllv_epi16(v, _mm512_sub_epi16(lower, bits & _mm512_set1_epi16(7)));
    v = _mm512_mullo_epi16(_mm512_srav_epi16(v, lower), _mm512_set1_epi16(scale->lanes.at[k][0]));
    _mm512_mask_storeu_epi16((uint16_t *)found->wide_values + wide_places[k], FIRST_OF_BLOCKS, v);
    *address = 0;
  }
}

/* Gives the tile's length. Its values are copied to `copy`, which counts from the room's start. */
ALWAYS_INLINE size_t locate(located_tile *found, const uint8_t *tile, const tile_run *run,
                            size_t copy) {
  const __m512i zero = _mm512_setzero_si512();
  const __m512i code_sizes =
      in_all_quarters(_mm_setr_epi8(0, 1, 1, 1, 1, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 12));
  const __m512i code_widths =
      in_all_quarters(_mm_setr_epi8(3, 3, 3, 3, 3, 3, 1, 2, 3, 4, 5, 6, 7, 0, 0, 0));
  int pairs = tile_pairs(tile);
  found->dc_base = (int16_t)(tile_dc_base(tile) * run->scale->lanes.at[0][0]);
  __m512i codes = load_codes(tile, pairs);
  uint64_t wide = _mm512_cmpgt_epi8_mask(codes, _mm512_set1_epi8(WIDEST_BYTE_CODE));
  found->has_wide = wide;
  found->is_corner = (pairs <= IDCT_CORNER_PAIRS) & !wide;
  store_wide(found->widths,
             permute_bytes(_mm512_shuffle_epi8(code_widths, codes), &by_member[found->is_corner]));

  /* Offsets are summed within each eight coefficients, and then over the eights. */
  __m512i sizes = _mm512_shuffle_epi8(code_sizes, codes);
  __m512i within = _mm512_mullo_epi64(sizes, _mm512_set1_epi64(0x0101010101010100));
  __m512i totals = _mm512_sad_epu8(sizes, zero), ends = running_sums(totals);
  __m512i starts = _mm512_sub_epi64(ends, totals);
  size_t size =
      (size_t)_mm_cvtsi128_si32(_mm512_castsi512_si128(_mm512_alignr_epi64(ends, ends, 7)));
  const __m512i lowest_byte = in_all_quarters(_mm_set_epi64x(0x0808080808080808, 0));
  __m512i in_page = _mm512_add_epi8(within, _mm512_shuffle_epi8(starts, lowest_byte));
  __m512i offsets[2] = {_mm512_add_epi16(_mm512_unpacklo_epi8(within, zero),
                                         _mm512_shuffle_epi8(starts, _mm512_set1_epi16(0x0100))),
                        _mm512_add_epi16(_mm512_unpackhi_epi8(within, zero),
                                         _mm512_shuffle_epi8(starts, _mm512_set1_epi16(0x0908)))};

  const uint8_t *from = tile + TILE_HEAD_SIZE + pairs;
  uint8_t *to = (uint8_t *)run->room + copy;
  __m512i firsts = copy_and_pick(to, from, in_page);
  for (size_t at = PAGE; at < size; at += PAGE) {
    __m512i pages =
        _mm512_packus_epi16(_mm512_srli_epi16(offsets[0], 8), _mm512_srli_epi16(offsets[1], 8));
    firsts = _mm512_mask_mov_epi8(
        firsts, _mm512_cmpeq_epi8_mask(pages, _mm512_set1_epi8((char)(at / PAGE))),
        copy_and_pick(to + at, from + at, in_page));
  }

  /* A code and a byte are a place among the patterns, where code 0 finds zeros. */
  __m512i named[2] = {_mm512_unpacklo_epi8(firsts, codes), _mm512_unpackhi_epi8(firsts, codes)};
  UNROLL for (int i = 0; i < 2; i++) {
    __mmask32 is_pattern =
        _mm512_cmplt_epu16_mask(named[i], _mm512_set1_epi16(256 + TILE_PATTERNS));
    __m512i in_copy = _mm512_add_epi16(offsets[i], _mm512_set1_epi16((int16_t)copy));
    store_wide(found->addresses + i * WIDE / 2,
               _mm512_mask_slli_epi16(in_copy, is_pattern, named[i], 2));
  }

  if (wide)
    unpack_wide(found, tile, from, copy, wide, run->scale);
  return TILE_HEAD_SIZE + pairs + size;
}

/* ---- Drawing ---- */

typedef struct {
  const located_tile *tile;
  const uint8_t *room;
  bool corner;
} tile_source;

/* Gives the patch's values, with each block's four rows side by side. */
ALWAYS_INLINE __m512i unpack_patch(tile_source source, int patch) {
  const uint8_t *members[8];
  UNROLL for (int i = 0; i < 8; i++) {
    members[i] =
        source.room + source.tile->addresses[address_slot(member_place(source.corner, patch, i))];
  }
  __m512i bits = load_eighths(members);
  __m512i widths = load_wide(source.tile->widths + patch);
  __m512i values =
      _mm512_multishift_epi64_epi8(_mm512_permutexvar_epi64(widths, load_wide(&bit_starts)), bits);
  values = _mm512_gf2p8affine_epi64_epi8(
      values, _mm512_permutexvar_epi64(widths, load_wide(&sign_extensions)), 0);
  values = permute_bytes(values, &by_block);
  __asm__ volatile("" : "+v"(values)); /* or the compiler puts it off until it is waited for */
  return values;
}

ALWAYS_INLINE void draw_as(uint8_t *out, const tile_run *run, const located_tile *tile, bool corner,
                           bool has_wide) {
  tile_source source = {tile, (const uint8_t *)run->room, corner};
  const uint8_t(*steps)[WIDE] = run->scale->bytes + (corner ? 2 * PATCHES : 0);
  const size_t stride = run->stride;
  const int pairs = corner ? 2 : IDCT_PAIRS, count = corner ? CORNER_PATCHES : PATCHES;
  __m512i patches[PATCHES], rows[4][IDCT_PAIRS];
  UNROLL for (int patch = 0; patch < count; patch++) patches[patch] = unpack_patch(source, patch);
  UNROLL for (int pair = 0; pair < pairs; pair++) {
    __m512i in[IDCT_PAIRS];
    UNROLL for (int i = 0; i < pairs; i++) {
      int vector = pairs * pair + i;
      in[i] = _mm512_maddubs_epi16(load_wide(steps[vector]), patches[vector / 2]);
      if (has_wide)
        in[i] = _mm512_add_epi16(in[i], load_wide(tile->wide_values[vector]));
    }
    if (pair == 0)
      in[0] =
          _mm512_mask_add_epi16(in[0], FIRST_OF_BLOCKS, in[0], _mm512_set1_epi16(tile->dc_base));
    transform_columns(rows, pair, in, corner);
  }
  UNROLL for (int y = 0; y < 8; y += 2)
      transform_rows(out + y * stride, stride, rows[y / 2], corner);
}

static __attribute__((noinline)) void draw(uint8_t *restrict out, const located_tile *tile,
                                           const tile_run *run) {
  if (tile->has_wide)
    draw_as(out, run, tile, false, true);
  else if (tile->is_corner)
    draw_as(out, run, tile, true, false);
  else
    draw_as(out, run, tile, false, false);
}

static bool decode_tiles(const dsp_kernels *dsp, const tile_run *run, tile_cursor *cursor) {
  if (!run->scale->has_bytes || run->reduction)
    return narrower()->decode_tiles(dsp, run, cursor);
  located_tile found[2];
  for (int32_t i = 0; i <= run->count; i++) {
    if (i < run->count) {
      const uint8_t *tile = tile_cursor_seek(cursor, run->first + i);
      size_t copy = offsetof(tile_room, copies) + i % 2 * sizeof run->room->copies[0];
      if (!tile || !tile_cursor_pass(cursor, locate(&found[i % 2], tile, run, copy)))
        return false;
    }
    if (i > 0)
      draw(run->out + (i - 1) * TILE_WIDTH, &found[(i - 1) % 2], run);
  }
  return true;
}

static void scale_tiles(tile_scale *scale, const uint16_t steps[TILE_COEFFICIENTS]) {
  for (int k = 0; k < TILE_COEFFICIENTS; k++)
    store_half(scale->lanes.at[k], _mm_set1_epi16((int16_t)steps[k]));
  __m512i low = load_wide(steps), high = load_wide(steps + WIDE / 2);
  scale->has_bytes = !_mm512_cmpgt_epu16_mask(low | high, _mm512_set1_epi16(UINT8_MAX));
  for (int patch = 0; patch < PATCHES + CORNER_PATCHES; patch++) {
    __m512i bytes = _mm512_permutex2var_epi8(low, load_wide(&patch_steps[patch]), high);
    store_wide(scale->bytes[2 * patch], bytes & _mm512_set1_epi16(0x00FF));
    store_wide(scale->bytes[2 * patch + 1], bytes & _mm512_set1_epi16((int16_t)0xFF00));
  }
}

static void place_member(bool corner, int patch, int member) {
  int k = member_place(corner, patch, member);
  by_member[corner].at[8 * member + patch] = k;
  for (int block = 0; block < TILE_BLOCKS; block++) {
    by_block.at[8 * block + member] = 8 * member + block;
    patch_steps[corner * PATCHES + patch].at[8 * block + member] = 2 * k;
  }
  if (!corner)
    wide_places[k] = (2 * patch + member % 2) * WIDE / 2 + member / 2;
}

void tiles_kernels_avx512(dsp_kernels *kernels) {
  for (int member = 0; member < 8; member++) {
    for (int patch = 0; patch < PATCHES; patch++)
      place_member(false, patch, member);
    for (int patch = 0; patch < CORNER_PATCHES; patch++)
      place_member(true, patch, member);
  }
  for (int width = 1; width <= 8; width++)
    for (int i = 0; i < 8; i++) {
      bit_starts.at[8 * (width - 1) + i] = i * width;
      sign_extensions.at[8 * (width - 1) + 7 - i] = 1 << MIN(i, width - 1);
    }
  fill_idct_tables();
  kernels->scale_tiles = scale_tiles;
  kernels->decode_tiles = decode_tiles;
}
