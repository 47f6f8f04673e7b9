/* The layout of a tile: the quantised coefficients of 4x2 blocks. See docs/format.md. */
#ifndef STOKER_DSP_TILE_H
#define STOKER_DSP_TILE_H

#include <stdint.h>

enum {
  TILE_WIDTH = 32,
  TILE_HEIGHT = 16,
  TILE_BLOCKS = 8,
  TILE_COEFFICIENTS = 64,
  TILES_IN_GROUP = 4,

  TILE_HEAD_SIZE = 2,
  TILE_PAIR_BITS = 5, /* of the head; the DC base has the rest */
  TILE_PATTERN_CODES = 5,
  TILE_PATTERN_WIDTH = 4,
  TILE_PATTERNS = 256 * TILE_PATTERN_CODES,
  TILE_WIDEST = 12,
  TILE_MAX_SIZE = TILE_HEAD_SIZE + TILE_COEFFICIENTS / 2 + TILE_COEFFICIENTS * TILE_WIDEST,
  TILE_SLACK = 16 /* kernels may touch this many bytes after a tile */
};

/* One value for each coefficient, in zigzag order, and each block. */
typedef struct {
  _Alignas(32) int16_t at[TILE_COEFFICIENTS][TILE_BLOCKS];
} tile_values;

/* For each place in zigzag order, the place in row-major order. */
extern const uint8_t tile_zigzag[TILE_COEFFICIENTS];

/* How many pairs of coefficients a tile lists: 1 to 32. */
static inline int tile_pairs(const uint8_t *tile) {
  return (tile[0] & ((1 << TILE_PAIR_BITS) - 1)) + 1;
}

static inline int tile_dc_base(const uint8_t *tile) {
  return (int16_t)(tile[0] | tile[1] << 8) >> TILE_PAIR_BITS;
}

/* The bytes that follow a code, which from code 6 on is also the width of each value. */
static inline int tile_code_size(int code) {
  return code <= TILE_PATTERN_CODES ? code != 0 : code == 15 ? TILE_WIDEST : code - 4;
}

#endif
