/* Chroma upsampling and colour conversion. */
#include "dsp/colour.h"
#include "dsp/kernels.h"

static void upsample_across(uint8_t *restrict out, const uint8_t *near, const uint8_t *far,
                            int32_t count, int even_bias, int odd_bias) {
  for (ptrdiff_t x = 0; x < count; x++) {
    int centre = 3 * (3 * near[x] + far[x]);
    out[2 * x] = (centre + 3 * near[x - 1] + far[x - 1] + even_bias) >> 4;
    out[2 * x + 1] = (centre + 3 * near[x + 1] + far[x + 1] + odd_bias) >> 4;
  }
}

static void upsample_down(uint8_t *restrict out, const uint8_t *near, const uint8_t *far,
                          int32_t count, int bias) {
  for (int32_t x = 0; x < count; x++)
    out[x] = (3 * near[x] + far[x] + bias) >> 2;
}

static void ycc_to_rgb(uint8_t *restrict out, size_t stride, const uint8_t *luma, const uint8_t *cb,
                       const uint8_t *cr, int32_t count) {
  for (int32_t x = 0; x < count; x++) {
    rgb colour = rgb_from_ycc(luma[x], cb[x], cr[x]);
    out[x] = colour.red;
    out[stride + x] = colour.green;
    out[2 * stride + x] = colour.blue;
  }
}

void colour_kernels_c(dsp_kernels *kernels) {
  kernels->upsample_across = upsample_across;
  kernels->upsample_down = upsample_down;
  kernels->ycc_to_rgb = ycc_to_rgb;
}
