#include "dsp/kernels.h"

void interleave_c(uint8_t *restrict out, const uint8_t *in, size_t stride, int32_t count) {
  for (int32_t x = 0; x < count; x++)
    for (int channel = 0; channel < CHANNELS; channel++)
      *out++ = in[channel * stride + x];
}

ALWAYS_INLINE void look_up(uint8_t *restrict out, size_t size, const uint8_t *in, size_t count,
                           const value_map *map, int channel) {
  if (channel != INTERLEAVED) {
    for (size_t i = 0; i < count; i++)
      memcpy(out + i * size, &map->table[channel][in[i]], size);
    return;
  }
  for (size_t i = 0; i < count; i += CHANNELS)
    for (int c = 0; c < CHANNELS; c++)
      memcpy(out + (i + c) * size, &map->table[c][in[i + c]], size);
}

void convert_c(void *out, const uint8_t *in, size_t count, const value_map *map, int channel) {
  if (map->dtype == STOKER_DTYPE_FLOAT32)
    look_up(out, 4, in, count, map, channel);
  else
    look_up(out, 2, in, count, map, channel);
}

void output_kernels_c(dsp_kernels *kernels) {
  kernels->interleave = interleave_c;
  kernels->convert = convert_c;
}
