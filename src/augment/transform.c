/* The public builder: checks each step's arguments, and appends it. */
#include "augment/transform.h"

#include <math.h>
#include <stdlib.h>

#include "augment/exact_math.h"
#include "format/image_info.h"

stoker_status stoker_transform_create(stoker_transform **transform, stoker_error *error) {
  *transform = calloc(1, sizeof **transform);
  return *transform ? STOKER_OK : FAIL_MEMORY(error);
}

void stoker_transform_destroy(stoker_transform *transform) {
  free(transform);
}

static stoker_status append(stoker_transform *transform, step added, stoker_error *error) {
  if (transform->step_count == MAX_STEPS)
    return REFUSE(error, "a transform can have at most %d steps", MAX_STEPS);
  if ((unsigned)added.filter > STOKER_FILTER_BICUBIC)
    return REFUSE(error, "the filter must be nearest, bilinear or bicubic");
  added.after_normalize = transform->normalization_count > 0;
  transform->steps[transform->step_count++] = added;
  return STOKER_OK;
}

static stoker_status append_sized(stoker_transform *transform, const char *name, step added,
                                  int32_t height, int32_t width, stoker_error *error) {
  if (height < 1 || width < 1 || !image_size_is_valid(width, height))
    return REFUSE(error, "%s: a size of (%d, %d) is not from 1 to %d a side and %d pixels", name,
                  height, width, IMAGE_MAX_SIDE, IMAGE_MAX_PIXELS);
  added.width = width;
  added.height = height;
  return append(transform, added, error);
}

stoker_status stoker_transform_random_resized_crop(stoker_transform *transform, int32_t height,
                                                   int32_t width, double min_scale,
                                                   double max_scale, double min_ratio,
                                                   double max_ratio, stoker_filter filter,
                                                   stoker_error *error) {
  if (!(min_scale >= 0 && min_scale <= max_scale && isfinite(max_scale)))
    return REFUSE(error, "RandomResizedCrop: scale must be (min, max), from 0 up, not (%g, %g)",
                  min_scale, max_scale);
  if (!(min_ratio > 0 && min_ratio <= max_ratio && isfinite(max_ratio)))
    return REFUSE(error, "RandomResizedCrop: ratio must be (min, max), above 0, not (%g, %g)",
                  min_ratio, max_ratio);
  step added = {.kind = STEP_RANDOM_RESIZED_CROP,
                .filter = filter,
                .resized_crop = {min_scale, max_scale, min_ratio, max_ratio, exact_log(min_ratio),
                                 exact_log(max_ratio)}};
  return append_sized(transform, "RandomResizedCrop", added, height, width, error);
}

stoker_status stoker_transform_resize(stoker_transform *transform, int32_t height, int32_t width,
                                      stoker_filter filter, stoker_error *error) {
  step added = {.kind = STEP_RESIZE, .filter = filter};
  return append_sized(transform, "Resize", added, height, width, error);
}

stoker_status stoker_transform_resize_shorter(stoker_transform *transform, int32_t size,
                                              int32_t max_size, stoker_filter filter,
                                              stoker_error *error) {
  if (size < 1 || size > IMAGE_MAX_SIDE)
    return REFUSE(error, "Resize: size must be from 1 to %d, not %d", IMAGE_MAX_SIDE, size);
  if (max_size && max_size <= size)
    return REFUSE(error, "Resize: max_size (%d) must be greater than size (%d)", max_size, size);
  step added = {.kind = STEP_RESIZE_SHORTER, .filter = filter, .shorter = {size, max_size}};
  return append(transform, added, error);
}

static bool is_offset(int32_t value) {
  return value >= -IMAGE_MAX_SIDE && value <= IMAGE_MAX_SIDE;
}

stoker_status stoker_transform_crop(stoker_transform *transform, int32_t top, int32_t left,
                                    int32_t height, int32_t width, stoker_error *error) {
  if (!is_offset(top) || !is_offset(left))
    return REFUSE(error, "Crop: top and left must be within %d of 0", IMAGE_MAX_SIDE);
  step added = {.kind = STEP_CROP, .crop = {left, top}};
  return append_sized(transform, "Crop", added, height, width, error);
}

stoker_status stoker_transform_center_crop(stoker_transform *transform, int32_t height,
                                           int32_t width, stoker_error *error) {
  step added = {.kind = STEP_CENTER_CROP};
  return append_sized(transform, "CenterCrop", added, height, width, error);
}

stoker_status stoker_transform_random_crop(stoker_transform *transform, int32_t height,
                                           int32_t width, const int32_t *padding, int pad_if_needed,
                                           stoker_border border, const uint8_t *fill,
                                           stoker_error *error) {
  if ((unsigned)border > STOKER_BORDER_SYMMETRIC)
    return REFUSE(error, "RandomCrop: the border must be constant, edge, reflect or symmetric");
  step added = {.kind = STEP_RANDOM_CROP,
                .random_crop = {.pad_if_needed = pad_if_needed, .border.mode = border}};
  bool pads = pad_if_needed;
  for (int side = 0; padding && side < 4; side++) {
    if (padding[side] < 0 || padding[side] > IMAGE_MAX_SIDE)
      return REFUSE(error, "RandomCrop: padding must be from 0 to %d", IMAGE_MAX_SIDE);
    pads |= padding[side] > 0;
  }
  if (padding)
    added.random_crop.padding = (margins){padding[0], padding[1], padding[2], padding[3]};
  if (fill)
    memcpy(added.random_crop.border.fill, fill, MAX_CHANNELS);

  /* Padding is done in bytes, before any scaling, which would change what a fill means. */
  bool black = !fill || !(fill[0] | fill[1] | fill[2] | fill[3]);
  if (pads && border == STOKER_BORDER_CONSTANT &&
      (transform->normalization_count || (transform->scaled && !black)))
    return REFUSE(error,
                  "RandomCrop pads with a constant, so put it before ToTensor and Normalize");
  return append_sized(transform, "RandomCrop", added, height, width, error);
}

static stoker_status append_flip(stoker_transform *transform, step_kind kind, double probability,
                                 stoker_error *error) {
  if (!(probability >= 0 && probability <= 1))
    return REFUSE(error, "a flip's probability must be from 0 to 1, not %g", probability);
  return append(transform, (step){.kind = kind, .probability = probability}, error);
}

stoker_status stoker_transform_horizontal_flip(stoker_transform *transform, double probability,
                                               stoker_error *error) {
  return append_flip(transform, STEP_HORIZONTAL_FLIP, probability, error);
}

stoker_status stoker_transform_vertical_flip(stoker_transform *transform, double probability,
                                             stoker_error *error) {
  return append_flip(transform, STEP_VERTICAL_FLIP, probability, error);
}

stoker_status stoker_transform_to_tensor(stoker_transform *transform, stoker_error *error) {
  if (transform->normalization_count)
    return REFUSE(error, "ToTensor must come before Normalize");
  transform->scaled = true;
  return STOKER_OK;
}

stoker_status stoker_transform_normalize(stoker_transform *transform, const double *mean,
                                         const double *std, size_t count, stoker_error *error) {
  if (count < 1 || count > MAX_CHANNELS)
    return REFUSE(error, "Normalize: mean and std must have 1 to 4 values, not %zu", count);
  if (transform->normalization_count == MAX_NORMALIZATIONS)
    return REFUSE(error, "a transform can normalise at most %d times", MAX_NORMALIZATIONS);
  normalization added;
  for (size_t channel = 0; channel < MAX_CHANNELS; channel++) {
    added.mean[channel] = (float)mean[channel % count];
    added.std[channel] = (float)std[channel % count];
    if (!isfinite(added.mean[channel]) || !isfinite(added.std[channel]) || added.std[channel] == 0)
      return REFUSE(error, "Normalize: mean and std must be finite, and std not 0");
  }
  if (count > 1)
    transform->normalized_channels = (int)count;
  transform->scaled = true;
  transform->normalizations[transform->normalization_count++] = added;
  return STOKER_OK;
}

static bool random_crop_fits(const step *crop, int32_t least_side) {
  margins padding = crop->random_crop.padding;
  return crop->random_crop.pad_if_needed ||
         (crop->width <= least_side + padding.left + padding.right &&
          crop->height <= least_side + padding.top + padding.bottom);
}

bool transform_fits_all_sizes(const stoker_transform *transform) {
  int32_t least_side = 1;
  for (int i = 0; i < transform->step_count; i++) {
    const step *next = &transform->steps[i];
    if (next->kind == STEP_RESIZE_SHORTER)
      least_side = next->shorter.max_size ? 1 : next->shorter.size;
    else if (next->kind == STEP_RANDOM_CROP)
      return random_crop_fits(next, least_side);
    else if (next->kind == STEP_CROP || next->kind == STEP_CENTER_CROP)
      return !next->after_normalize;
    else if (next->width)
      return true;
  }
  return false;
}
