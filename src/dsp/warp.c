#include "dsp/kernels.h"

ALWAYS_INLINE void warp_by(const plane_set *out, const plane_set *in, const warp_map *map,
                           int count) {
  int mode = map->border.mode;
  uint8_t *to = out->data;
  for (int32_t y = 0; y < out->height; y++)
    for (int32_t x = 0; x < out->width; x++, to++) {
      int64_t u = warp_position(&map->x, x, y), v = warp_position(&map->y, x, y);
      bool misses = warp_misses(mode, u, in->width) || warp_misses(mode, v, in->height);
      warp_taps across = warp_taps_at(count, mode, u, in->width);
      warp_taps down = warp_taps_at(count, mode, v, in->height);
      for (int plane = 0; plane < in->count; plane++)
        to[plane * out->stride] =
            misses ? map->border.fill[plane]
                   : warp_byte(in->data + plane * in->stride, 1, in->width, count, &across, &down);
    }
}

void warp_c(const plane_set *out, const plane_set *in, const warp_map *map) {
  /* In copies, the compiler can see that storing a byte changes none of their members. */
  const plane_set to = *out, from = *in;
  const warp_map copy = *map;
  if (map->filter == STOKER_FILTER_NEAREST)
    warp_by(&to, &from, &copy, 1);
  else if (map->filter == STOKER_FILTER_BILINEAR)
    warp_by(&to, &from, &copy, 2);
  else
    warp_by(&to, &from, &copy, 4);
}

void warp_kernels_c(dsp_kernels *kernels) {
  kernels->warp = warp_c;
}
