/* The steps that all versions of pack_tile share. */
#ifndef STOKER_DSP_PACK_H
#define STOKER_DSP_PACK_H

#include <stdlib.h>

#include "dsp/kernels.h"

/* What decides a coefficient's code. */
typedef struct {
  int nonzero, sum; /* of magnitudes */
  int bits;         /* the values ORed together, with the negative ones inverted */
} value_summary;

static inline value_summary summarise(const int16_t values[TILE_BLOCKS]) {
  value_summary summary = {0};
  for (int block = 0; block < TILE_BLOCKS; block++) {
    summary.nonzero += values[block] != 0;
    summary.sum += abs(values[block]);
    summary.bits |= values[block] < 0 ? ~values[block] : values[block];
  }
  return summary;
}

/* The narrowest width that has a code, and holds these bits and a sign. */
static inline int width_for(int bits) {
  int width = 33 - __builtin_clz(bits | 1);
  return width == 11 ? TILE_WIDEST : width;
}

/* Takes the middle of the DC values out of them, and gives it. */
static inline int take_dc_base(int16_t values[TILE_BLOCKS]) {
  int low = values[0], high = values[0];
  for (int block = 1; block < TILE_BLOCKS; block++) {
    low = MIN(low, values[block]);
    high = MAX(high, values[block]);
  }
  int base = (low + high + 1) >> 1;
  for (int block = 0; block < TILE_BLOCKS; block++)
    values[block] -= base;
  return base;
}

/* Writes the head, clears the codes, and gives the place of the first values. */
static inline uint8_t *begin_tile(uint8_t *tile, int last_coefficient, int dc_base) {
  int pairs = last_coefficient / 2 + 1;
  store_u16(tile, (unsigned)dc_base << TILE_PAIR_BITS | (pairs - 1));
  memset(tile + TILE_HEAD_SIZE, 0, TILE_COEFFICIENTS / 2);
  return tile + TILE_HEAD_SIZE + pairs;
}

/* Writes coefficient `k`, given as the `width` bytes of `packed`, and gives the place after it. */
static inline uint8_t *put_coefficient(uint8_t *tile, uint8_t *to, int k, bool is_pattern,
                                       int width, unsigned __int128 packed) {
  int code;
  if (is_pattern) {
    int number = tile_pattern_number((uint32_t)packed);
    code = 1 + number / 256;
    *to++ = number % 256;
  } else {
    code = tile_width_code(width);
    memcpy(to, &packed, sizeof packed);
    to += width;
  }
  tile[TILE_HEAD_SIZE + k / 2] |= code << 4 * (k % 2);
  return to;
}

/* ---- For vectors, which first gather and summarise all the coefficients ---- */

typedef struct {
  int16_t values[TILE_COEFFICIENTS][TILE_BLOCKS]; /* in zigzag order */
  int16_t nonzero[TILE_COEFFICIENTS], sum[TILE_COEFFICIENTS], bits[TILE_COEFFICIENTS]; /* by row */
} gathered_tile;

/* Packs eight values, from two runs of four that are packed. */
static inline unsigned __int128 join_fours(uint64_t low, uint64_t high, int width) {
  return (unsigned __int128)(high >> (64 - 4 * width)) << 64 | (low | high << 4 * width);
}

typedef unsigned __int128 bit_packer(const int16_t values[TILE_BLOCKS], int width);

/* Writes the tile, and gives its length. */
ALWAYS_INLINE size_t write_gathered(uint8_t *tile, gathered_tile *gathered, bit_packer *pack_bits) {
  int dc_base = take_dc_base(gathered->values[0]);
  value_summary dc = summarise(gathered->values[0]);
  gathered->nonzero[0] = dc.nonzero;
  gathered->sum[0] = dc.sum;
  gathered->bits[0] = dc.bits;

  uint64_t present = 0;
  for (int k = 0; k < TILE_COEFFICIENTS; k++)
    present |= (uint64_t)(gathered->nonzero[tile_zigzag[k]] != 0) << k;

  uint8_t *to = begin_tile(tile, 63 - __builtin_clzll(present | 1), dc_base);
  for (; present; present &= present - 1) {
    int k = __builtin_ctzll(present), place = tile_zigzag[k];
    bool is_pattern = tile_is_pattern(gathered->nonzero[place], gathered->sum[place]);
    int width = is_pattern ? TILE_PATTERN_WIDTH : width_for(gathered->bits[place]);
    to = put_coefficient(tile, to, k, is_pattern, width, pack_bits(gathered->values[k], width));
  }
  return to - tile;
}

#endif
