/* What each transform means, as torchvision has it, and its random draws. Saved loader states
 * depend on the order of the draws. */
#include "augment/plan.h"

#include "augment/exact_math.h"
#include "augment/geometry.h"
#include "base/random.h"

static const border black = {STOKER_BORDER_CONSTANT, {0}};

static double draw_between(random_stream *random, double low, double high) {
  return low + (high - low) * random_unit(random);
}

/* From 0 to `most`. */
static int32_t draw_offset(random_stream *random, int32_t most) {
  return (int32_t)random_below(random, (uint64_t)most + 1);
}

static rect draw_resized_crop(const step *step, int32_t width, int32_t height,
                              random_stream *random) {
  enum { TRIES = 10 };
  for (int try = 0; try < TRIES; try++) {
    double area = (double)width * height *
                  draw_between(random, step->resized_crop.min_scale, step->resized_crop.max_scale);
    double ratio = exact_exp(
        draw_between(random, step->resized_crop.log_min_ratio, step->resized_crop.log_max_ratio));
    double across = rint(sqrt(area * ratio)), down = rint(sqrt(area / ratio));
    if (across >= 1 && across <= width && down >= 1 && down <= height) {
      int32_t y = draw_offset(random, height - (int32_t)down);
      int32_t x = draw_offset(random, width - (int32_t)across);
      return (rect){x, y, (int32_t)across, (int32_t)down};
    }
  }
  int32_t across = width, down = height;
  if ((double)width / height < step->resized_crop.min_ratio)
    down = MAX((int32_t)rint(width / step->resized_crop.min_ratio), 1);
  else if ((double)width / height > step->resized_crop.max_ratio)
    across = MAX((int32_t)rint(height * step->resized_crop.max_ratio), 1);
  return (rect){(width - across) / 2, (height - down) / 2, across, down};
}

static stoker_status resize_shorter(plan *plan, const step *step, int32_t width, int32_t height,
                                    stoker_error *error) {
  int64_t shorter = step->shorter.size, max_size = step->shorter.max_size;
  int64_t longer = shorter * MAX(width, height) / MIN(width, height);
  if (max_size && longer > max_size) {
    shorter = MAX(max_size * shorter / longer, 1);
    longer = max_size;
  }
  if (longer > MAX_SCALED_SIDE)
    return REFUSE(error, "Resize(%d) makes an image of %d x %d too long. Give it a max_size.",
                  step->shorter.size, width, height);
  geometry_resize(plan, (int32_t)(width <= height ? shorter : longer),
                  (int32_t)(width <= height ? longer : shorter), step->filter);
  return STOKER_OK;
}

/* A crop rounds half to even. Padding puts the odd pixel after the image. */
static int32_t centred(int32_t size, int32_t kept) {
  return kept > size ? -((kept - size) / 2) : (int32_t)rint((size - kept) / 2.0);
}

static stoker_status fixed_crop(plan *plan, const step *step, int32_t x, int32_t y,
                                stoker_error *error) {
  rect window = {x, y, step->width, step->height};
  if (step->after_normalize && !geometry_holds(plan, window))
    return REFUSE(error, "a crop after Normalize would pad this image. Put Normalize last.");
  geometry_crop(plan, window, black);
  return STOKER_OK;
}

static stoker_status random_crop(plan *plan, const step *step, int32_t width, int32_t height,
                                 random_stream *random, stoker_error *error) {
  margins padding = step->random_crop.padding;
  int32_t spare_x = padding.left + width + padding.right - step->width;
  int32_t spare_y = padding.top + height + padding.bottom - step->height;
  if ((spare_x < 0 || spare_y < 0) && !step->random_crop.pad_if_needed)
    return REFUSE(error,
                  "RandomCrop to %d x %d doesn't fit an image of %d x %d. Resize it first, or pass "
                  "pad_if_needed.",
                  step->width, step->height, width, height);
  /* What an image lacks is added on both sides. */
  int32_t y = draw_offset(random, __builtin_abs(spare_y)) + MIN(spare_y, 0) - padding.top;
  int32_t x = draw_offset(random, __builtin_abs(spare_x)) + MIN(spare_x, 0) - padding.left;
  border border = step->random_crop.border;
  bool mirrors = border.mode == STOKER_BORDER_REFLECT || border.mode == STOKER_BORDER_SYMMETRIC;
  if (mirrors && (spare_x < 0 || spare_y < 0)) {
    /* The second padding mirrors the first one too. */
    rect padded = {-padding.left, -padding.top, step->width + spare_x, step->height + spare_y};
    geometry_crop(plan, padded, border);
    x += padding.left;
    y += padding.top;
  }
  geometry_crop(plan, (rect){x, y, step->width, step->height}, border);
  return STOKER_OK;
}

static stoker_status draw_step(plan *plan, const step *step, random_stream *random,
                               stoker_error *error) {
  int32_t width = plan_last(plan)->width, height = plan_last(plan)->height;
  switch (step->kind) {
  case STEP_RANDOM_RESIZED_CROP:
    geometry_crop(plan, draw_resized_crop(step, width, height, random), black);
    geometry_resize(plan, step->width, step->height, step->filter);
    break;
  case STEP_RESIZE:
    geometry_resize(plan, step->width, step->height, step->filter);
    break;
  case STEP_RESIZE_SHORTER:
    return resize_shorter(plan, step, width, height, error);
  case STEP_CROP:
    return fixed_crop(plan, step, step->crop.left, step->crop.top, error);
  case STEP_CENTER_CROP:
    return fixed_crop(plan, step, centred(width, step->width), centred(height, step->height),
                      error);
  case STEP_RANDOM_CROP:
    return random_crop(plan, step, width, height, random, error);
  case STEP_HORIZONTAL_FLIP:
  case STEP_VERTICAL_FLIP:
    if (random_unit(random) < step->probability)
      geometry_flip(plan, step->kind == STEP_HORIZONTAL_FLIP);
    break;
  }
  return STOKER_OK;
}

stoker_status plan_draw(plan *plan, const stoker_transform *transform, const plan_input *input,
                        uint64_t key, stoker_error *error) {
  if (!image_size_is_valid(input->width, input->height) || input->orientation < 1 ||
      input->orientation > 8)
    return FAIL(error, STOKER_ERROR_CORRUPT, "its size (%u x %u) or orientation (%d) is malformed",
                input->width, input->height, input->orientation);

  geometry_begin(plan, input);
  for (int i = 0; i < transform->step_count; i++) {
    /* With a stream of its own, a step's draws don't depend on how many the others took. */
    random_stream random = {random_key(key, i)};
    TRY(draw_step(plan, &transform->steps[i], &random, error));
  }
  geometry_end(plan);

  for (const plan_op *op = plan->ops; op <= plan_last(plan); op++)
    if (!image_size_is_valid(op->width, op->height))
      return REFUSE(error,
                    "the transform makes an image of %d x %d, which is too large. Crop it, or give "
                    "Resize a max_size.",
                    op->width, op->height);
  return STOKER_OK;
}

static bool axis_is_whole(const axis_map *axis, uint32_t size) {
  return !axis_is_resampled(axis) && !axis->mirror && axis->count == (int32_t)size;
}

bool plan_is_identity(const plan *plan) {
  const plan_view *view = &plan->ops[0].view;
  return plan->count == 1 && axis_is_whole(&view->x, plan->input.width) &&
         axis_is_whole(&view->y, plan->input.height);
}
