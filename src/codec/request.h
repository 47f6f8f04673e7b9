/* What a reader of images is asked to give. All zeros asks for RGB. */
#ifndef STOKER_CODEC_REQUEST_H
#define STOKER_CODEC_REQUEST_H

#include <stdbool.h>
#include <stdint.h>

typedef struct {
  /* Of an image. 1: luma, in one plane. 3 or 0: red, green and blue, or one plane if it is gray.
   * 4: always four planes, with alpha, which is opaque where the image has none.
   *
   * Of a mask. 2: the low and the high byte of each sample, in two planes. Otherwise one plane,
   * with the low byte. */
  int channels;
  bool is_mask; /* samples and palette indices come as they are stored */
  /* The 16-bit samples of colour that become 0 and 255. Unless `value_min` is the smaller, samples
   * keep their high byte, as alpha always does. */
  int32_t value_min, value_max;
  /* Of tiles and JPEGs alone: how often the IDCT halves the image, rounding its size up. The crop
   * is then one of the smaller image. */
  int reduction;
} pixel_request;

#endif
