/* How each file of kernels enters its own in a table. For src/dsp alone. */
#ifndef STOKER_DSP_KERNELS_H
#define STOKER_DSP_KERNELS_H

#include "dsp/dsp.h"

#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define UNROLL _Pragma("GCC unroll 16")

void pack_kernels_c(dsp_kernels *kernels);
void unpack_kernels_c(dsp_kernels *kernels);
void idct_kernels_c(dsp_kernels *kernels);
void tiles_kernels_c(dsp_kernels *kernels);
void colour_kernels_c(dsp_kernels *kernels);
void resample_kernels_c(dsp_kernels *kernels);
void warp_kernels_c(dsp_kernels *kernels);
void adjust_kernels_c(dsp_kernels *kernels);
void output_kernels_c(dsp_kernels *kernels);

void pack_kernels_avx2(dsp_kernels *kernels);
void unpack_kernels_avx2(dsp_kernels *kernels);
void idct_kernels_avx2(dsp_kernels *kernels);
void colour_kernels_avx2(dsp_kernels *kernels);
void resample_kernels_avx2(dsp_kernels *kernels);
void strip_kernels_avx2(dsp_kernels *kernels);
void warp_kernels_avx2(dsp_kernels *kernels);
void adjust_kernels_avx2(dsp_kernels *kernels);
void output_kernels_avx2(dsp_kernels *kernels);

void tiles_kernels_avx512(dsp_kernels *kernels);
void colour_kernels_avx512(dsp_kernels *kernels);
void resample_kernels_avx512(dsp_kernels *kernels);
void warp_kernels_avx512(dsp_kernels *kernels);
void output_kernels_avx512(dsp_kernels *kernels);

void pack_kernels_neon(dsp_kernels *kernels);
void unpack_kernels_neon(dsp_kernels *kernels);
void idct_kernels_neon(dsp_kernels *kernels);
void colour_kernels_neon(dsp_kernels *kernels);
void resample_kernels_neon(dsp_kernels *kernels);
void warp_kernels_neon(dsp_kernels *kernels);
void adjust_kernels_neon(dsp_kernels *kernels);
void output_kernels_neon(dsp_kernels *kernels);

/* Whether the positions of this many outputs fit in 32 bits, and those of the inputs in 16. */
static inline bool warp_fits_32_bits(const warp_axis *axis, int32_t width, int32_t height,
                                     int32_t size) {
  int64_t farthest = __builtin_llabs(axis->origin) + __builtin_llabs(axis->across) * width +
                     __builtin_llabs(axis->down) * height;
  return size <= INT16_MAX && farthest <= INT32_MAX - WARP_ONE;
}

static inline bool warp_suits_vectors(const plane_set *out, const plane_set *in,
                                      const warp_map *map) {
  return !border_mirrors(map->border.mode) &&
         warp_fits_32_bits(&map->x, out->width, out->height, in->width) &&
         warp_fits_32_bits(&map->y, out->width, out->height, in->height);
}

/* Vector versions leave rare cases and the ends of rows to these. */
void warp_c(const plane_set *out, const plane_set *in, const warp_map *map);
void interleave_c(uint8_t *out, const uint8_t *in, size_t stride, int32_t count, int channels);
void convert_c(void *out, const uint8_t *in, size_t count, const value_map *map, int first,
               int channels);
void mix_c(uint8_t *own, const uint8_t *other, size_t count, float weight, stoker_dtype dtype);

#endif
