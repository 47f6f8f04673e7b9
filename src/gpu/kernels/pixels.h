/* A pixel between two steps, and an element of the batch. */
#ifndef STOKER_GPU_KERNELS_PIXELS_H
#define STOKER_GPU_KERNELS_PIXELS_H

#include "gpu/kernels/memory.h"

KERNEL_FUNCTION int channel_of(uint32_t pixel, int channel) {
  return (int)(pixel >> 8 * channel & 255);
}

KERNEL_FUNCTION uint32_t with_channel(uint32_t pixel, int channel, uint32_t byte) {
  return (pixel & ~(255U << 8 * channel)) | byte << 8 * channel;
}

KERNEL_FUNCTION rgb colour_of(uint32_t pixel) {
  return (rgb){channel_of(pixel, 0), channel_of(pixel, 1), channel_of(pixel, 2)};
}

KERNEL_FUNCTION uint32_t with_colour(uint32_t pixel, rgb colour) {
  return gpu_pixel(colour.red, colour.green, colour.blue, channel_of(pixel, RGB_CHANNELS));
}

KERNEL_FUNCTION int gray_of(uint32_t pixel, int channels) {
  return channels < RGB_CHANNELS ? channel_of(pixel, 0) : luma_of(colour_of(pixel));
}

KERNEL_FUNCTION uint32_t gray_pixel(uint32_t gray, uint32_t alpha, int channels) {
  return gpu_pixel(gray, channels == 2 ? alpha : gray, gray, alpha);
}

typedef struct {
  int32_t red, green, blue, alpha;
} pixel_sums;

KERNEL_FUNCTION void add_weighted(pixel_sums *sums, uint32_t pixel, int32_t weight) {
  sums->red += weight * channel_of(pixel, 0);
  sums->green += weight * channel_of(pixel, 1);
  sums->blue += weight * channel_of(pixel, 2);
  sums->alpha += weight * channel_of(pixel, 3);
}

KERNEL_FUNCTION uint32_t round_sums(pixel_sums sums) {
  return gpu_pixel(round_sum(sums.red), round_sum(sums.green), round_sum(sums.blue),
                   round_sum(sums.alpha));
}

/* The bytes of one channel lie four apart. */
KERNEL_FUNCTION const uint8_t *bytes_of(const gpu_image *image, int channel) {
  return (const uint8_t *)pixels_of(image) + channel;
}

/* ---- The batch. Samples after a target's own count on from its last element. ---- */

KERNEL_FUNCTION uint32_t element_number(const gpu_target *target, int channel, uint32_t pixel) {
  return channel * target->channel_step + pixel * target->pixel_step;
}

KERNEL_FUNCTION size_t target_elements(const gpu_target *target) {
  return (size_t)target->channels * target->pixel_count;
}

KERNEL_FUNCTION uint8_t *elements_of(const gpu_target *target, size_t samples) {
  return ARRAY(uint8_t, target->data, samples * target_elements(target) * target->element_size);
}

KERNEL_FUNCTION uint32_t load_element(const uint8_t *elements, uint32_t size, size_t number) {
  return size == 1   ? elements[number]
         : size == 2 ? ((const uint16_t *)elements)[number]
                     : ((const uint32_t *)elements)[number];
}

KERNEL_FUNCTION void store_element(uint8_t *elements, uint32_t size, size_t number, uint32_t bits) {
  if (size == 1)
    elements[number] = (uint8_t)bits;
  else if (size == 2)
    ((uint16_t *)elements)[number] = (uint16_t)bits;
  else
    ((uint32_t *)elements)[number] = bits;
}

/* NULL for bytes. */
KERNEL_FUNCTION const uint32_t *values_of(const gpu_target *target, int channel) {
  if (target->element_size == 1)
    return NULL;
  return ARRAY(uint32_t, target->values, MAX_CHANNELS * 256) + channel * 256;
}

KERNEL_FUNCTION void deliver_pixel(gpu_target target, uint32_t index, uint32_t pixel) {
  uint8_t *elements = elements_of(&target, 1);
  for (int channel = 0; channel < target.channels; channel++) {
    uint32_t byte = channel_of(pixel, channel);
    store_element(elements, target.element_size, element_number(&target, channel, index),
                  target.element_size == 1 ? byte : values_of(&target, channel)[byte]);
  }
}

#endif
