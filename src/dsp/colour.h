/* JFIF's YCbCr to RGB, as libjpeg-turbo rounds it. */
#ifndef STOKER_DSP_COLOUR_H
#define STOKER_DSP_COLOUR_H

#include "base/bytes.h"

enum {
  COLOUR_SHIFT = 16,
  COLOUR_BIAS = 1 << (COLOUR_SHIFT - 1),
  RED_FROM_CR = 91881,
  GREEN_FROM_CB = -22554,
  GREEN_FROM_CR = -46802,
  BLUE_FROM_CB = 116130
};

typedef struct {
  int red, green, blue;
} rgb;

static inline rgb rgb_from_ycc(int luma, int cb, int cr) {
  int base = (luma << COLOUR_SHIFT) + COLOUR_BIAS, b = cb - 128, r = cr - 128;
  return (rgb){clamp((base + RED_FROM_CR * r) >> COLOUR_SHIFT, 0, 255),
               clamp((base + GREEN_FROM_CB * b + GREEN_FROM_CR * r) >> COLOUR_SHIFT, 0, 255),
               clamp((base + BLUE_FROM_CB * b) >> COLOUR_SHIFT, 0, 255)};
}

#endif
