/* The float types of a batch, as their bits. Every back end rounds by these. */
#ifndef STOKER_DSP_FLOATS_H
#define STOKER_DSP_FLOATS_H

#include <stoker/stoker.h>

#include "base/bytes.h"

enum { FLOAT16_INFINITE = 0x7C00, FLOAT16_DROPPED = 23 - 10, FLOAT16_GAP = (127 - 15) << 23 };

static inline uint32_t bits_of(float value) {
  uint32_t bits;
  __builtin_memcpy(&bits, &value, sizeof bits);
  return bits;
}

static inline float float_of(uint32_t bits) {
  float value;
  __builtin_memcpy(&value, &bits, sizeof value);
  return value;
}

/* Half to even, for a value from 0 to 2^22. */
static inline uint32_t round_float(float value) {
  return bits_of(value + 0x1p23F) - bits_of(0x1p23F);
}

/* Drops the low `count` bits, rounding half to even. */
static inline uint32_t drop_bits(uint32_t bits, int count) {
  return (bits + (1U << (count - 1)) - 1 + (bits >> count & 1)) >> count;
}

static inline uint32_t to_float16(float value) {
  uint32_t sign = bits_of(value) >> 31 << 15;
  float size = __builtin_fabsf(value);
  if (!(size < 0x1p16F))
    return sign | FLOAT16_INFINITE;
  if (size < 0x1p-14F)
    return sign | round_float(size * 0x1p24F);
  return sign | drop_bits(bits_of(size) - FLOAT16_GAP, FLOAT16_DROPPED);
}

static inline float from_float16(uint32_t bits) {
  uint32_t size = bits & 0x7FFF, wide = (size << FLOAT16_DROPPED) + FLOAT16_GAP;
  if (size >= FLOAT16_INFINITE)
    wide += FLOAT16_GAP;
  else if (size < 1 << 10)
    wide = bits_of((float)size * 0x1p-24F);
  return float_of(bits >> 15 << 31 | wide);
}

/* These two also take uint8, for values from 0 to 255. */
static inline uint32_t to_dtype(float value, stoker_dtype dtype) {
  if (dtype == STOKER_DTYPE_UINT8)
    return round_float(value);
  if (dtype == STOKER_DTYPE_FLOAT16)
    return to_float16(value);
  return dtype == STOKER_DTYPE_BFLOAT16 ? drop_bits(bits_of(value), 16) : bits_of(value);
}

static inline float from_dtype(uint32_t bits, stoker_dtype dtype) {
  if (dtype == STOKER_DTYPE_UINT8)
    return (float)(int32_t)bits;
  if (dtype == STOKER_DTYPE_FLOAT16)
    return from_float16(bits);
  return float_of(dtype == STOKER_DTYPE_BFLOAT16 ? bits << 16 : bits);
}

/* MixUp of one element, where `weight` is the share of `own`. */
static inline uint32_t mix_elements(uint32_t own, uint32_t other, float weight,
                                    stoker_dtype dtype) {
  return to_dtype(from_dtype(own, dtype) * weight + from_dtype(other, dtype) * (1 - weight), dtype);
}

#endif
