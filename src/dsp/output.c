#include "dsp/floats.h"
#include "dsp/kernels.h"

ALWAYS_INLINE void weave(uint8_t *restrict out, const uint8_t *in, size_t stride, int32_t count,
                         int channels) {
  for (int32_t x = 0; x < count; x++)
    for (int channel = 0; channel < channels; channel++)
      *out++ = in[channel * stride + x];
}

void interleave_c(uint8_t *out, const uint8_t *in, size_t stride, int32_t count, int channels) {
  if (channels == 2)
    weave(out, in, stride, count, 2);
  else if (channels == 3)
    weave(out, in, stride, count, 3);
  else
    weave(out, in, stride, count, 4);
}

ALWAYS_INLINE void look_up(uint8_t *restrict out, size_t size, const uint8_t *in, size_t count,
                           const uint32_t (*tables)[256], int channels) {
  for (int c = 0; c < channels; c++)
    for (size_t i = c; i < count; i += channels)
      memcpy(out + i * size, &tables[c][in[i]], size);
}

void convert_c(void *out, const uint8_t *in, size_t count, const value_map *map, int first,
               int channels) {
  if (map->dtype == STOKER_DTYPE_FLOAT32)
    look_up(out, 4, in, count, map->table + first, channels);
  else
    look_up(out, 2, in, count, map->table + first, channels);
}

static void mirror(uint8_t *restrict out, const uint8_t *in, int32_t count) {
  for (int32_t x = 0; x < count; x++)
    out[x] = in[count - 1 - x];
}

ALWAYS_INLINE void mix_as(uint8_t *restrict own, const uint8_t *other, size_t count, float weight,
                          stoker_dtype dtype) {
  size_t size = dtype_size(dtype);
  for (size_t at = 0; at < count * size; at += size) {
    uint32_t a = 0, b = 0;
    memcpy(&a, own + at, size);
    memcpy(&b, other + at, size);
    a = mix_elements(a, b, weight, dtype);
    memcpy(own + at, &a, size);
  }
}

void mix_c(uint8_t *own, const uint8_t *other, size_t count, float weight, stoker_dtype dtype) {
  if (dtype == STOKER_DTYPE_UINT8)
    mix_as(own, other, count, weight, STOKER_DTYPE_UINT8);
  else if (dtype == STOKER_DTYPE_FLOAT32)
    mix_as(own, other, count, weight, STOKER_DTYPE_FLOAT32);
  else if (dtype == STOKER_DTYPE_FLOAT16)
    mix_as(own, other, count, weight, STOKER_DTYPE_FLOAT16);
  else
    mix_as(own, other, count, weight, STOKER_DTYPE_BFLOAT16);
}

void output_kernels_c(dsp_kernels *kernels) {
  kernels->mirror = mirror;
  kernels->interleave = interleave_c;
  kernels->convert = convert_c;
  kernels->mix = mix_c;
}
