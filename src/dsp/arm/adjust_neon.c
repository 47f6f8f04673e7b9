/* The loops of dsp/adjust_loops.h need no version here: the C ones are compiled to NEON. */
#include "dsp/arm/neon.h"

/* One instruction looks up 64 entries, and leaves alone the bytes whose places lie beyond them. */
static void look_up(uint8_t *restrict bytes, int32_t count, const uint8_t table[256]) {
  enum { PART = 64 };
  /* Not an array, which GCC would keep in memory. */
  const uint8x16x4_t first = vld1q_u8_x4(table), second = vld1q_u8_x4(table + PART);
  const uint8x16x4_t third = vld1q_u8_x4(table + 2 * PART), fourth = vld1q_u8_x4(table + 3 * PART);
  for (ptrdiff_t x = 0; x < count; x += 16) {
    uint8x16_t places = vld1q_u8(bytes + x), found = vqtbl4q_u8(first, places);
    found = vqtbx4q_u8(found, second, places - PART);
    found = vqtbx4q_u8(found, third, places - 2 * PART);
    vst1q_u8(bytes + x, vqtbx4q_u8(found, fourth, places - 3 * PART));
  }
}

void adjust_kernels_neon(dsp_kernels *kernels) {
  kernels->look_up = look_up;
}
