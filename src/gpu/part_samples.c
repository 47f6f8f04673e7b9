/* Adds samples to a part: turns a plan into tasks. */
#include "gpu/part.h"

/* The rows that a grid may have. No other list of tasks is longer than that of steps. */
enum { MOST_STEPS = 65535 };

/* Describes one sample, which is taken back if it turns out not to fit. */
typedef struct {
  gpu_part *part;
  size_t list_sizes[LIST_COUNT], reserved; /* before it */
  gpu_image image;                         /* the last step's */
  int32_t depth;
  stoker_error *error;
} draft;

static size_t upload_size(const gpu_part *part, size_t more_bytes) {
  size_t size = round_up(part->staged + more_bytes, PART_ALIGNMENT);
  for (int list = 0; list < LIST_COUNT; list++)
    size += part->lists[list].size;
  return size;
}

static size_t upload_limit(const gpu_part *part) {
  return MIN(part->staging_size, part->scratch_size - MIN(part->reserved, part->scratch_size));
}

static draft draft_begin(gpu_part *part, stoker_error *error) {
  draft begun = {.part = part, .reserved = part->reserved, .error = error};
  for (int list = 0; list < LIST_COUNT; list++)
    begun.list_sizes[list] = part->lists[list].size;
  return begun;
}

static void draft_cancel(const draft *draft) {
  draft->part->reserved = draft->reserved;
  for (int list = 0; list < LIST_COUNT; list++)
    draft->part->lists[list].size = draft->list_sizes[list];
}

/* The address means nothing until the sample is known to fit. */
static gpu_address reserve(const draft *draft, size_t size) {
  gpu_part *part = draft->part;
  part->reserved += round_up(size, PART_ALIGNMENT);
  return part->scratch + part->scratch_size - part->reserved;
}

static stoker_status append(const draft *draft, gpu_list list, const void *entry, size_t size) {
  return buffer_append(&draft->part->lists[list], entry, size, draft->error);
}

/* ---- Steps ---- */

static stoker_status add_step(draft *draft, gpu_step step, int32_t width, int32_t height) {
  step.depth = draft->depth++;
  step.in = draft->image;
  step.out = draft->image =
      (gpu_image){reserve(draft, (size_t)width * height * sizeof(uint32_t)), width, height};
  return append(draft, LIST_STEPS, &step, sizeof step);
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
  filter->windows = reserve(draft, map->count * sizeof(gpu_window));
  filter->weights = reserve(draft, (size_t)map->count * filter->most_taps * sizeof(int16_t));
  gpu_axis axis = {*filter, *map, origin};
  return append(draft, LIST_AXES, &axis, sizeof axis);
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
  return pass.kind == GPU_STEP_DOWN ? add_step(draft, step, lines, pass.map->count)
                                    : add_step(draft, step, pass.map->count, lines);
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

static stoker_status add_pad(draft *draft, const plan_op *op) {
  const uint8_t *fill = op->pad.border.fill;
  gpu_step step = {GPU_STEP_PAD, .pad = {op->pad.left, op->pad.top, op->pad.border.mode,
                                         gpu_pixel(fill[0], fill[1], fill[2])}};
  return add_step(draft, step, op->width, op->height);
}

static stoker_status add_op(draft *draft, const plan_op *op) {
  switch (op->kind) {
  case OP_VIEW:
    return add_view(draft, &op->view, 0, 0);
  case OP_PAD:
    return add_pad(draft, op);
  case OP_TRANSPOSE:
    return add_step(draft, (gpu_step){.kind = GPU_STEP_TRANSPOSE}, op->width, op->height);
  default:
    return FAIL(draft->error, STOKER_ERROR_UNSUPPORTED, "an operation has no kernel");
  }
}

/* ---- Tiles ---- */

static stoker_status add_plane(const draft *draft, const tiles_layout *layout, int component,
                               rect crop, int32_t band_shift, gpu_samples *samples) {
  rect needed = tiles_samples_under(layout, component, crop);
  int32_t left = needed.x - needed.x % TILE_WIDTH, top = needed.y - needed.y % TILE_HEIGHT;
  int32_t width = (int32_t)round_up(needed.x + needed.width - left, TILE_WIDTH);
  int32_t height = (int32_t)round_up(needed.y + needed.height - top, TILE_HEIGHT);
  *samples = (gpu_samples){reserve(draft, (size_t)width * height), left, top, width, height};
  gpu_plane plane = {.out = *samples,
                     .component = component,
                     .tiles_across = layout->components[component].tiles_across,
                     .rows_in_band = component ? 1 : layout->step_y,
                     .band_shift = band_shift};
  plane.places = reserve(draft, locate_tiles_items(&plane) * sizeof(uint32_t));
  memcpy(plane.quant, layout->components[component].quant, sizeof plane.quant);
  return append(draft, LIST_PLANES, &plane, sizeof plane);
}

static stoker_status add_colour(draft *draft, const tiles_layout *layout, rect crop,
                                int32_t band_shift) {
  const tiles_component *chroma = &layout->components[layout->component_count - 1];
  gpu_step step = {GPU_STEP_COLOUR, .colour = {.left = crop.x,
                                               .top = crop.y,
                                               .chroma_width = chroma->width,
                                               .chroma_height = chroma->height,
                                               .gray = layout->component_count == 1,
                                               .shift_x = layout->step_x / 2, /* of 1, 2 or 4 */
                                               .shift_y = layout->step_y / 2,
                                               .smooth_x = tiles_smooth_x(layout),
                                               .smooth_y = tiles_smooth_y(layout)}};
  for (int c = 0; c < layout->component_count; c++)
    TRY(add_plane(draft, layout, c, crop, band_shift, &step.colour.planes[c]));
  return add_step(draft, step, crop.width, crop.height);
}

/* Describes a band that will be staged `*size` bytes further on, and adds its size to that. */
static stoker_status add_band(const draft *draft, const tiles_layout *layout, const section *data,
                              int32_t number, size_t *size) {
  tiles_band tiles = tiles_band_at(layout, number);
  gpu_band band = {.bytes = draft->part->scratch + draft->part->staged + *size,
                   .size = section_chunk_size(data, number),
                   .group_count = tiles.group_count};
  for (int i = tiles.row_count - 1; i >= 0; i--)
    band.first_tile[tiles.rows[i].component] = tiles.rows[i].first_tile;
  *size += band.size;
  return append(draft, LIST_BANDS, &band, sizeof band);
}

static bool fits(const gpu_part *part, size_t more_bytes) {
  return upload_size(part, more_bytes) <= upload_limit(part) &&
         LIST_LENGTH(part, LIST_STEPS, gpu_step) <= MOST_STEPS;
}

static stoker_status add_tiles(draft *draft, const plan *plan, section *data,
                               const tiles_layout *layout, gpu_target target, gpu_tag tag) {
  gpu_part *part = draft->part;
  rect crop = view_source(&plan->ops[0].view);
  int32_t first, last;
  tiles_bands_under(layout, crop, &first, &last);
  int32_t band_shift = (int32_t)LIST_LENGTH(part, LIST_BANDS, gpu_band) - first;
  size_t size = 0;
  for (int32_t number = first; number <= last; number++)
    TRY(add_band(draft, layout, data, number, &size));
  TRY(add_colour(draft, layout, crop, band_shift));
  TRY(add_view(draft, &plan->ops[0].view, crop.x, crop.y));
  for (int i = 1; i < plan->count; i++)
    TRY(add_op(draft, &plan->ops[i]));
  end_steps(draft, target);
  if (!fits(part, size))
    return STOKER_AGAIN;

  TRY(section_read_chunks(data, first, last - first + 1, part->staging + part->staged,
                          draft->error));
  gpu_band_source source = {tag, band_shift, last + 1 + band_shift};
  TRY(buffer_append(&part->sources, &source, sizeof source, draft->error));
  part->staged += size;
  return STOKER_OK;
}

stoker_status gpu_part_add_tiles(gpu_part *part, const plan *plan, section *data,
                                 const image_info *image, gpu_target target, gpu_tag tag,
                                 stoker_error *error) {
  tiles_layout layout;
  TRY(tiles_read_layout(&layout, image, data, error));
  draft draft = draft_begin(part, error);
  stoker_status status = add_tiles(&draft, plan, data, &layout, target, tag);
  if (status != STOKER_OK)
    draft_cancel(&draft);
  return status;
}

stoker_status gpu_part_add_pixels(gpu_part *part, const uint8_t *pixels, uint32_t *done,
                                  gpu_target target, stoker_error *error) {
  enum { OVERHEAD = sizeof(gpu_step) + PART_ALIGNMENT };
  size_t used = upload_size(part, 0) + OVERHEAD, limit = upload_limit(part);
  if (used + RGB_CHANNELS > limit || LIST_LENGTH(part, LIST_STEPS, gpu_step) == MOST_STEPS)
    return STOKER_AGAIN;
  size_t count = MIN(target.pixel_count - *done, (limit - used) / RGB_CHANNELS);
  gpu_step step = {GPU_STEP_GIVEN, .out = {0, (int32_t)count, 1}, .target = target,
                   .first_pixel = *done, .given = part->scratch + part->staged};
  TRY(buffer_append(&part->lists[LIST_STEPS], &step, sizeof step, error));
  memcpy(part->staging + part->staged, pixels + (size_t)*done * RGB_CHANNELS, count * RGB_CHANNELS);
  part->staged += count * RGB_CHANNELS;
  *done += count;
  return *done == target.pixel_count ? STOKER_OK : STOKER_AGAIN;
}
