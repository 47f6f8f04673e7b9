/* How vectors unpack a coefficient with no branch on its code. Sixteen bytes hold the 12 at the
 * coefficient, and then the pattern that its first byte would name. A shuffle picks the two bytes
 * around each value, from whichever the code means, and two shifts cut the value out. */
#ifndef STOKER_DSP_UNPACK_H
#define STOKER_DSP_UNPACK_H

#include "dsp/kernels.h"

typedef struct {
  uint8_t windows[2 * TILE_BLOCKS]; /* the shuffle */
  int16_t raise[TILE_BLOCKS];       /* the shift that moves each value to the top of its window */
  int32_t width, size;              /* the bits of a value, and the bytes after the code */
  const uint32_t *patterns;         /* by that first byte */
} code_recipe;

static inline code_recipe recipe_for(int code) {
  bool is_pattern = code >= 1 && code <= TILE_PATTERN_CODES;
  code_recipe recipe = {.width = is_pattern ? TILE_PATTERN_WIDTH : tile_code_size(code),
                        .size = tile_code_size(code),
                        .patterns = tile_patterns + (is_pattern ? 256 * (code - 1) : 0)};
  for (int lane = 0; lane < TILE_BLOCKS; lane++) {
    int bit = tile_lane(lane) * recipe.width, byte = bit / 8 + (is_pattern ? TILE_WIDEST : 0);
    recipe.windows[2 * lane] = byte;
    recipe.windows[2 * lane + 1] = byte + 1;
    recipe.raise[lane] = (int16_t)(16 - recipe.width - bit % 8);
  }
  return recipe;
}

#endif
