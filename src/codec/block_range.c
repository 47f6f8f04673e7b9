#include "codec/block_range.h"

#include "base/bytes.h"

enum { NORM_LIMIT = 2047, LARGEST_VALUE = 1023, SIGN = 0x8000 };

/* No single product may reach the norm's limit. With that checked, products fit in 16 bits and the
 * sum of their squares in 32, so the loop below is a few vector instructions. */
void block_range_init(block_range *range, const uint16_t quant[TILE_COEFFICIENTS]) {
  for (int k = 0; k < TILE_COEFFICIENTS; k++) {
    int most = (NORM_LIMIT - 1) / MAX(quant[k], 1);
    range->quant[k] = quant[k];
    range->below[k] = MIN(most, LARGEST_VALUE + (k == 0));
    range->span[k] = range->below[k] + MIN(most, LARGEST_VALUE);
  }
}

bool block_range_holds(const block_range *range, const int16_t *blocks, size_t count) {
  for (; count > 0; count--, blocks += TILE_COEFFICIENTS) {
    uint16_t excess = 0; /* has its sign set once a value is too low or too high */
    uint32_t squares = 0;
    for (int k = 0; k < TILE_COEFFICIENTS; k++) {
      uint16_t raised = (uint16_t)(blocks[k] + range->below[k]);
      excess |= (uint16_t)(range->span[k] - raised) | raised;
      int16_t product = (int16_t)(blocks[k] * range->quant[k]);
      squares += (uint32_t)(product * product);
    }
    if (excess & SIGN || squares >= NORM_LIMIT * NORM_LIMIT)
      return false;
  }
  return true;
}
