/* The steps, with a thread for each pixel. A new kind is a function here, a case of step_pixel, and
 * a case of add_op in draft.c. */
#ifndef STOKER_GPU_KERNELS_STEPS_H
#define STOKER_GPU_KERNELS_STEPS_H

#include "dsp/colour.h"
#include "gpu/kernels/resample.h"
#include "gpu/kernels/retouch.h"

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

KERNEL_FUNCTION uint32_t colour_pixel(const gpu_colour *colour, int channels, int32_t x,
                                      int32_t y) {
  x += colour->left;
  y += colour->top;
  int luma = *sample_at(&colour->planes[0], x, y);
  if (colour->gray)
    return gray_pixel(luma, 255, channels);
  rgb made = rgb_from_ycc(luma, chroma_at(colour, &colour->planes[1], x, y),
                          chroma_at(colour, &colour->planes[2], x, y));
  return channels < RGB_CHANNELS ? gray_pixel(luma_of(made), 255, channels)
                                 : gpu_pixel(made.red, made.green, made.blue, 255);
}

KERNEL_FUNCTION uint32_t given_pixel(const gpu_step *step, uint32_t x) {
  int channels = step->out.channels;
  const uint8_t *bytes = ARRAY(uint8_t, step->given, channels * step->out.width) + channels * x;
  uint32_t pixel = 0;
  for (int channel = 0; channel < channels; channel++)
    pixel = with_channel(pixel, channel, bytes[channel]);
  return pixel;
}

KERNEL_FUNCTION uint32_t padded_pixel(const gpu_step *step, int32_t x, int32_t y) {
  x = border_source(step->pad.mode, x - step->pad.left, step->in.width);
  y = border_source(step->pad.mode, y - step->pad.top, step->in.height);
  return x < 0 || y < 0 ? step->pad.fill : pixels_of(&step->in)[y * step->in.width + x];
}

/* The steps that start from the input's pixel in the same place. */
KERNEL_FUNCTION uint32_t changed_pixel(const gpu_step *step, int32_t x, int32_t y) {
  uint32_t pixel = pixels_of(&step->in)[y * step->in.width + x];
  switch (step->kind) {
  case GPU_STEP_TONE:
    return toned_pixel(step, pixel);
  case GPU_STEP_SATURATE:
    return with_colour(pixel, saturate_pixel(colour_of(pixel), step->factor));
  case GPU_STEP_HUE:
    return with_colour(pixel, turn_pixel_hue(colour_of(pixel), step->turn));
  case GPU_STEP_GRAY:
    return grayed_pixel(step, pixel);
  case GPU_STEP_SHARPEN:
    return sharpened_pixel(step, pixel, x, y);
  default:
    return erased_pixel(step, pixel, x, y);
  }
}

KERNEL_FUNCTION uint32_t step_pixel(const gpu_step *step, uint32_t x, uint32_t y) {
  const gpu_image *in = &step->in;
  switch (step->kind) {
  case GPU_STEP_COLOUR:
    return colour_pixel(&step->colour, step->out.channels, (int32_t)x, (int32_t)y);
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
  case GPU_STEP_WARP:
    return warped_pixel(step, (int32_t)x, (int32_t)y);
  case GPU_STEP_ZOOM:
    return zoomed_pixel(step, (int32_t)x, (int32_t)y);
  case GPU_STEP_BLUR_DOWN:
    return blurred_pixel(&step->blur, pixels_of(in) + x, in->width, (int32_t)y, in->height);
  case GPU_STEP_BLUR_ACROSS:
    return blurred_pixel(&step->blur, pixels_of(in) + y * in->width, 1, (int32_t)x, in->width);
  default:
    return changed_pixel(step, (int32_t)x, (int32_t)y);
  }
}

KERNEL_FUNCTION void do_task(const gpu_step *step, int32_t x, int32_t y) {
  switch (step->kind) {
  case GPU_TASK_CLEAR:
    histogram_of(&step->tone, y)[x] = 0;
    break;
  case GPU_TASK_COUNT:
    count_pixel(step, pixels_of(&step->in)[y * step->in.width + x]);
    break;
  case GPU_TASK_TABULATE:
    make_entry(&step->tone, y, x);
    break;
  case GPU_TASK_WEIGH_BLUR:
    blur_weights(blur_weights_of(&step->blur), step->blur.reach, step->blur.falloff);
    break;
  case GPU_TASK_PLACE_ZOOM:
    place_zoom(step, y);
    break;
  case GPU_TASK_ERASE:
    erase_in_target(step, x, y);
    break;
  default:
    mix_in_target(step, x, y);
  }
}

KERNEL_FUNCTION void make_pixel(gpu_arguments arguments, const gpu_step *step, uint32_t item) {
  (void)arguments;
  uint32_t width = step->out.width, y = item / width;
  if (step->kind >= GPU_TASK_CLEAR) {
    do_task(step, (int32_t)(item - y * width), (int32_t)y);
    return;
  }
  uint32_t pixel = step_pixel(step, item - y * width, y);
  if (step->out.pixels)
    pixels_of(&step->out)[item] = pixel;
  else
    deliver_pixel(step->target, step->first_pixel + item, pixel);
}

#endif
