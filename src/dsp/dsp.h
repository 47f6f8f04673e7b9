/* The kernels. The table is filled with C, and then overridden for each instruction set. Every
 * version of a kernel gives the same bytes. */
#ifndef STOKER_DSP_DSP_H
#define STOKER_DSP_DSP_H

#include <stddef.h>

#include "base/cpu.h"
#include "dsp/tile.h"

/* Row kernels may read and write this many bytes after each row that they are given. */
enum { ROW_SLACK = 64 };

typedef struct {
  /* Packs eight blocks of 64 coefficients in row-major order, each from -1024 to 1023, and gives
   * the tile's length. `tile` has room for TILE_MAX_SIZE + TILE_SLACK bytes. */
  size_t (*pack_tile)(uint8_t *tile, const int16_t *const blocks[TILE_BLOCKS]);
} dsp_kernels;

/* The best kernels for this processor. */
const dsp_kernels *dsp_best(void);

#endif
