/* The steps, with a thread for each pixel. A new kind is a function here, a case of step_pixel, and
 * a case of add_op in part_samples.c. */
#ifndef STOKER_GPU_KERNELS_STEPS_H
#define STOKER_GPU_KERNELS_STEPS_H

#include "augment/border.h"
#include "dsp/colour.h"
#include "gpu/kernels/resample.h"

KERNEL_FUNCTION const uint8_t *sample_at(const gpu_samples *plane, int32_t x, int32_t y) {
  return samples_of(plane) + ((uint32_t)(y - plane->top) * plane->width + (x - plane->left));
}

/* From a sample to its neighbour on the side of the pixel at `at`, or to itself at an edge. */
KERNEL_FUNCTION int32_t towards_pixel(int32_t at, int32_t samples) {
  return at & 1 ? at >> 1 < samples - 1 : -(at >> 1 > 0);
}

KERNEL_FUNCTION int chroma_at(const gpu_colour *colour, const gpu_samples *plane, int32_t x,
                              int32_t y) {
  const uint8_t *near = sample_at(plane, x >> colour->shift_x, y >> colour->shift_y);
  int32_t across = towards_pixel(x, colour->chroma_width);
  int32_t down = towards_pixel(y, colour->chroma_height) * plane->width;
  if (colour->smooth_x && colour->smooth_y)
    return (9 * *near + 3 * (near[across] + near[down]) + near[across + down] + 8 - (x & 1)) >> 4;
  if (colour->smooth_x)
    return (3 * *near + near[across] + 1 + (x & 1)) >> 2;
  return colour->smooth_y ? (3 * *near + near[down] + 1 + (y & 1)) >> 2 : *near;
}

KERNEL_FUNCTION uint32_t colour_pixel(const gpu_colour *colour, int32_t x, int32_t y) {
  x += colour->left;
  y += colour->top;
  int luma = *sample_at(&colour->planes[0], x, y);
  if (colour->gray)
    return gpu_pixel(luma, luma, luma);
  rgb made = rgb_from_ycc(luma, chroma_at(colour, &colour->planes[1], x, y),
                          chroma_at(colour, &colour->planes[2], x, y));
  return gpu_pixel(made.red, made.green, made.blue);
}

KERNEL_FUNCTION uint32_t given_pixel(const gpu_step *step, uint32_t x) {
  const uint8_t *bytes =
      ARRAY(uint8_t, step->given, RGB_CHANNELS * step->out.width) + RGB_CHANNELS * x;
  return gpu_pixel(bytes[0], bytes[1], bytes[2]);
}

KERNEL_FUNCTION uint32_t padded_pixel(const gpu_step *step, int32_t x, int32_t y) {
  x = border_source(step->pad.mode, x - step->pad.left, step->in.width);
  y = border_source(step->pad.mode, y - step->pad.top, step->in.height);
  return x < 0 || y < 0 ? step->pad.fill : pixels_of(&step->in)[y * step->in.width + x];
}

KERNEL_FUNCTION uint32_t step_pixel(const gpu_step *step, uint32_t x, uint32_t y) {
  const gpu_image *in = &step->in;
  switch ((gpu_step_kind)step->kind) {
  case GPU_STEP_COLOUR:
    return colour_pixel(&step->colour, (int32_t)x, (int32_t)y);
  case GPU_STEP_GIVEN:
    return given_pixel(step, x);
  case GPU_STEP_DOWN:
    x += step->resample.first_line;
    return resample(&step->resample.filter, y, pixels_of(in) + x, in->width);
  case GPU_STEP_ACROSS:
    y += step->resample.first_line;
    return resample(&step->resample.filter, x, pixels_of(in) + y * in->width, 1);
  case GPU_STEP_PAD:
    return padded_pixel(step, (int32_t)x, (int32_t)y);
  case GPU_STEP_TRANSPOSE:
    return pixels_of(in)[x * in->width + y];
  }
  return 0;
}

KERNEL_FUNCTION void deliver_pixel(gpu_target target, uint32_t index, uint32_t pixel) {
  uint32_t count = RGB_CHANNELS * target.pixel_count, at = index * target.pixel_step;
  UNROLL
  for (int channel = 0; channel < RGB_CHANNELS; channel++, at += target.channel_step, pixel >>= 8) {
    if (target.element_size == 1) {
      ARRAY(uint8_t, target.data, count)[at] = (uint8_t)pixel;
      continue;
    }
    uint32_t bits =
        ARRAY(uint32_t, target.values, RGB_CHANNELS * 256)[channel * 256 + (pixel & 255)];
    if (target.element_size == 2)
      ARRAY(uint16_t, target.data, count)[at] = (uint16_t)bits;
    else
      ARRAY(uint32_t, target.data, count)[at] = bits;
  }
}

KERNEL_FUNCTION void make_pixel(gpu_arguments arguments, const gpu_step *step, uint32_t item) {
  (void)arguments;
  uint32_t width = step->out.width, y = item / width;
  uint32_t pixel = step_pixel(step, item - y * width, y);
  if (step->out.pixels)
    pixels_of(&step->out)[item] = pixel;
  else
    deliver_pixel(step->target, step->first_pixel + item, pixel);
}

#endif
