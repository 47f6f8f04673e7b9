/* The colour arithmetic of one pixel, as Pillow rounds it. Every back end uses these functions.
 * They have no branches, so that loops over them vectorise. */
#ifndef STOKER_DSP_ADJUST_H
#define STOKER_DSP_ADJUST_H

#include "dsp/colour.h"

static inline int luma_of(rgb pixel) {
  return (19595 * pixel.red + 38470 * pixel.green + 7471 * pixel.blue + COLOUR_BIAS) >>
         COLOUR_SHIFT;
}

static inline float clamp_float(float value, float low, float high) {
  value = value > low ? value : low;
  return value < high ? value : high;
}

/* Far beyond what turns a difference of 1 into 255. */
#define MOST_FACTOR 1e6

/* A factor of 0 gives `base`, 1 gives `value`, and more goes beyond it. */
static inline int blend(int base, int value, float factor) {
  int blended = (int)((float)base + factor * (float)(value - base));
  blended = MAX(blended, 0);
  return MIN(blended, 255);
}

static inline rgb saturate_pixel(rgb pixel, float factor) {
  int luma = luma_of(pixel);
  return (rgb){blend(luma, pixel.red, factor), blend(luma, pixel.green, factor),
               blend(luma, pixel.blue, factor)};
}

/* A channel is `value` less a share of `depth`, out of 255 * 255. */
static inline int hue_channel(float value, float depth, float share) {
  return (int)(value + 0.5F - depth * clamp_float(share, 0, 255) * (1.0F / (255 * 255)));
}

/* Goes through hue, saturation and value of 8 bits each, and adds `turn` to the hue. Until the last
 * line, the floats hold whole numbers, and their quotients round down as integers' would. */
static inline rgb turn_pixel_hue(rgb pixel, int turn) {
  float red = (float)pixel.red, green = (float)pixel.green, blue = (float)pixel.blue;
  float value = MAX(green, blue), least = MIN(green, blue);
  value = MAX(value, red);
  float chroma = value - MIN(least, red);
  float sixths = green == value ? 2 * chroma + blue - red : 4 * chroma + red - green;
  sixths = red == value ? green - blue : sixths;
  sixths += sixths < 0 ? 6 * chroma : 0;
  int hue = (int)(255 * sixths / (6 * MAX(chroma, 1)));
  float depth = value * (float)(int)(255 * chroma / MAX(value, 1));
  float angle = (float)(6 * ((hue + turn) & 255)); /* 255 to a sixth of the circle */
  return (rgb){hue_channel(value, depth, 2 * 255 - __builtin_fabsf(angle - 3 * 255)),
               hue_channel(value, depth, __builtin_fabsf(angle - 2 * 255) - 255),
               hue_channel(value, depth, __builtin_fabsf(angle - 4 * 255) - 255)};
}

/* Blends a byte with the mean of its 3 x 3 neighbourhood, in which it counts five times. Its
 * neighbours are `across` and `down` bytes away. */
static inline int sharpen_byte(const uint8_t *at, ptrdiff_t across, ptrdiff_t down, float factor) {
  const uint8_t *above = at - down, *below = at + down;
  uint16_t sum = above[-across] + *above + above[across] + at[-across] + 5 * *at + at[across] +
                 below[-across] + *below + below[across] + 6;
  return blend((uint16_t)(sum / 13), *at, factor);
}

#endif
