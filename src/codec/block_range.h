/* The limits on a block's coefficients, within which tiles decode as libjpeg-turbo does and the
 * JPEG can be written again. See docs/format.md. */
#ifndef STOKER_CODEC_BLOCK_RANGE_H
#define STOKER_CODEC_BLOCK_RANGE_H

#include <stdbool.h>
#include <stddef.h>

#include "dsp/tile.h"

/* The limits for one quantisation table. All is in row-major order. */
typedef struct {
  _Alignas(32) uint16_t quant[TILE_COEFFICIENTS];
  uint16_t below[TILE_COEFFICIENTS]; /* how far under zero a value may be */
  uint16_t span[TILE_COEFFICIENTS];  /* from there to its greatest */
} block_range;

void block_range_init(block_range *range, const uint16_t quant[TILE_COEFFICIENTS]);

/* Whether all of `count` blocks, one after another, keep to the limits. */
bool block_range_holds(const block_range *range, const int16_t *blocks, size_t count);

#endif
