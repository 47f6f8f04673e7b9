#include "augment/mix.h"

#include "augment/draws.h"

mix_plan mix_draw(const stoker_transform *transform, uint64_t key, int32_t width, int32_t height) {
  random_stream random = {random_key(key, MAX_STEPS)};
  bool cuts =
      transform->cutmix_alpha > 0 && (draw_chance(&random, 0.5) || !transform_has_mixup(transform));
  double kept = draw_beta(&random, cuts ? transform->cutmix_alpha : transform->mixup_alpha);
  if (!cuts)
    return (mix_plan){.weight = (float)kept};

  int32_t x = draw_up_to(&random, width - 1), y = draw_up_to(&random, height - 1);
  double reach = 0.5 * sqrt(1 - kept);
  int32_t across = (int32_t)(reach * width), down = (int32_t)(reach * height);
  rect box = {.x = MAX(x - across, 0), .y = MAX(y - down, 0)};
  box.width = MIN(x + across, width) - box.x;
  box.height = MIN(y + down, height) - box.y;
  return (mix_plan){(float)(1 - (double)box.width * box.height / width / height), true, box};
}

static void copy_box(const canvas *shape, rect box, uint8_t *to, const uint8_t *from) {
  int planes = shape->layout == STOKER_LAYOUT_NCHW ? shape->channels : 1;
  size_t size = (size_t)box.width * (shape->channels / planes) * canvas_element_size(shape);
  for (int plane = 0; plane < planes; plane++)
    for (int32_t y = box.y; y < box.y + box.height; y++) {
      size_t at = canvas_element(shape, plane, (size_t)y * shape->width + box.x) - shape->data;
      memcpy(to + at, from + at, size);
    }
}

stoker_status mix_run(const mix_plan *mix, const canvas *first_sample, int32_t rows,
                      byte_buffer *scratch, stoker_error *error) {
  if (rows < 1)
    return STOKER_OK;
  size_t size = canvas_size(first_sample);
  TRY(buffer_reserve(scratch, size, error));
  /* Going backwards, only the last sample is changed before it is needed. */
  uint8_t *sample = first_sample->data + (rows - 1) * size;
  memcpy(scratch->data, sample, size);
  for (int32_t row = rows - 1; row >= 0; row--) {
    sample = first_sample->data + row * size;
    const uint8_t *other = row ? sample - size : scratch->data;
    if (mix->cuts)
      copy_box(first_sample, mix->box, sample, other);
    else
      dsp_best()->mix(sample, other, size / canvas_element_size(first_sample), mix->weight,
                      canvas_dtype(first_sample));
  }
  return STOKER_OK;
}
