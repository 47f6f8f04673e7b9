#include "dsp/adjust_loops.h"

static void look_up(uint8_t *restrict bytes, int32_t count, const uint8_t table[256]) {
  for (int32_t x = 0; x < count; x++)
    bytes[x] = table[bytes[x]];
}

void adjust_kernels_c(dsp_kernels *kernels) {
  enter_adjust_loops(kernels);
  kernels->look_up = look_up;
}
