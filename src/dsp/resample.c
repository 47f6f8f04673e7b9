#include "dsp/filter_loops.h"

static void resample_down(uint8_t *out, const uint8_t *const *rows, size_t stride, int planes,
                          int32_t width, const filter *filter, int32_t index) {
  enum { RUN = 32 };
  for (int plane = 0; plane < planes; plane++)
    for (size_t at = plane * stride, end = at + width; at < end; at += RUN) {
      int32_t sums[RUN] = {0};
      for (int32_t tap = 0; tap < filter->taps[index]; tap++) {
        int16_t weight = filter_weight(filter, index, tap);
        for (int x = 0; x < RUN; x++)
          sums[x] += weight * rows[tap][at + x];
      }
      for (int x = 0; x < RUN; x++)
        out[at + x] = round_sum(sums[x]);
    }
}

static void resample_across(uint8_t *restrict out, size_t out_stride, const uint8_t *in,
                            size_t in_stride, int planes, const filter *filter) {
  for (int plane = 0; plane < planes; plane++, out += out_stride, in += in_stride)
    for (int32_t x = 0; x < filter->count; x++) {
      int32_t sum = 0;
      for (int32_t tap = 0; tap < filter->taps[x]; tap++)
        sum += filter_weight(filter, x, tap) * in[filter->first[x] + tap];
      out[x] = round_sum(sum);
    }
}

static bool resample_strip(const rgb_strip *strip, const filter *filter) {
  (void)strip;
  (void)filter;
  return false;
}

void resample_kernels_c(dsp_kernels *kernels) {
  enter_filter_loops(kernels);
  kernels->resample_down = resample_down;
  kernels->resample_across = resample_across;
  kernels->resample_strip = resample_strip;
}
