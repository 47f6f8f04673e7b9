/* Warps and the steps that change values, with a thread for each pixel. The arithmetic is the CPU's
 * own, from src/dsp and augment/ops.h. */
#ifndef STOKER_GPU_KERNELS_RETOUCH_H
#define STOKER_GPU_KERNELS_RETOUCH_H

#include "gpu/kernels/pixels.h"

KERNEL_FUNCTION uint32_t warp_by(const gpu_step *step, int64_t u, int64_t v, int count) {
  const gpu_image in = step->in;
  warp_taps across = warp_taps_at(count, step->warp.border.mode, u, in.width);
  warp_taps down = warp_taps_at(count, step->warp.border.mode, v, in.height);
  uint32_t pixel = 0;
  for (int channel = 0; channel < in.channels; channel++)
    pixel = with_channel(pixel, channel,
                         warp_byte(bytes_of(&in, channel), sizeof pixel, sizeof pixel * in.width,
                                   count, &across, &down));
  return pixel;
}

KERNEL_FUNCTION uint32_t warped_pixel(const gpu_step *step, int32_t x, int32_t y) {
  const warp_map *map = &step->warp;
  int64_t u = warp_position(&map->x, x, y), v = warp_position(&map->y, x, y);
  if (warp_misses(map->border.mode, u, step->in.width) ||
      warp_misses(map->border.mode, v, step->in.height))
    return gpu_fill(&map->border);
  if (map->filter == STOKER_FILTER_NEAREST)
    return warp_by(step, u, v, 1);
  return map->filter == STOKER_FILTER_BILINEAR ? warp_by(step, u, v, 2) : warp_by(step, u, v, 4);
}

KERNEL_FUNCTION int32_t *places_of(const gpu_zoom *zoom) {
  return ARRAY(int32_t, zoom->places, zoom->columns + zoom->rows);
}

KERNEL_FUNCTION void place_zoom(const gpu_step *step, bool down) {
  const gpu_zoom *zoom = &step->zoom;
  if (down)
    zoom_places(places_of(zoom) + zoom->columns, zoom->rows, zoom->map.y, zoom->map.border.mode,
                step->in.height);
  else
    zoom_places(places_of(zoom), zoom->columns, zoom->map.x, zoom->map.border.mode, step->in.width);
}

KERNEL_FUNCTION uint32_t zoomed_pixel(const gpu_step *step, int32_t x, int32_t y) {
  x = places_of(&step->zoom)[x];
  y = places_of(&step->zoom)[step->zoom.columns + y];
  return x < 0 || y < 0 ? gpu_fill(&step->zoom.map.border)
                        : pixels_of(&step->in)[y * step->in.width + x];
}

KERNEL_FUNCTION uint32_t sharpened_pixel(const gpu_step *step, uint32_t pixel, int32_t x,
                                         int32_t y) {
  const gpu_image in = step->in;
  if (x == 0 || y == 0 || x == in.width - 1 || y == in.height - 1)
    return pixel;
  const ptrdiff_t across = sizeof pixel, down = across * in.width;
  for (int channel = 0; channel < colour_channels(in.channels); channel++)
    pixel = with_channel(
        pixel, channel,
        sharpen_byte(bytes_of(&in, channel) + y * down + x * across, across, down, step->factor));
  return pixel;
}

KERNEL_FUNCTION uint32_t grayed_pixel(const gpu_step *step, uint32_t pixel) {
  int channels = step->in.channels;
  return gray_pixel(gray_of(pixel, channels), channel_of(pixel, channels - 1), step->out.channels);
}

/* ---- Tones ---- */

KERNEL_FUNCTION uint32_t *histogram_of(const gpu_tone *tone, int channel) {
  return ARRAY(uint32_t, tone->histograms, TONE_ENTRIES) + 256 * channel;
}

KERNEL_FUNCTION uint8_t *tables_of(const gpu_tone *tone) {
  return ARRAY(uint8_t, tone->tables, TONE_ENTRIES);
}

KERNEL_FUNCTION void count_pixel(const gpu_step *step, uint32_t pixel) {
  if (step->tone.tone.kind == TONE_CONTRAST)
    count_one(histogram_of(&step->tone, 0) + gray_of(pixel, step->in.channels));
  else
    for (int channel = 0; channel < colour_channels(step->in.channels); channel++)
      count_one(histogram_of(&step->tone, channel) + channel_of(pixel, channel));
}

KERNEL_FUNCTION void make_entry(const gpu_tone *tone, int channel, int byte) {
  tone_facts facts = {0, 0, 0, 0, 0};
  if (tone_needs_facts(tone->tone))
    facts = tone_facts_of(histogram_of(tone, tone->tone.kind == TONE_CONTRAST ? 0 : channel), byte);
  tables_of(tone)[256 * channel + byte] = (uint8_t)tone_entry(tone->tone, &facts, byte);
}

KERNEL_FUNCTION uint32_t toned_pixel(const gpu_step *step, uint32_t pixel) {
  const uint8_t *tables = tables_of(&step->tone);
  for (int channel = 0; channel < colour_channels(step->in.channels); channel++)
    pixel = with_channel(pixel, channel, tables[256 * channel + channel_of(pixel, channel)]);
  return pixel;
}

/* ---- Blur ---- */

KERNEL_FUNCTION int16_t *blur_weights_of(const gpu_blur *blur) {
  return ARRAY(int16_t, blur->weights, blur->reach + 1);
}

/* Pixel `at` of a line of `size`, whose pixels lie `stride` apart. */
KERNEL_FUNCTION uint32_t blurred_pixel(const gpu_blur *blur, const uint32_t *line, uint32_t stride,
                                       int32_t at, int32_t size) {
  const int16_t *weights = blur_weights_of(blur);
  pixel_sums sums = {0, 0, 0, 0};
  for (int32_t d = -blur->reach; d <= blur->reach; d++)
    add_weighted(&sums, line[border_source(STOKER_BORDER_REFLECT, at + d, size) * stride],
                 weights[d < 0 ? -d : d]);
  return round_sums(sums);
}

/* ---- Erasing and mixing ---- */

KERNEL_FUNCTION uint32_t erased_pixel(const gpu_step *step, uint32_t pixel, int32_t x, int32_t y) {
  rect box = step->erasing.box;
  x -= box.x;
  y -= box.y;
  if (x < 0 || y < 0 || x >= box.width || y >= box.height)
    return pixel;
  uint32_t number = y * box.width + x;
  for (int channel = 0; channel < step->in.channels; channel++)
    pixel = with_channel(pixel, channel,
                         erased_element(&step->erasing, channel, number, STOKER_DTYPE_UINT8, NULL));
  return pixel;
}

/* `x` and `y` count within the box. */
KERNEL_FUNCTION void erase_in_target(const gpu_step *step, int32_t x, int32_t y) {
  const gpu_target target = step->target;
  rect box = step->erasing.box;
  uint32_t pixel = (box.y + y) * target.width + box.x + x;
  if (pixel < step->first_pixel || pixel >= step->end_pixel)
    return;
  for (int channel = 0; channel < target.channels; channel++)
    store_element(elements_of(&target, 1), target.element_size,
                  element_number(&target, channel, pixel),
                  erased_element(&step->erasing, channel, y * box.width + x,
                                 (stoker_dtype)target.dtype, values_of(&target, channel)));
}

/* One thread takes a pixel through the whole batch, so it alone needs the values that it replaces.
 */
KERNEL_FUNCTION void mix_in_target(const gpu_step *step, int32_t x, int32_t y) {
  const gpu_target target = step->target;
  const gpu_mix mix = step->mix;
  uint8_t *elements = elements_of(&target, mix.rows);
  size_t stride = target_elements(&target);
  for (int channel = 0; channel < target.channels; channel++) {
    size_t at = element_number(&target, channel, (mix.top + y) * target.width + mix.left + x);
    uint32_t other = load_element(elements, target.element_size, at + (mix.rows - 1) * stride);
    for (int32_t row = 0; row < mix.rows; row++, at += stride) {
      uint32_t own = load_element(elements, target.element_size, at);
      store_element(elements, target.element_size, at,
                    mix.cuts ? other
                             : mix_elements(own, other, mix.weight, (stoker_dtype)target.dtype));
      other = own;
    }
  }
}

#endif
