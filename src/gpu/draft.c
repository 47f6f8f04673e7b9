#include "gpu/draft.h"

draft draft_begin(gpu_part *part, stoker_error *error) {
  draft begun = {.part = part, .reserved = part->reserved, .error = error};
  for (int list = 0; list < LIST_COUNT; list++)
    begun.list_sizes[list] = part->lists[list].size;
  return begun;
}

void draft_cancel(const draft *draft) {
  draft->part->reserved = draft->reserved;
  for (int list = 0; list < LIST_COUNT; list++)
    draft->part->lists[list].size = draft->list_sizes[list];
}

gpu_address draft_reserve(const draft *draft, size_t size) {
  gpu_part *part = draft->part;
  part->reserved += round_up(size, PART_ALIGNMENT);
  return part->scratch + part->scratch_size - part->reserved;
}

stoker_status draft_append(const draft *draft, gpu_list list, const void *entry, size_t size) {
  return buffer_append(&draft->part->lists[list], entry, size, draft->error);
}

/* ---- Steps ---- */

stoker_status draft_add_step(draft *draft, gpu_step step, int32_t width, int32_t height) {
  step.depth = draft->depth++;
  step.in = draft->image;
  int32_t channels = step.out.channels ? step.out.channels : step.in.channels;
  step.out = draft->image = (gpu_image){
      draft_reserve(draft, (size_t)width * height * sizeof(uint32_t)), width, height, channels};
  return draft_append(draft, LIST_STEPS, &step, sizeof step);
}

/* Makes the last step write into the batch, and gives back the scratch that it took. */
static void end_steps(const draft *draft, gpu_target target) {
  const byte_buffer *steps = &draft->part->lists[LIST_STEPS];
  gpu_step *last = (gpu_step *)(steps->data + steps->size) - 1;
  draft->part->reserved -=
      round_up((size_t)last->out.width * last->out.height * sizeof(uint32_t), PART_ALIGNMENT);
  last->out.pixels = 0;
  last->target = target;
}

static stoker_status add_axis(const draft *draft, const axis_map *map, int32_t origin,
                              gpu_filter *filter) {
  *filter = (gpu_filter){.count = map->count, .most_taps = axis_most_taps(map)};
  filter->windows = draft_reserve(draft, map->count * sizeof(gpu_window));
  filter->weights = draft_reserve(draft, (size_t)map->count * filter->most_taps * sizeof(int16_t));
  gpu_axis axis = {*filter, *map, origin};
  return draft_append(draft, LIST_AXES, &axis, sizeof axis);
}

/* One axis of a view, and what the image so far holds of that axis. */
typedef struct {
  gpu_step_kind kind;
  const axis_map *map;
  int32_t origin; /* the input at which the image starts */
} pass;

/* Makes `lines` columns or rows, from `first_line` on. */
static stoker_status add_pass(draft *draft, pass pass, int32_t first_line, int32_t lines) {
  gpu_step step = {pass.kind, .resample.first_line = first_line};
  TRY(add_axis(draft, pass.map, pass.origin, &step.resample.filter));
  return pass.kind == GPU_STEP_DOWN ? draft_add_step(draft, step, lines, pass.map->count)
                                    : draft_add_step(draft, step, pass.map->count, lines);
}

/* The image so far is the view's input from (`left`, `top`) on. */
static stoker_status add_view(draft *draft, const plan_view *view, int32_t left, int32_t top) {
  pass across = {GPU_STEP_ACROSS, &view->x, left}, down = {GPU_STEP_DOWN, &view->y, top};
  pass first = view->across_first ? across : down, second = view->across_first ? down : across;
  tap_window needed = axis_span(second.map);
  TRY(add_pass(draft, first, needed.first - second.origin, needed.taps));
  second.origin = needed.first;
  return add_pass(draft, second, 0, first.map->count);
}

/* Adds a step that makes no image, and has an item for each of `width` x `height`. */
static stoker_status add_task(const draft *draft, gpu_step step, int32_t depth, int32_t width,
                              int32_t height) {
  step.depth = depth;
  step.in = draft->image;
  step.out = (gpu_image){.width = width, .height = height};
  return draft_append(draft, LIST_STEPS, &step, sizeof step);
}

/* What needs no image is done beside the samples' first steps, and so takes no launch of its own.
 */
enum { AT_START = 0 };

static stoker_status add_tone(draft *draft, const plan_op *op) {
  gpu_tone tone = {op->tone, .tables = draft_reserve(draft, TONE_ENTRIES)};
  int32_t table_depth = AT_START;
  if (tone_needs_facts(op->tone)) {
    tone.histograms = draft_reserve(draft, TONE_ENTRIES * sizeof(uint32_t));
    TRY(add_task(draft, (gpu_step){GPU_TASK_CLEAR, .tone = tone}, AT_START, 256, RGB_CHANNELS));
    TRY(add_task(draft, (gpu_step){GPU_TASK_COUNT, .tone = tone}, draft->depth++, op->width,
                 op->height));
    table_depth = draft->depth++;
  }
  TRY(add_task(draft, (gpu_step){GPU_TASK_TABULATE, .tone = tone}, table_depth, 256,
               colour_channels(op->channels)));
  return draft_add_step(draft, (gpu_step){GPU_STEP_TONE, .tone = tone}, op->width, op->height);
}

static stoker_status add_blur_pass(draft *draft, const plan_op *op, gpu_step_kind kind,
                                   int32_t reach) {
  gpu_blur blur = {draft_reserve(draft, (reach + 1) * sizeof(int16_t)), op->blur.falloff, reach};
  TRY(add_task(draft, (gpu_step){GPU_TASK_WEIGH_BLUR, .blur = blur}, AT_START, 1, 1));
  return draft_add_step(draft, (gpu_step){kind, .blur = blur}, op->width, op->height);
}

static stoker_status add_zoom(draft *draft, const plan_op *op) {
  gpu_address places = draft_reserve(draft, (op->width + op->height) * sizeof(int32_t));
  gpu_zoom zoom = {op->zoom, places, op->width, op->height};
  TRY(add_task(draft, (gpu_step){GPU_TASK_PLACE_ZOOM, .zoom = zoom}, AT_START, 1, 2));
  return draft_add_step(draft, (gpu_step){GPU_STEP_ZOOM, .zoom = zoom}, op->width, op->height);
}

static stoker_status add_op(draft *draft, const plan_op *op) {
  gpu_step step = {.kind = GPU_STEP_TRANSPOSE};
  switch (op->kind) {
  case OP_VIEW:
    return add_view(draft, &op->view, 0, 0);
  case OP_ZOOM:
    return add_zoom(draft, op);
  case OP_TONE:
    return add_tone(draft, op);
  case OP_BLUR:
    TRY(add_blur_pass(draft, op, GPU_STEP_BLUR_DOWN, op->blur.down));
    return add_blur_pass(draft, op, GPU_STEP_BLUR_ACROSS, op->blur.across);
  case OP_TRANSPOSE:
    break;
  case OP_PAD:
    step = (gpu_step){GPU_STEP_PAD, .pad = {op->pad.left, op->pad.top, op->pad.border.mode,
                                            gpu_fill(&op->pad.border)}};
    break;
  case OP_WARP:
    step = (gpu_step){GPU_STEP_WARP, .warp = op->warp};
    break;
  case OP_SATURATE:
    step = (gpu_step){GPU_STEP_SATURATE, .factor = op->factor};
    break;
  case OP_HUE:
    step = (gpu_step){GPU_STEP_HUE, .turn = op->turn};
    break;
  case OP_GRAY:
    step = (gpu_step){GPU_STEP_GRAY, .out.channels = op->channels};
    break;
  case OP_SHARPEN:
    step = (gpu_step){GPU_STEP_SHARPEN, .factor = op->factor};
    break;
  case OP_ERASE:
    step = (gpu_step){GPU_STEP_ERASE, .erasing = op->erasing};
    break;
  }
  return draft_add_step(draft, step, op->width, op->height);
}

stoker_status draft_add_plan(draft *draft, const plan *plan, rect crop, gpu_target target) {
  int painted = plan_before_erasings(plan);
  TRY(add_view(draft, &plan->ops[0].view, crop.x, crop.y));
  for (int i = 1; i < painted; i++)
    TRY(add_op(draft, &plan->ops[i]));
  end_steps(draft, target);
  return draft_add_erasings(draft, plan, target, 0, target.pixel_count);
}

stoker_status draft_add_erasings(draft *draft, const plan *plan, gpu_target target,
                                 uint32_t first_pixel, uint32_t end_pixel) {
  for (int i = plan_before_erasings(plan); i < plan->count; i++) {
    gpu_step step = {GPU_TASK_ERASE, .target = target, .first_pixel = first_pixel,
                     .end_pixel = end_pixel, .erasing = plan->ops[i].erasing};
    TRY(add_task(draft, step, draft->depth++, step.erasing.box.width, step.erasing.box.height));
  }
  return STOKER_OK;
}
