/* The kernels that the compiler vectorises well by itself. The file of each instruction set
 * includes this, and so has them compiled with its own flags. */
#ifndef STOKER_DSP_ADJUST_LOOPS_H
#define STOKER_DSP_ADJUST_LOOPS_H

#include "dsp/adjust.h"
#include "dsp/kernels.h"

static void rgb_to_luma(uint8_t *restrict out, const uint8_t *in, size_t stride, int32_t count) {
  for (int32_t x = 0; x < count; x++)
    out[x] = luma_of((rgb){in[x], in[stride + x], in[2 * stride + x]});
}

static void saturate(uint8_t *restrict red, uint8_t *restrict green, uint8_t *restrict blue,
                     int32_t count, float factor) {
  for (int32_t x = 0; x < count; x++) {
    rgb made = saturate_pixel((rgb){red[x], green[x], blue[x]}, factor);
    red[x] = made.red, green[x] = made.green, blue[x] = made.blue;
  }
}

static void turn_hue(uint8_t *restrict red, uint8_t *restrict green, uint8_t *restrict blue,
                     int32_t count, int turn) {
  for (int32_t x = 0; x < count; x++) {
    rgb made = turn_pixel_hue((rgb){red[x], green[x], blue[x]}, turn);
    red[x] = made.red, green[x] = made.green, blue[x] = made.blue;
  }
}

static void sharpen(uint8_t *restrict out, const uint8_t *in, int32_t width, int32_t count,
                    float factor) {
  for (int32_t x = 0; x < count; x++)
    out[x] = sharpen_byte(in + x, 1, width, factor);
}

static byte_survey survey(const uint8_t *in, int32_t count) {
  uint32_t sum = 0;
  uint8_t least = 255, most = 0;
  for (int32_t x = 0; x < count; x++) {
    least = MIN(least, in[x]);
    most = MAX(most, in[x]);
    sum += in[x];
  }
  return (byte_survey){sum, least, most};
}

static void enter_adjust_loops(dsp_kernels *kernels) {
  kernels->rgb_to_luma = rgb_to_luma;
  kernels->saturate = saturate;
  kernels->turn_hue = turn_hue;
  kernels->sharpen = sharpen;
  kernels->survey = survey;
}

#endif
