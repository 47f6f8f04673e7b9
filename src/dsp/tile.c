/* The tables that tiles are read and written by. */
#include "dsp/tile.h"

#include <string.h>

const uint8_t tile_zigzag[TILE_COEFFICIENTS] = {
    0,  1,  8,  16, 9,  2,  3,  10, 17, 24, 32, 25, 18, 11, 4,  5,  12, 19, 26, 33, 40, 48,
    41, 34, 27, 20, 13, 6,  7,  14, 21, 28, 35, 42, 49, 56, 57, 50, 43, 36, 29, 22, 15, 23,
    30, 37, 44, 51, 58, 59, 52, 45, 38, 31, 39, 46, 53, 60, 61, 54, 47, 55, 62, 63};

uint32_t tile_patterns[TILE_PATTERNS];

enum { SLOT_BITS = 13, SLOTS = 1 << SLOT_BITS };

/* Open addressing. A slot holds a pattern's number plus one, or 0. */
static uint16_t pattern_slots[SLOTS];
static uint8_t pair_sizes[256];

static uint32_t first_slot(uint32_t pattern) {
  return pattern * 0x9E3779B1U >> (32 - SLOT_BITS);
}

int tile_pattern_number(uint32_t pattern) {
  uint32_t slot = first_slot(pattern);
  while (tile_patterns[pattern_slots[slot] - 1] != pattern)
    slot = (slot + 1) % SLOTS;
  return pattern_slots[slot] - 1;
}

/* Lists, in rising order, the patterns whose values above `block` are those in `pattern`. */
/* NOLINTNEXTLINE(misc-no-recursion): eight levels deep */
static int list_patterns(int count, uint32_t pattern, int block, int nonzero, int sum) {
  if (nonzero && !tile_is_pattern(nonzero, sum))
    return count;
  if (block < 0) {
    tile_patterns[count] = pattern;
    return count + (nonzero > 0);
  }
  for (uint32_t bits = 0; bits < 16; bits++)
    count = list_patterns(count, pattern | bits << TILE_PATTERN_WIDTH * block, block - 1,
                          nonzero + (bits != 0), sum + (int)(bits < 8 ? bits : 16 - bits));
  return count;
}

void tile_tables_init(void) {
  int count = list_patterns(0, 0, TILE_BLOCKS - 1, 0, 0);
  for (int number = 0; number < count; number++) {
    uint32_t slot = first_slot(tile_patterns[number]);
    while (pattern_slots[slot])
      slot = (slot + 1) % SLOTS;
    pattern_slots[slot] = number + 1;
  }
  for (int codes = 0; codes < 256; codes++)
    pair_sizes[codes] = tile_code_size(codes & 15) + tile_code_size(codes >> 4);
}

void tile_room_init(tile_room *room) {
  memset(room, 0, sizeof *room);
  memcpy(room->patterns + 256, tile_patterns, sizeof tile_patterns);
}

size_t tile_size(const uint8_t *tile) {
  int pairs = tile_pairs(tile);
  size_t size = TILE_HEAD_SIZE + pairs;
  for (int pair = 0; pair < pairs; pair++)
    size += pair_sizes[tile[TILE_HEAD_SIZE + pair]];
  return size;
}
