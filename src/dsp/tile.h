/* The layout of a tile: the quantised coefficients of 4x2 blocks. See docs/format.md. */
#ifndef STOKER_DSP_TILE_H
#define STOKER_DSP_TILE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/bytes.h"

enum {
  TILE_WIDTH = 32,
  TILE_HEIGHT = 16,
  TILE_BLOCKS = 8,
  TILE_COEFFICIENTS = 64,
  TILES_IN_GROUP = 4,
  MOST_REDUCTION = 3, /* halvings, after which a block is one sample */

  TILE_HEAD_SIZE = 2,
  TILE_PAIR_BITS = 5, /* of the head; the DC base has the rest */
  TILE_PATTERN_CODES = 5,
  TILE_PATTERN_WIDTH = 4,
  TILE_PATTERNS = 256 * TILE_PATTERN_CODES,
  TILE_WIDEST = 12,
  TILE_MAX_SIZE = TILE_HEAD_SIZE + TILE_COEFFICIENTS / 2 + TILE_COEFFICIENTS * TILE_WIDEST,
  TILE_SLACK = 16 /* kernels may touch this many bytes after a tile */
};

/* One value for each coefficient, in zigzag order, and each block, at its tile_lane. */
typedef struct {
  _Alignas(32) int16_t at[TILE_COEFFICIENTS][TILE_BLOCKS];
} tile_values;

/* A quantisation table, as the scale_tiles kernel lays it out. */
typedef struct {
  tile_values lanes;
  /* For kernels that multiply bytes, in an order of their own. */
  _Alignas(64) uint8_t bytes[20][64];
  bool has_bytes;
} tile_scale;

/* Memory for decoding, in which one 16-bit offset reaches both a pattern and a tile's own bytes. */
typedef struct {
  _Alignas(64) uint32_t patterns[256 + TILE_PATTERNS]; /* by code and byte */
  uint8_t copies[2][TILE_COEFFICIENTS * TILE_WIDEST + 64];
} tile_room;

/* Blocks lie in the order 0 1 4 5 2 3 6 7, from which vector IDCTs get whole rows of samples with
 * no move between a vector's halves. The map is its own inverse. */
static inline int tile_lane(int block) {
  return (block & 1) | (block & 2) << 1 | (block & 4) >> 1;
}

/* For each place in zigzag order, the place in row-major order. */
extern const uint8_t tile_zigzag[TILE_COEFFICIENTS];

/* The other way round. In the header, so that unrolled kernels get constant addresses. */
/* clang-format off */
static const uint8_t tile_zigzag_place[8][8] = {
    { 0,  1,  5,  6, 14, 15, 27, 28},
    { 2,  4,  7, 13, 16, 26, 29, 42},
    { 3,  8, 12, 17, 25, 30, 41, 43},
    { 9, 11, 18, 24, 31, 40, 44, 53},
    {10, 19, 23, 32, 39, 45, 52, 54},
    {20, 22, 33, 38, 46, 51, 55, 60},
    {21, 34, 37, 47, 50, 56, 59, 61},
    {35, 36, 48, 49, 57, 58, 62, 63}};
/* clang-format on */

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

static inline int tile_width_code(int width) {
  return width > 10 ? 15 : width + 4;
}

/* Whether eight values with this many nonzero, and this sum of magnitudes, are a pattern. */
static inline bool tile_is_pattern(int nonzero, int sum) {
  return nonzero > 0 && sum <= (nonzero == 1 ? 7 : nonzero == 2 ? 4 : 3);
}

/* The length of the tile that starts here. */
size_t tile_size(const uint8_t *tile);

/* The tables below are ready once anyone has a table of kernels. */
void tile_tables_init(void);

/* Each pattern, as its eight values at a width of 4. */
extern uint32_t tile_patterns[TILE_PATTERNS];

/* Gives the eight blocks' values of a coefficient, whose bytes are at `from`. */
static inline void tile_take_values(int32_t values[TILE_BLOCKS], int code, const uint8_t *from) {
  int width = tile_code_size(code);
  uint8_t pattern[2 * sizeof(uint32_t)] = {0};
  if (code <= TILE_PATTERN_CODES) {
    store_u32(pattern, code ? tile_patterns[256 * (code - 1) + *from] : 0);
    from = pattern;
    width = TILE_PATTERN_WIDTH;
  }
  for (int block = 0, bit = 0; block < TILE_BLOCKS; block++, bit += width)
    values[block] = (int32_t)(load_u32(from + bit / 8) << (32 - width - bit % 8)) >> (32 - width);
}

/* Readies a room for any number of uses, by one thread at a time. */
void tile_room_init(tile_room *room);

/* The number of a pattern, which must be one. */
int tile_pattern_number(uint32_t pattern);

#endif
