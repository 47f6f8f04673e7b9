/* What each transform means, as torchvision has it, and its random draws. Saved loader states
 * depend on the order of the draws. C leaves the order within an expression open, so each draw is
 * a statement of its own. */
#include "augment/plan.h"

#include "augment/colours.h"
#include "augment/geometry.h"
#include "augment/outline.h"
#include "augment/policy.h"
#include "dsp/tile.h"

enum { BOX_TRIES = 10 };

static const border black = {STOKER_BORDER_CONSTANT, {0}};

/* The size of a box, whose ratio is that of x to y. */
static point draw_box_size(const box_shape *shape, point image, random_stream *random) {
  double area = image.x * image.y * draw_within(random, shape->scale);
  double ratio = exact_exp(draw_within(random, shape->log_ratio));
  return (point){rint(sqrt(area * ratio)), rint(sqrt(area / ratio))};
}

static rect draw_box_place(point size, point image, random_stream *random) {
  int32_t y = draw_up_to(random, (int32_t)(image.y - size.y));
  int32_t x = draw_up_to(random, (int32_t)(image.x - size.x));
  return (rect){x, y, (int32_t)size.x, (int32_t)size.y};
}

static rect draw_resized_crop(const box_shape *shape, point image, random_stream *random) {
  for (int try = 0; try < BOX_TRIES; try++) {
    point size = draw_box_size(shape, image, random);
    if (size.x >= 1 && size.x <= image.x && size.y >= 1 && size.y <= image.y)
      return draw_box_place(size, image, random);
  }
  point size = image;
  if (image.x / image.y < shape->ratio.least)
    size.y = fmax(rint(image.x / shape->ratio.least), 1);
  else if (image.x / image.y > shape->ratio.most)
    size.x = fmax(rint(image.y * shape->ratio.most), 1);
  return (rect){(int32_t)(image.x - size.x) / 2, (int32_t)(image.y - size.y) / 2, (int32_t)size.x,
                (int32_t)size.y};
}

/* Here the ratio is that of height to width. It may find no box. */
static rect draw_erased_box(const box_shape *shape, point image, random_stream *random) {
  for (int try = 0; try < BOX_TRIES; try++) {
    point turned = draw_box_size(shape, image, random), size = {turned.y, turned.x};
    if (size.x < image.x && size.y < image.y)
      return draw_box_place(size, image, random);
  }
  return (rect){0};
}

static void random_crop(plan *plan, const step *step, rect padded, random_stream *random) {
  int32_t spare_x = padded.width - step->width, spare_y = padded.height - step->height;
  /* What an image lacks is added on both sides. */
  int32_t y = draw_up_to(random, __builtin_abs(spare_y)) + MIN(spare_y, 0);
  int32_t x = draw_up_to(random, __builtin_abs(spare_x)) + MIN(spare_x, 0);
  if (border_mirrors(step->border.mode) && (spare_x < 0 || spare_y < 0)) {
    /* The second padding mirrors the first one too. */
    geometry_crop(plan, padded, step->border);
    padded.x = padded.y = 0;
  }
  geometry_crop(plan, (rect){padded.x + x, padded.y + y, step->width, step->height}, step->border);
}

static void random_affine(plan *plan, const step *step, random_stream *random) {
  point size = plan_size(plan), shift, shear;
  point most = {step->warp.translate.x * size.x, step->warp.translate.y * size.y};
  double angle = draw_within(random, step->warp.degrees);
  shift.x = rint(draw_within(random, (range){-most.x, most.x}));
  shift.y = rint(draw_within(random, (range){-most.y, most.y}));
  double scale = draw_within(random, step->warp.scale);
  shear.x = draw_within(random, step->warp.shear_x);
  shear.y = draw_within(random, step->warp.shear_y);
  affine map = affine_about(affine_distortion(angle, scale, shear), warp_centre(step, size), shift);
  geometry_warp(plan, map, size, step->filter, step->border);
}

static void random_rotation(plan *plan, const step *step, random_stream *random) {
  point size = plan_size(plan);
  affine map = rotation_by(step, draw_within(random, step->warp.degrees), &size);
  geometry_warp(plan, map, size, step->filter, step->border);
}

/* Its four parts come in a random order. */
static void colour_jitter(plan *plan, const step *step, random_stream *random) {
  int left[JITTER_COUNT] = {JITTER_BRIGHTNESS, JITTER_CONTRAST, JITTER_SATURATION, JITTER_HUE};
  for (int last = JITTER_COUNT - 1; last >= 0; last--) {
    int place = draw_up_to(random, last), which = left[place];
    left[place] = left[last];
    if (step->jitter.used[which])
      colours_jitter(plan, which, draw_within(random, step->jitter.ranges[which]));
  }
}

/* Gives how many of the next steps are skipped. */
static int draw_step(plan *plan, const stoker_transform *transform, const step *step,
                     random_stream *random) {
  int32_t width = plan_last(plan)->width, height = plan_last(plan)->height;
  switch (step->kind) {
  case STEP_RANDOM_RESIZED_CROP:
    geometry_crop(plan, draw_resized_crop(&step->resized_crop, plan_size(plan), random), black);
    geometry_resize(plan, step->width, step->height, step->filter);
    break;
  case STEP_RESIZE:
    geometry_resize(plan, step->width, step->height, step->filter);
    break;
  case STEP_RESIZE_SHORTER: {
    rect size = shorter_resized(step, width, height);
    geometry_resize(plan, size.width, size.height, step->filter);
    break;
  }
  case STEP_CROP:
  case STEP_CENTER_CROP:
    geometry_crop(plan, fixed_window(step, width, height), black);
    break;
  case STEP_RANDOM_CROP:
    random_crop(plan, step, padded_window(step, width, height), random);
    break;
  case STEP_HORIZONTAL_FLIP:
  case STEP_VERTICAL_FLIP:
    if (draw_chance(random, step->probability))
      geometry_flip(plan, step->kind == STEP_HORIZONTAL_FLIP);
    break;
  case STEP_PAD:
    geometry_crop(plan, padded_window(step, width, height), step->border);
    break;
  case STEP_AFFINE:
    random_affine(plan, step, random);
    break;
  case STEP_ROTATION:
    random_rotation(plan, step, random);
    break;
  case STEP_COLOUR_JITTER:
    colour_jitter(plan, step, random);
    break;
  case STEP_GRAYSCALE:
    colours_gray(plan, step->channels);
    break;
  case STEP_BLUR:
    colours_blur(plan, step->blur.across, step->blur.down, draw_within(random, step->blur.sigma));
    break;
  case STEP_ADJUST:
    if (draw_chance(random, step->probability))
      colours_adjust(plan, step->adjust.kind, step->adjust.amount);
    break;
  case STEP_RAND_AUGMENT:
  case STEP_TRIVIAL_AUGMENT:
    policy_draw(plan, step, random);
    break;
  case STEP_ERASING:
    if (draw_chance(random, step->probability)) {
      rect box = draw_erased_box(&step->erasing.box, plan_size(plan), random);
      colours_erase(plan, transform, step, box, random_next(random));
    }
    break;
  case STEP_APPLY:
    return draw_chance(random, step->probability) ? 0 : step->applied;
  }
  return 0;
}

static stoker_status refuse_size(const plan_op *op, stoker_error *error) {
  return REFUSE(error,
                "the transform makes an image of %d x %d, which is too large. Crop it, or give "
                "Resize a max_size.",
                op->width, op->height);
}

stoker_status plan_draw(plan *plan, const stoker_transform *transform, const plan_input *input,
                        uint64_t key, stoker_error *error) {
  if (!image_size_is_valid(input->width, input->height) || input->orientation < 1 ||
      input->orientation > 8)
    return FAIL(error, STOKER_ERROR_CORRUPT, "its size (%u x %u) or orientation (%d) is malformed",
                input->width, input->height, input->orientation);
  if (input->channels < 1 || input->channels > MAX_CHANNELS)
    return FAIL(error, STOKER_ERROR_CORRUPT, "its number of channels (%d) is malformed",
                input->channels);

  geometry_begin(plan, input);
  plan->reduction = 0;
  TRY(transform_check(transform, plan->ops[0].width, plan->ops[0].height,
                      input->is_mask ? 0 : input->channels, error));
  for (int i = 0; i < transform->step_count; i++) {
    /* With a stream of its own, a step's draws don't depend on how many the others took. */
    random_stream random = {random_key(key, i)};
    i += draw_step(plan, transform, &transform->steps[i], &random);
    if (MAX(plan_last(plan)->width, plan_last(plan)->height) > MAX_SCALED_SIDE)
      return refuse_size(plan_last(plan), error);
  }
  geometry_end(plan);

  for (const plan_op *op = plan->ops; op <= plan_last(plan); op++)
    if (!image_size_is_valid(op->width, op->height))
      return refuse_size(op, error);
  return STOKER_OK;
}

static bool may_reduce(const axis_map *axis, int reduction) {
  return axis->filter != STOKER_FILTER_NEAREST && axis->size >> reduction >= axis->scaled;
}

static void reduce_axis(axis_map *axis, int reduction) {
  int32_t half = 1 << reduction >> 1, end = (axis->start + axis->size + half) >> reduction;
  axis->start = (axis->start + half) >> reduction;
  axis->size = end - axis->start;
}

void plan_reduce(plan *plan) {
  plan_view *view = &plan->ops[0].view;
  while (plan->reduction < MOST_REDUCTION && may_reduce(&view->x, plan->reduction + 1) &&
         may_reduce(&view->y, plan->reduction + 1))
    plan->reduction++;
  reduce_axis(&view->x, plan->reduction);
  reduce_axis(&view->y, plan->reduction);
}
