/* The public builder's steps that move pixels. */
#include "augment/builder.h"
#include "format/image_info.h"

static stoker_status append_sized(stoker_transform *transform, step added, int32_t height,
                                  int32_t width, stoker_error *error) {
  if (height < 1 || width < 1 || !image_size_is_valid(width, height))
    return REFUSE(error, "%s: a size of (%d, %d) is not from 1 to %d a side and %d pixels",
                  added.name, height, width, IMAGE_MAX_SIDE, IMAGE_MAX_PIXELS);
  added.width = width;
  added.height = height;
  return transform_append(transform, added, error);
}

stoker_status stoker_transform_random_resized_crop(stoker_transform *transform, int32_t height,
                                                   int32_t width, double min_scale,
                                                   double max_scale, double min_ratio,
                                                   double max_ratio, stoker_filter filter,
                                                   stoker_error *error) {
  step added = {STEP_RANDOM_RESIZED_CROP, "RandomResizedCrop", .filter = filter};
  const double scale[] = {min_scale, max_scale}, ratio[] = {min_ratio, max_ratio};
  TRY(take_box_shape(&added.resized_crop, scale, ratio, &added, error));
  return append_sized(transform, added, height, width, error);
}

stoker_status stoker_transform_resize(stoker_transform *transform, int32_t height, int32_t width,
                                      stoker_filter filter, stoker_error *error) {
  return append_sized(transform, (step){STEP_RESIZE, "Resize", .filter = filter}, height, width,
                      error);
}

stoker_status stoker_transform_resize_shorter(stoker_transform *transform, int32_t size,
                                              int32_t max_size, stoker_filter filter,
                                              stoker_error *error) {
  if (size < 1 || size > IMAGE_MAX_SIDE)
    return REFUSE(error, "Resize: size must be from 1 to %d, not %d", IMAGE_MAX_SIDE, size);
  if (max_size && max_size <= size)
    return REFUSE(error, "Resize: max_size (%d) must be greater than size (%d)", max_size, size);
  step added = {STEP_RESIZE_SHORTER, "Resize", .filter = filter, .shorter = {size, max_size}};
  return transform_append(transform, added, error);
}

static bool is_offset(double value) {
  return fabs(value) <= IMAGE_MAX_SIDE;
}

stoker_status stoker_transform_crop(stoker_transform *transform, int32_t top, int32_t left,
                                    int32_t height, int32_t width, stoker_error *error) {
  if (!is_offset(top) || !is_offset(left))
    return REFUSE(error, "Crop: top and left must be within %d of 0", IMAGE_MAX_SIDE);
  return append_sized(transform, (step){STEP_CROP, "Crop", .crop = {left, top}}, height, width,
                      error);
}

stoker_status stoker_transform_center_crop(stoker_transform *transform, int32_t height,
                                           int32_t width, stoker_error *error) {
  step added = {.kind = STEP_CENTER_CROP, .name = "CenterCrop"};
  return append_sized(transform, added, height, width, error);
}

static stoker_status take_padding(step *added, const int32_t *padding, stoker_error *error) {
  if (!padding)
    return STOKER_OK;
  for (int side = 0; side < 4; side++)
    if (padding[side] < 0 || padding[side] > IMAGE_MAX_SIDE)
      return REFUSE(error, "%s: padding must be from 0 to %d", added->name, IMAGE_MAX_SIDE);
  added->padding.margins = (margins){padding[0], padding[1], padding[2], padding[3]};
  return STOKER_OK;
}

stoker_status stoker_transform_random_crop(stoker_transform *transform, int32_t height,
                                           int32_t width, const int32_t *padding, int pad_if_needed,
                                           stoker_border border, const uint8_t *fill,
                                           stoker_error *error) {
  step added = {STEP_RANDOM_CROP, "RandomCrop", .border = border_from(border, fill),
                .padding.if_needed = pad_if_needed};
  TRY(take_padding(&added, padding, error));
  return append_sized(transform, added, height, width, error);
}

stoker_status stoker_transform_pad(stoker_transform *transform, const int32_t *padding,
                                   stoker_border border, const uint8_t *fill, stoker_error *error) {
  step added = {STEP_PAD, "Pad", .border = border_from(border, fill)};
  TRY(take_padding(&added, padding, error));
  return transform_append(transform, added, error);
}

stoker_status stoker_transform_horizontal_flip(stoker_transform *transform, double probability,
                                               stoker_error *error) {
  step added = {STEP_HORIZONTAL_FLIP, "RandomHorizontalFlip", .probability = probability};
  return transform_append(transform, added, error);
}

stoker_status stoker_transform_vertical_flip(stoker_transform *transform, double probability,
                                             stoker_error *error) {
  step added = {STEP_VERTICAL_FLIP, "RandomVerticalFlip", .probability = probability};
  return transform_append(transform, added, error);
}

static stoker_status append_warp(stoker_transform *transform, step added, const double *degrees,
                                 const double *centre, stoker_error *error) {
  TRY(take_range(&added.warp.degrees, degrees, ANGLES, &added, "degrees", error));
  if (centre) {
    if (!is_offset(centre[0]) || !is_offset(centre[1]))
      return REFUSE(error, "%s: center must be within %d of 0", added.name, IMAGE_MAX_SIDE);
    added.warp.centre = (point){centre[0], centre[1]};
    added.warp.has_centre = true;
  }
  return transform_append(transform, added, error);
}

stoker_status stoker_transform_random_affine(stoker_transform *transform, const double *degrees,
                                             const double *translate, const double *scale,
                                             const double *shear, const double *center,
                                             stoker_filter filter, stoker_border border,
                                             const uint8_t *fill, stoker_error *error) {
  step added = {STEP_AFFINE, "RandomAffine", .filter = filter, .border = border_from(border, fill),
                .warp.scale = {1, 1}};
  if (translate) {
    if (!(translate[0] >= 0 && translate[0] <= 1 && translate[1] >= 0 && translate[1] <= 1))
      return REFUSE(error, "RandomAffine: translate must be from 0 to 1, not (%g, %g)",
                    translate[0], translate[1]);
    added.warp.translate = (point){translate[0], translate[1]};
  }
  TRY(take_range(&added.warp.scale, scale, ABOVE_ZERO, &added, "scale", error));
  TRY(take_range(&added.warp.shear_x, shear, ANGLES, &added, "shear", error));
  TRY(take_range(&added.warp.shear_y, shear ? shear + 2 : NULL, ANGLES, &added, "shear", error));
  return append_warp(transform, added, degrees, center, error);
}

stoker_status stoker_transform_random_rotation(stoker_transform *transform, const double *degrees,
                                               int expand, const double *center,
                                               stoker_filter filter, const uint8_t *fill,
                                               stoker_error *error) {
  step added = {STEP_ROTATION, "RandomRotation", .filter = filter,
                .border = border_from(STOKER_BORDER_CONSTANT, fill), .warp.expand = expand};
  return append_warp(transform, added, degrees, center, error);
}
