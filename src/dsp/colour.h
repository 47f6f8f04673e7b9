/* JFIF's YCbCr to RGB, as libjpeg-turbo rounds it. */
#ifndef STOKER_DSP_COLOUR_H
#define STOKER_DSP_COLOUR_H

enum {
  COLOUR_SHIFT = 16,
  COLOUR_BIAS = 1 << (COLOUR_SHIFT - 1),
  RED_FROM_CR = 91881,
  GREEN_FROM_CB = -22554,
  GREEN_FROM_CR = -46802,
  BLUE_FROM_CB = 116130
};

#endif
