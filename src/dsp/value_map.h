/* What each byte of each channel becomes in a batch of floats. The table is the definition. */
#ifndef STOKER_DSP_VALUE_MAP_H
#define STOKER_DSP_VALUE_MAP_H

#include <stdbool.h>

#include <stoker/stoker.h>

enum { RGB_CHANNELS = 3, MAX_CHANNELS = 4 };

typedef struct {
  float mean[MAX_CHANNELS], std[MAX_CHANNELS];
} normalization;

typedef struct {
  stoker_dtype dtype;
  uint32_t table[MAX_CHANNELS][256];   /* the bits of the dtype */
  uint8_t bytes[MAX_CHANNELS][4][256]; /* the same, a byte at a time */

  /* Looking up is slower than computing, and dividing slower still. So where these two lines give
   * exactly the table's values, `computable` is set, and vector kernels use them:
   *   v = fma(byte, unit_high, byte * unit_low) - mean
   *   fma(fma(-v * inverse, std, v), inverse, v * inverse) */
  bool computable;
  bool only_scales; /* the first line alone is enough, with no mean */
  float unit_high, unit_low;
  float mean[MAX_CHANNELS], std[MAX_CHANNELS], inverse[MAX_CHANNELS];
} value_map;

/* In float32: divides by 255 if `scaled`, and applies each normalization. Then rounds to `dtype`,
 * half to even. */
void value_map_build(value_map *map, stoker_dtype dtype, bool scaled, const normalization *steps,
                     size_t count);

static inline size_t dtype_size(stoker_dtype dtype) {
  switch (dtype) {
  case STOKER_DTYPE_INT64:
  case STOKER_DTYPE_UINT64:
  case STOKER_DTYPE_FLOAT64:
    return 8;
  case STOKER_DTYPE_FLOAT32:
  case STOKER_DTYPE_INT32:
  case STOKER_DTYPE_UINT32:
    return 4;
  case STOKER_DTYPE_FLOAT16:
  case STOKER_DTYPE_BFLOAT16:
  case STOKER_DTYPE_INT16:
  case STOKER_DTYPE_UINT16:
    return 2;
  default:
    return 1;
  }
}

#endif
