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

plan_op *plan_append(plan *plan, op_kind kind) {
  const plan_op *last = last_op(plan);
  plan_op *op = &plan->ops[plan->count++];
  *op = (plan_op){
      .kind = kind, .width = last->width, .height = last->height, .channels = last->channels};
  return op;
}

static plan_op *make_whole_view(plan_op *op) {
  op->view = (plan_view){whole_axis(op->width), whole_axis(op->height), false};
  return op;
}

static plan_op *add_view(plan *plan) {
  return make_whole_view(plan_append(plan, OP_VIEW));
}

/* The last operation if it is a view, or else a new one. */
static plan_op *open_view(plan *plan) {
  return last_op(plan)->kind == OP_VIEW ? last_op(plan) : add_view(plan);
}

static border border_for(const plan *plan, border asked) {
  const plan_input *input = &plan->input;
  return input->is_mask ? (border){asked.mode, {input->mask_fill[0], input->mask_fill[1]}} : asked;
}

static stoker_filter filter_for(const plan *plan, stoker_filter asked) {
  return plan->input.is_mask ? STOKER_FILTER_NEAREST : asked;
}

void geometry_begin(plan *plan, const plan_input *input) {
  bool swap = is_transposed(input->orientation);
  plan->count = 1;
  plan->input = *input;
  plan_op *op = plan->ops;
  op->kind = OP_VIEW;
  op->width = (int32_t)(swap ? input->height : input->width);
  op->height = (int32_t)(swap ? input->width : input->height);
  op->channels = input->channels;
  make_whole_view(op);
  int flips = (input->orientation - 1) % 4;
  op->view.x.mirror = flips == 1 || flips == 2;
  op->view.y.mirror = flips >= 2;
}

static bool holds(const plan *plan, rect window) {
  const plan_op *last = plan_last(plan);
  return window.x >= 0 && window.y >= 0 && window.x + window.width <= last->width &&
         window.y + window.height <= last->height;
}

static void crop_axis(axis_map *axis, int32_t start, int32_t count) {
  axis->offset += axis->mirror ? axis->count - start - count : start;
  axis->count = count;
}

/* Makes a warp start at its output (x, y). */
static void move_warp(warp_map *warp, int32_t x, int32_t y) {
  warp->x.origin = warp_position(&warp->x, x, y);
  warp->y.origin = warp_position(&warp->y, x, y);
}

static void crop_inside(plan *plan, rect window) {
  plan_op *last = last_op(plan);
  if (window.width == last->width && window.height == last->height)
    return;
  if (last->kind == OP_PAD) {
    last->pad.left -= window.x;
    last->pad.top -= window.y;
  } else if (last->kind == OP_WARP) {
    move_warp(&last->warp, window.x, window.y);
  } else {
    last = open_view(plan);
    crop_axis(&last->view.x, window.x, window.width);
    crop_axis(&last->view.y, window.y, window.height);
  }
  last->width = window.width;
  last->height = window.height;
}

void geometry_crop(plan *plan, rect window, border outside) {
  if (holds(plan, window)) {
    crop_inside(plan, window);
    return;
  }
  const plan_op *last = last_op(plan);
  rect kept = {0, 0, last->width, last->height};
  /* These borders need only the pixels in the window, or the nearest one if there are none. */
  if (!border_mirrors(outside.mode)) {
    kept.x = clamp(window.x, 0, last->width - 1);
    kept.y = clamp(window.y, 0, last->height - 1);
    kept.width = clamp(window.x + window.width, kept.x + 1, last->width) - kept.x;
    kept.height = clamp(window.y + window.height, kept.y + 1, last->height) - kept.y;
    crop_inside(plan, kept);
  }
  plan_op *op = plan_append(plan, OP_PAD);
  op->width = window.width;
  op->height = window.height;
  op->pad = (plan_pad){kept.x - window.x, kept.y - window.y, border_for(plan, outside)};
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
  if (view_resamples(&op->view))
    op = add_view(plan);
  filter = filter_for(plan, filter);
  resize_axis(&op->view.x, width, filter);
  resize_axis(&op->view.y, height, filter);
  /* Going down first is faster. But bicubic overshoots, and where the first pass clips that, only
   * Pillow's order stays near Pillow. */
  op->view.across_first = filter == STOKER_FILTER_BICUBIC;
  op->width = width;
  op->height = height;
}

static void flip_warp(plan_op *op, bool horizontal) {
  warp_map *warp = &op->warp;
  move_warp(warp, horizontal ? op->width - 1 : 0, horizontal ? 0 : op->height - 1);
  *(horizontal ? &warp->x.across : &warp->x.down) *= -1;
  *(horizontal ? &warp->y.across : &warp->y.down) *= -1;
}

void geometry_flip(plan *plan, bool horizontal) {
  if (last_op(plan)->kind == OP_WARP) {
    flip_warp(last_op(plan), horizontal);
    return;
  }
  plan_view *view = &open_view(plan)->view;
  (horizontal ? &view->x : &view->y)->mirror ^= 1;
}

/* The limit keeps positions from overflowing, and also replaces what is not a number. */
static int64_t to_position(double value, double limit) {
  value = value < limit ? value : limit;
  return (int64_t)floor((value > -limit ? value : -limit) * WARP_ONE + 0.5);
}

static warp_axis to_warp_axis(double origin, double across, double down) {
  return (warp_axis){to_position(origin, 0x1p36), to_position(across, 0x1p14),
                     to_position(down, 0x1p14)};
}

/* Whether outputs fall on the centres of inputs, where every filter gives the input itself. */
static bool is_whole_shift(int64_t origin, int64_t along, int64_t sideways) {
  return along == WARP_ONE && sideways == 0 && (origin & (WARP_ONE - 1)) == WARP_ONE / 2 &&
         __builtin_llabs(origin >> WARP_BITS) <= IMAGE_MAX_SIDE;
}

void geometry_warp(plan *plan, affine map, point size, stoker_filter filter, border outside) {
  point first = affine_apply(&map, (point){0.5, 0.5});
  warp_axis x = to_warp_axis(first.x, map.across.x, map.down.x);
  warp_axis y = to_warp_axis(first.y, map.across.y, map.down.y);
  int32_t width = (int32_t)size.x, height = (int32_t)size.y;
  if (is_whole_shift(x.origin, x.across, x.down) && is_whole_shift(y.origin, y.down, y.across)) {
    rect window = {(int32_t)(x.origin >> WARP_BITS), (int32_t)(y.origin >> WARP_BITS), width,
                   height};
    geometry_crop(plan, window, outside);
    return;
  }
  /* By the image's filter, so that a mask has the very same positions. */
  bool zooms = filter == STOKER_FILTER_NEAREST && map.down.x == 0 && map.across.y == 0;
  plan_op *op = plan_append(plan, zooms ? OP_ZOOM : OP_WARP);
  op->width = width;
  op->height = height;
  if (zooms)
    op->zoom =
        (plan_zoom){{first.x, map.across.x}, {first.y, map.down.y}, border_for(plan, outside)};
  else
    op->warp = (warp_map){x, y, filter_for(plan, filter), border_for(plan, outside)};
}

void geometry_end(plan *plan) {
  if (!is_transposed(plan->input.orientation))
    return;
  /* Turning the view's output, not its input, keeps decoding in bands, and turns fewer pixels. */
  plan_op upright = plan->ops[0];
  memmove(&plan->ops[2], &plan->ops[1], (plan->count - 1) * sizeof *plan->ops);
  plan->count++;
  plan->ops[0] = (plan_op){OP_VIEW, upright.height, upright.width, upright.channels,
                           .view = {upright.view.y, upright.view.x, !upright.view.across_first}};
  plan->ops[1] = upright;
  plan->ops[1].kind = OP_TRANSPOSE;
}
