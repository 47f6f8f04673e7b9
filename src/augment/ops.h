/* The operations of a plan that change values, and zooming: their parameters, and the arithmetic
 * that every back end shares. With two or four channels, the last is alpha, which the colour
 * operations keep.
 */
#ifndef STOKER_AUGMENT_OPS_H
#define STOKER_AUGMENT_OPS_H

#include "base/random.h"
#include "codec/rect.h"
#include "dsp/adjust.h"
#include "dsp/border.h"
#include "dsp/floats.h"
#include "dsp/value_map.h"
#include "dsp/weights.h"

/* The channels that aren't alpha. */
static inline int colour_channels(int channels) {
  return channels < RGB_CHANNELS ? 1 : RGB_CHANNELS;
}

/* ---- Zooming: a nearest warp that neither turns nor shears ---- */

typedef struct {
  double first, step; /* where the outputs' centres lie in the input */
} zoom_axis;

typedef struct {
  zoom_axis x, y;
  border border;
} plan_zoom;

/* Gives each output's input, or -1 for the fill. A round scale puts whole rows exactly between two
 * inputs, and only adding up the steps, as Pillow does, takes the same one of them. */
static inline void zoom_places(int32_t *places, int32_t count, zoom_axis axis, int mode,
                               int32_t size) {
  double at = axis.first;
  for (int32_t i = 0; i < count; i++, at += axis.step) {
    double near = MIN(at, 0x1p30);
    near = MAX(near, -0x1p30);
    places[i] = border_source(mode, (int32_t)near - (near < (int32_t)near), size);
  }
}

/* ---- Tones: a table for each channel ---- */

typedef enum {
  TONE_BRIGHTNESS,
  TONE_SOLARIZE,
  TONE_POSTERIZE,
  TONE_CONTRAST, /* from here on, the table depends on the image */
  TONE_AUTOCONTRAST,
  TONE_EQUALIZE
} tone_kind;

typedef struct {
  int32_t kind;
  float amount; /* a factor, a threshold, or the bits to keep */
} plan_tone;

static inline bool tone_needs_facts(plan_tone tone) {
  return tone.kind >= TONE_CONTRAST;
}

/* What a table's entry may depend on. It is of the channel, but for contrast of luma. */
typedef struct {
  uint32_t mean;
  int32_t least, most;
  uint32_t below_most, below; /* the pixels under the highest value, and under the entry's own */
} tone_facts;

static inline uint32_t rounded_mean(uint64_t sum, uint32_t count) {
  return (uint32_t)((2 * sum + count) / (2 * (uint64_t)count));
}

/* All the facts, for the entry of `byte`. */
static inline tone_facts tone_facts_of(const uint32_t histogram[256], int byte) {
  tone_facts facts = {0, 255, 0, 0, 0};
  uint64_t sum = 0;
  uint32_t seen = 0;
  for (int value = 0; value < 256; value++) {
    uint32_t count = histogram[value];
    facts.below = value == byte ? seen : facts.below;
    if (count) {
      facts.least = MIN(facts.least, value);
      facts.most = value;
      facts.below_most = seen;
    }
    seen += count;
    sum += (uint64_t)count * value;
  }
  facts.mean = rounded_mean(sum, MAX(seen, 1));
  return facts;
}

static inline int tone_entry(plan_tone tone, const tone_facts *facts, int byte) {
  switch ((tone_kind)tone.kind) {
  case TONE_BRIGHTNESS:
    return blend(0, byte, tone.amount);
  case TONE_SOLARIZE:
    return (float)byte < tone.amount ? byte : 255 - byte;
  case TONE_POSTERIZE:
    return byte & 0xFF00 >> (int)tone.amount;
  case TONE_CONTRAST:
    return blend((int)facts->mean, byte, tone.amount);
  case TONE_AUTOCONTRAST:
    if (facts->least < facts->most) {
      double scale = 255.0 / (facts->most - facts->least);
      return clamp((int)(byte * scale - facts->least * scale), 0, 255);
    }
    break;
  case TONE_EQUALIZE:
    if (facts->below_most >= 255) {
      uint32_t step = facts->below_most / 255;
      return (int)MIN((facts->below + step / 2) / step, 255);
    }
    break;
  }
  return byte;
}

/* ---- Blur: down and then across, over a reflected border, each pass rounded by round_sum ---- */

enum { BLUR_MOST_REACH = 127 };

typedef struct {
  int32_t across, down; /* the taps on each side of the middle one */
  double falloff;       /* a tap at distance d weighs this to the power of d * d */
} plan_blur;

/* Gives the weights at distances 0 to `reach`, and the last distance whose weight is not 0. Their
 * sums from the outside are rounded, so that they add up to exactly WEIGHT_ONE. */
static inline int32_t blur_weights(int16_t *weights, int32_t reach, double falloff) {
  double side = 0, curve = 1, ratio = falloff;
  for (int32_t d = 1; d <= reach; d++, ratio *= falloff * falloff)
    side += curve *= ratio;
  double scale = WEIGHT_ONE / (1 + 2 * side);
  int32_t outer = (int32_t)(side * scale + 0.5), last = 0;
  weights[0] = (int16_t)(WEIGHT_ONE - 2 * outer);
  curve = 1, ratio = falloff;
  for (int32_t d = 1; d <= reach; d++, ratio *= falloff * falloff) {
    side -= curve *= ratio;
    int32_t further = (int32_t)(side * scale + 0.5);
    weights[d] = (int16_t)(outer - further);
    last = outer ? d : last;
    outer = further;
  }
  return last;
}

/* ---- Erasing ---- */

typedef struct {
  rect box;
  uint64_t key;
  float value[MAX_CHANNELS], spread[MAX_CHANNELS]; /* of noise: its mean and its deviation */
  bool noisy;
  /* The values are those of the batch, not bytes. Only other erasings come after such a one. */
  bool scaled;
} plan_erasing;

/* Within about 0.001 of the normal distribution, in integers: a count of 48 random bits, with the
 * steps between counts smoothed by two random bytes. */
static inline float normal_noise(uint64_t key, uint32_t number) {
  const float deviation = 892.94F; /* of `sum`: the root of 12 * 256^2 + (256^2 - 1) / 6 */
  uint64_t bits = random_mix(key + number * RANDOM_STEP);
  int sum = 256 * (__builtin_popcountll(bits >> 16) - 24) + (uint8_t)bits - (uint8_t)(bits >> 8);
  return (float)sum * (1 / deviation);
}

/* The bits of an erased element, where `pixel` counts within the box. `table` is the channel's in
 * the value map, or NULL for bytes. Noise wraps in a byte, as PyTorch's does. */
static inline uint32_t erased_element(const plan_erasing *erasing, int channel, uint32_t pixel,
                                      stoker_dtype dtype, const uint32_t *table) {
  float value = erasing->value[channel];
  if (erasing->noisy)
    value += erasing->spread[channel] * normal_noise(erasing->key, pixel * MAX_CHANNELS + channel);
  if (erasing->scaled)
    return to_dtype(value, dtype);
  /* Processors disagree on what is too large for an int. All such floats are multiples of 256. */
  uint8_t byte = __builtin_fabsf(value) < 0x1p31F ? (uint8_t)(int)value : 0;
  return table ? table[byte] : byte;
}

#endif
