#include "dsp/value_map.h"

#include <math.h>

#include "base/bytes.h"

static uint32_t bits_of(float value) {
  return load_u32(&value);
}

/* Drops the low `count` bits, rounding half to even. */
static uint32_t drop_bits(uint32_t bits, int count) {
  return (bits + (1U << (count - 1)) - 1 + (bits >> count & 1)) >> count;
}

static uint32_t to_float16(float value) {
  enum { INFINITE = 0x7C00, DROPPED = 23 - 10, EXPONENT_GAP = (127 - 15) << 23 };
  uint32_t sign = bits_of(value) >> 31 << 15;
  float size = fabsf(value);
  if (size >= 0x1p16F)
    return sign | INFINITE;
  if (size < 0x1p-14F)
    return sign | (uint32_t)lrintf(size * 0x1p24F);
  return sign | drop_bits(bits_of(size) - EXPONENT_GAP, DROPPED);
}

static uint32_t to_dtype(float value, stoker_dtype dtype) {
  if (dtype == STOKER_DTYPE_FLOAT16)
    return to_float16(value);
  return dtype == STOKER_DTYPE_BFLOAT16 ? drop_bits(bits_of(value), 16) : bits_of(value);
}

static float compute(const value_map *map, int channel, float byte) {
  float centred = fmaf(byte, map->unit_high, byte * map->unit_low) - map->mean[channel];
  float guess = centred * map->inverse[channel];
  return fmaf(fmaf(-guess, map->std[channel], centred), map->inverse[channel], guess);
}

void value_map_build(value_map *map, stoker_dtype dtype, bool scaled, const normalization *steps,
                     size_t count) {
  double unit = scaled ? 1.0 / 255 : 1;
  *map = (value_map){.dtype = dtype, .computable = true, .unit_high = (float)unit};
  map->unit_low = (float)(unit - map->unit_high);
  for (int channel = 0; channel < CHANNELS; channel++) {
    map->mean[channel] = count ? steps[0].mean[channel] : 0;
    map->std[channel] = count ? steps[0].std[channel] : 1;
    map->inverse[channel] = 1 / map->std[channel];
    for (int byte = 0; byte < 256; byte++) {
      float value = scaled ? (float)byte / 255 : (float)byte;
      for (size_t i = 0; i < count; i++)
        value = (value - steps[i].mean[channel]) / steps[i].std[channel];
      map->table[channel][byte] = to_dtype(value, dtype);
      map->computable &= bits_of(compute(map, channel, (float)byte)) == bits_of(value);
    }
  }
}
