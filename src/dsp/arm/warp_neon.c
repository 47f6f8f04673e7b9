/* Eight outputs at a time, whose positions are in two vectors. NEON has no gather, so each output
 * takes one load for the taps that it has in a row of the input. */
#include "dsp/arm/neon.h"

typedef struct {
  uint32_t rows[WARP_MOST_TAPS][8]; /* where each row's taps start in a plane */
  /* For bicubic: shuffles that take each tap from four loads, and repeat the pixel at an edge. */
  uint8x16_t picks[2][WARP_MOST_TAPS];
  uint32x4_t across[2], down[2]; /* shares */
} taps;

ALWAYS_INLINE uint32x4_t clamp_to(int32x4_t at, int32_t size) {
  return vreinterpretq_u32_s32(vminq_s32(vmaxq_s32(at, vdupq_n_s32(0)), vdupq_n_s32(size - 1)));
}

/* Gives the first tap, which may lie outside the image. */
ALWAYS_INLINE int32x4_t split_position(uint32x4_t position, int count, uint32x4_t *share) {
  position += (uint32_t)(count > 1 ? WARP_CENTRING : 0);
  *share = position >> (WARP_BITS - WARP_SHARE_BITS) & (WARP_SHARES - 1);
  return (vreinterpretq_s32_u32(position) >> WARP_BITS) - (count == WARP_MOST_TAPS);
}

ALWAYS_INLINE void find_taps(taps *found, int half, uint32x4_t u, uint32x4_t v, const plane_set *in,
                             int count) {
  int32x4_t x = split_position(u, count, &found->across[half]);
  int32x4_t y = split_position(v, count, &found->down[half]);
  uint32x4_t start = clamp_to(x, in->width);
  /* At an edge both taps are the pixel at `start`, so the byte after it gets no share. */
  if (count == 2)
    found->across[half] &= vcltq_u32(vreinterpretq_u32_s32(x), vdupq_n_u32(in->width - 1));
  /* A place beyond the vector gives zero, for the upper bytes of each 32-bit value. */
  const uint32x4_t first_bytes = (uint32x4_t){0, 4, 8, 12} + 0x80808000;
  UNROLL for (int i = 0; i < count; i++) {
    vst1q_u32(found->rows[i] + 4 * half,
              vmlaq_n_u32(start, clamp_to(y + i, in->height), in->width));
    if (count == WARP_MOST_TAPS)
      found->picks[half][i] =
          vreinterpretq_u8_u32(first_bytes + clamp_to(x + i, in->width) - start);
  }
}

ALWAYS_INLINE uint16x8_t join_halves(const uint32x4_t halves[2]) {
  return vuzp1q_u16(vreinterpretq_u16_u32(halves[0]), vreinterpretq_u16_u32(halves[1]));
}

ALWAYS_INLINE uint8x8_t nearest(const uint8_t *plane, const taps *at) {
  uint8x8_t made = vdup_n_u8(0);
  UNROLL for (int i = 0; i < 8; i++) made[i] = plane[at->rows[0][i]];
  return made;
}

/* What warp_line gives for one row. It fits in 16 bits, though the steps wrap. */
ALWAYS_INLINE uint16x8_t line_across(const uint8_t *plane, const taps *at, int row) {
  uint16x8_t pairs = vdupq_n_u16(0);
  UNROLL for (int i = 0; i < 8; i++) pairs[i] = load_u16(plane + at->rows[row][i]);
  return (pairs << WARP_SHARE_BITS) + ((pairs >> 8) - (pairs & 255)) * join_halves(at->across);
}

ALWAYS_INLINE uint8x8_t bilinear(const uint8_t *plane, const taps *at) {
  uint16x8_t top = line_across(plane, at, 0), bottom = line_across(plane, at, 1);
  uint16x8_t share = join_halves(at->down), rest = WARP_SHARES - share;
  uint32x4_t low = vmlal_u16(vmull_u16(vget_low_u16(top), vget_low_u16(rest)), vget_low_u16(bottom),
                             vget_low_u16(share));
  uint32x4_t high = vmlal_high_u16(vmull_high_u16(top, rest), bottom, share);
  return vmovn_u16(
      vshrn_high_n_u32(vshrn_n_u32(low, 2 * WARP_SHARE_BITS), high, 2 * WARP_SHARE_BITS));
}

ALWAYS_INLINE int32x4_t bicubic(const uint8_t *plane, const taps *at, int half) {
  float32x4_t rows[WARP_MOST_TAPS], t = vcvtq_n_f32_u32(at->across[half], WARP_SHARE_BITS);
  UNROLL for (int row = 0; row < WARP_MOST_TAPS; row++) {
    uint32x4_t loads = vdupq_n_u32(0);
    UNROLL for (int i = 0; i < 4; i++) loads[i] = load_u32(plane + at->rows[row][4 * half + i]);
    float32x4_t of[WARP_MOST_TAPS];
    UNROLL for (int i = 0; i < WARP_MOST_TAPS; i++) {
      uint8x16_t tap = vqtbl1q_u8(vreinterpretq_u8_u32(loads), at->picks[half][i]);
      of[i] = vcvtq_f32_u32(vreinterpretq_u32_u8(tap));
    }
    rows[row] = WARP_CUBIC(of[0], of[1], of[2], of[3], t);
  }
  t = vcvtq_n_f32_u32(at->down[half], WARP_SHARE_BITS);
  return vcvtq_s32_f32(WARP_CUBIC(rows[0], rows[1], rows[2], rows[3], t));
}

ALWAYS_INLINE uint8x8_t interpolate(const uint8_t *plane, const taps *at, int count) {
  if (count == 1)
    return nearest(plane, at);
  return count == 2 ? bilinear(plane, at)
                    : ints_to_bytes(bicubic(plane, at, 0), bicubic(plane, at, 1));
}

ALWAYS_INLINE uint32x4_t is_inside(uint32x4_t position, int32_t size) {
  return vcltq_u32(position, vdupq_n_u32(size << WARP_BITS));
}

/* The positions of four outputs from `x` on. */
ALWAYS_INLINE uint32x4_t positions(const warp_axis *axis, int32_t x, int32_t y) {
  return (uint32x4_t){0, 1, 2, 3} * (uint32_t)axis->across + (uint32_t)warp_position(axis, x, y);
}

ALWAYS_INLINE void warp_eight(uint8_t *to, size_t stride, const plane_set *in, const warp_map *map,
                              int32_t x, int32_t y, int count) {
  taps at;
  uint32x4_t inside[2];
  UNROLL for (int half = 0; half < 2; half++) {
    uint32x4_t u = positions(&map->x, x + 4 * half, y), v = positions(&map->y, x + 4 * half, y);
    inside[half] = is_inside(u, in->width) & is_inside(v, in->height);
    find_taps(&at, half, u, v, in, count);
  }
  uint8x8_t never_fills = vdup_n_u8(map->border.mode == STOKER_BORDER_CONSTANT ? 0 : UINT8_MAX);
  uint8x8_t shows = vmovn_u16(join_halves(inside)) | never_fills;
  bool any_shows = vget_lane_u64(vreinterpret_u64_u8(shows), 0);
  for (int plane = 0; plane < in->count; plane++) {
    uint8x8_t made = vdup_n_u8(map->border.fill[plane]);
    if (any_shows)
      made = vbsl_u8(shows, interpolate(in->data + plane * in->stride, &at, count), made);
    vst1_u8(to + plane * stride, made);
  }
}

/* The arguments are copies, in which the compiler can see that stores change nothing. */
ALWAYS_INLINE void warp_by(plane_set out, plane_set in, warp_map map, int count) {
  for (int32_t y = 0; y < out.height; y++)
    for (int32_t x = 0; x < out.width; x += 8)
      warp_eight(out.data + (size_t)y * out.width + x, out.stride, &in, &map, x, y, count);
}

static void warp(const plane_set *out, const plane_set *in, const warp_map *map) {
  if (!warp_suits_vectors(out, in, map))
    warp_c(out, in, map);
  else if (map->filter == STOKER_FILTER_NEAREST)
    warp_by(*out, *in, *map, 1);
  else if (map->filter == STOKER_FILTER_BILINEAR)
    warp_by(*out, *in, *map, 2);
  else
    warp_by(*out, *in, *map, 4);
}

void warp_kernels_neon(dsp_kernels *kernels) {
  kernels->warp = warp;
}
