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

/* The same in 16 bits, for vectors. Red and blue take twice their chroma, times a factor of 15
 * bits. Green's factors are halved and negated, and split into a coarse and a fine byte. No result
 * changes, which the kernels' test shows by trying them all. */
enum {
  RED_FROM_TWICE_CR = (RED_FROM_CR + 2) / 4,
  BLUE_FROM_TWICE_CB = (BLUE_FROM_CB + 2) / 4,
  GREEN_PART = 256,
  GREEN_COARSE_CB = -GREEN_FROM_CB / 2 / GREEN_PART,
  GREEN_COARSE_CR = -GREEN_FROM_CR / 2 / GREEN_PART,
  GREEN_FINE_CB = -GREEN_FROM_CB / 2 % GREEN_PART,
  GREEN_FINE_CR = -GREEN_FROM_CR / 2 % GREEN_PART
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
