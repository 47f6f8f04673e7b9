/* libjpeg-turbo's accurate integer IDCT is linear between its two roundings, so each pass is a
 * product with this matrix. docs/format.md says what wraps and what saturates. */
#ifndef STOKER_DSP_IDCT_H
#define STOKER_DSP_IDCT_H

#include <stdint.h>

enum {
  IDCT_COLUMN_SHIFT = 11,
  IDCT_COLUMN_BIAS = 1 << (IDCT_COLUMN_SHIFT - 1),
  IDCT_ROW_SHIFT = 18,
  IDCT_ROW_BIAS = (1 << (IDCT_ROW_SHIFT - 1)) + (128 << IDCT_ROW_SHIFT)
};

/* Outputs 0 to 3. Output 7 - i is output i with the odd inputs negated. */
/* clang-format off */
static const int16_t idct_matrix[4][8] = {
    {8192, 11363,  10703,   9633,  8192,   6437,   4433,   2260},
    {8192,  9633,   4433,  -2259, -8192, -11362, -10704,  -6436},
    {8192,  6437,  -4433, -11362, -8192,   2261,  10704,   9633},
    {8192,  2260, -10703,  -6436,  8192,   9633,  -4433, -11363}};
/* clang-format on */

/* A tile's first five pairs in zigzag order lie in a block's top left 4x4 corner. */
enum { IDCT_CORNER_PAIRS = 5 };

/* Vectors multiply and add two inputs at once. These go together, in a whole block and in its
 * corner. */
static const int idct_partners[2][4][2] = {{{0, 4}, {2, 6}, {1, 3}, {5, 7}}, {{0, 2}, {1, 3}}};

#endif
