#include "augment/geometry.h"

static bool is_transposed(int orientation) {
  return orientation >= 5;
}

static plan_op *last_op(plan *plan) {
  return &plan->ops[plan->count - 1];
}

static axis_map whole_axis(int32_t size) {
  return (axis_map){.size = size, .scaled = size, .count = size};
}

static plan_op *add_view(plan *plan, int32_t width, int32_t height) {
  plan->ops[plan->count++] =
      (plan_op){OP_VIEW, width, height, .view = {whole_axis(width), whole_axis(height), false}};
  return last_op(plan);
}

/* The last operation if it is a view, or else a new one. */
static plan_op *open_view(plan *plan) {
  plan_op *last = last_op(plan);
  return last->kind == OP_VIEW ? last : add_view(plan, last->width, last->height);
}

void geometry_begin(plan *plan, int32_t stored_width, int32_t stored_height, int orientation) {
  bool swap = is_transposed(orientation);
  plan->count = 0;
  plan_op *op =
      add_view(plan, swap ? stored_height : stored_width, swap ? stored_width : stored_height);
  int flips = (orientation - 1) % 4;
  op->view.x.mirror = flips == 1 || flips == 2;
  op->view.y.mirror = flips >= 2;
}

bool geometry_holds(const plan *plan, rect window) {
  const plan_op *last = plan_last(plan);
  return window.x >= 0 && window.y >= 0 && window.x + window.width <= last->width &&
         window.y + window.height <= last->height;
}

static void crop_axis(axis_map *axis, int32_t start, int32_t count) {
  axis->offset += axis->mirror ? axis->count - start - count : start;
  axis->count = count;
}

static void crop_inside(plan *plan, rect window) {
  plan_op *last = last_op(plan);
  if (last->kind == OP_PAD) {
    last->pad.left -= window.x;
    last->pad.top -= window.y;
  } else {
    crop_axis(&last->view.x, window.x, window.width);
    crop_axis(&last->view.y, window.y, window.height);
  }
  last->width = window.width;
  last->height = window.height;
}

void geometry_crop(plan *plan, rect window, border outside) {
  if (geometry_holds(plan, window)) {
    crop_inside(plan, window);
    return;
  }
  const plan_op *last = last_op(plan);
  rect kept = {0, 0, last->width, last->height};
  /* These borders need only the pixels in the window, or the nearest one if there are none. */
  if (outside.mode == STOKER_BORDER_CONSTANT || outside.mode == STOKER_BORDER_EDGE) {
    kept.x = clamp(window.x, 0, last->width - 1);
    kept.y = clamp(window.y, 0, last->height - 1);
    kept.width = clamp(window.x + window.width, kept.x + 1, last->width) - kept.x;
    kept.height = clamp(window.y + window.height, kept.y + 1, last->height) - kept.y;
    crop_inside(plan, kept);
  }
  plan->ops[plan->count++] = (plan_op){OP_PAD, window.width, window.height,
                                       .pad = {kept.x - window.x, kept.y - window.y, outside}};
}

/* The filter sees only what was kept so far, so a crop before a resize clips it. */
static void resize_axis(axis_map *axis, int32_t size, stoker_filter filter) {
  *axis = (axis_map){.start = axis->start + axis->offset,
                     .size = axis->count,
                     .scaled = size,
                     .count = size,
                     .filter = filter,
                     .mirror = axis->mirror,
                     .ties_low = axis->mirror};
}

void geometry_resize(plan *plan, int32_t width, int32_t height, stoker_filter filter) {
  if (width == last_op(plan)->width && height == last_op(plan)->height)
    return;
  plan_op *op = open_view(plan);
  if (axis_is_resampled(&op->view.x) || axis_is_resampled(&op->view.y))
    op = add_view(plan, op->width, op->height);
  resize_axis(&op->view.x, width, filter);
  resize_axis(&op->view.y, height, filter);
  /* Going down first is faster. But bicubic overshoots, and where the first pass clips that, only
   * Pillow's order stays near Pillow. */
  op->view.across_first = filter == STOKER_FILTER_BICUBIC;
  op->width = width;
  op->height = height;
}

void geometry_flip(plan *plan, bool horizontal) {
  plan_view *view = &open_view(plan)->view;
  (horizontal ? &view->x : &view->y)->mirror ^= 1;
}

void geometry_end(plan *plan, int orientation) {
  if (!is_transposed(orientation))
    return;
  /* Turning the view's output, not its input, keeps decoding in bands, and turns fewer pixels. */
  plan_op upright = plan->ops[0];
  memmove(&plan->ops[2], &plan->ops[1], (plan->count - 1) * sizeof *plan->ops);
  plan->count++;
  plan->ops[0] = (plan_op){OP_VIEW, upright.height, upright.width,
                           .view = {upright.view.y, upright.view.x, !upright.view.across_first}};
  plan->ops[1] = (plan_op){.kind = OP_TRANSPOSE, .width = upright.width, .height = upright.height};
}
