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

#endif
