#include "dsp/arm/neon.h"
#include "dsp/colour.h"

/* 3 * near + far, for 16 samples. */
ALWAYS_INLINE uint16x8x2_t between_rows(const uint8_t *near, const uint8_t *far) {
  const uint8x16_t a = vld1q_u8(near), b = vld1q_u8(far), three = vdupq_n_u8(3);
  return (uint16x8x2_t){{vmlal_u8(vmovl_u8(vget_low_u8(b)), vget_low_u8(a), vget_low_u8(three)),
                         vmlal_high_u8(vmovl_high_u8(b), a, three)}};
}

/* Writes the outputs of eight samples. `these` starts one before them, and `next` follows it. */
ALWAYS_INLINE void upsample_eight(uint8_t *out, uint16x8_t these, uint16x8_t next, uint16x8_t even,
                                  uint16x8_t odd) {
  uint16x8_t centre = vextq_u16(these, next, 1);
  uint16x8_t left = vmlaq_n_u16(these + even, centre, 3);
  uint16x8_t right = vmlaq_n_u16(vextq_u16(these, next, 2) + odd, centre, 3);
  vst1q_u8(out, vreinterpretq_u8_u16(vsliq_n_u16(left >> 4, right >> 4, 8)));
}

static void upsample_across(uint8_t *restrict out, const uint8_t *near, const uint8_t *far,
                            int32_t count, int even_bias, int odd_bias) {
  const uint16x8_t even = vdupq_n_u16(even_bias), odd = vdupq_n_u16(odd_bias);
  uint16x8x2_t these = between_rows(near - 1, far - 1);
  for (ptrdiff_t x = 0; x < count; x += 16) {
    uint16x8x2_t next = between_rows(near + x + 15, far + x + 15);
    upsample_eight(out + 2 * x, these.val[0], these.val[1], even, odd);
    upsample_eight(out + 2 * x + 16, these.val[1], next.val[0], even, odd);
    these = next;
  }
}

ALWAYS_INLINE uint8x16_t mean(uint8x16_t a, uint8x16_t b, bool rounds_up) {
  return rounds_up ? vrhaddq_u8(a, b) : vhaddq_u8(a, b);
}

/* Two means stay in bytes. Rounding the first up adds one quarter, and the second two. */
static void upsample_down(uint8_t *restrict out, const uint8_t *near, const uint8_t *far,
                          int32_t count, int bias) {
  for (ptrdiff_t x = 0; x < count; x += 16) {
    uint8x16_t nearer = vld1q_u8(near + x);
    vst1q_u8(out + x, mean(nearer, mean(nearer, vld1q_u8(far + x), bias & 1), bias & 2));
  }
}

ALWAYS_INLINE int16x8_t weigh_chroma(int8x8_t cb, int8x8_t cr, int8_t of_cb, int8_t of_cr) {
  return vmlal_s8(vmull_s8(cb, vdup_n_s8(of_cb)), cr, vdup_n_s8(of_cr));
}

ALWAYS_INLINE void convert_words(int16x8_t rgb[3], int16x8_t luma, int8x8_t cb, int8x8_t cr) {
  enum { PART_BITS = 8, GREEN_SHIFT = COLOUR_SHIFT - 1 - PART_BITS };
  _Static_assert(GREEN_PART == 1 << PART_BITS, "the fine part is shifted down");
  int16x8_t coarse = weigh_chroma(cb, cr, -GREEN_COARSE_CB, -GREEN_COARSE_CR);
  int16x8_t fine = weigh_chroma(cb, cr, -GREEN_FINE_CB, -GREEN_FINE_CR);
  rgb[0] = luma + vqrdmulhq_n_s16(vshll_n_s8(cr, 1), RED_FROM_TWICE_CR);
  rgb[1] = vrsraq_n_s16(luma, vsraq_n_s16(coarse, fine, PART_BITS), GREEN_SHIFT);
  rgb[2] = luma + vqrdmulhq_n_s16(vshll_n_s8(cb, 1), BLUE_FROM_TWICE_CB);
}

ALWAYS_INLINE int8x16_t load_chroma(const uint8_t *from) {
  return vreinterpretq_s8_u8(vld1q_u8(from) ^ vdupq_n_u8(128));
}

static void ycc_to_rgb(uint8_t *restrict out, size_t stride, const uint8_t *luma, const uint8_t *cb,
                       const uint8_t *cr, int32_t count) {
  for (ptrdiff_t x = 0; x < count; x += 16) {
    uint8x16_t y = vld1q_u8(luma + x);
    int8x16_t b = load_chroma(cb + x), r = load_chroma(cr + x);
    int16x8_t low[3], high[3];
    convert_words(low, widen(half_of(y, 0)), vget_low_s8(b), vget_low_s8(r));
    convert_words(high, widen(half_of(y, 1)), vget_high_s8(b), vget_high_s8(r));
    UNROLL for (int c = 0; c < 3; c++) {
      vst1q_u8(out + c * stride + x, words_to_bytes(low[c], high[c]));
    }
  }
}

void colour_kernels_neon(dsp_kernels *kernels) {
  kernels->upsample_across = upsample_across;
  kernels->upsample_down = upsample_down;
  kernels->ycc_to_rgb = ycc_to_rgb;
}
