/* Adds samples to a part: turns a plan into tasks. */
#include "gpu/draft.h"

/* The rows that a grid may have. No other list of tasks is longer than that of steps. */
enum { MOST_STEPS = 65535 };

static size_t upload_size(const gpu_part *part, size_t more_bytes) {
  size_t size = round_up(part->staged + more_bytes, PART_ALIGNMENT);
  for (int list = 0; list < LIST_COUNT; list++)
    size += part->lists[list].size;
  return size;
}

static size_t upload_limit(const gpu_part *part) {
  return MIN(part->staging_size, part->scratch_size - MIN(part->reserved, part->scratch_size));
}

/* ---- Tiles ---- */

static stoker_status add_plane(const draft *draft, const tiles_layout *layout, int component,
                               rect crop, int32_t band_shift, gpu_samples *samples) {
  rect needed = tiles_samples_under(layout, component, crop);
  int32_t left = needed.x - needed.x % TILE_WIDTH, top = needed.y - needed.y % TILE_HEIGHT;
  int32_t width = (int32_t)round_up(needed.x + needed.width - left, TILE_WIDTH);
  int32_t height = (int32_t)round_up(needed.y + needed.height - top, TILE_HEIGHT);
  *samples = (gpu_samples){draft_reserve(draft, (size_t)width * height), left, top, width, height};
  gpu_plane plane = {.out = *samples,
                     .component = component,
                     .tiles_across = layout->components[component].tiles_across,
                     .rows_in_band = component ? 1 : layout->step_y,
                     .band_shift = band_shift};
  plane.places = draft_reserve(draft, locate_tiles_items(&plane) * sizeof(uint32_t));
  memcpy(plane.quant, layout->components[component].quant, sizeof plane.quant);
  return draft_append(draft, LIST_PLANES, &plane, sizeof plane);
}

static stoker_status add_colour(draft *draft, const tiles_layout *layout, rect crop, int channels,
                                int32_t band_shift) {
  const tiles_component *chroma = &layout->components[layout->component_count - 1];
  gpu_step step = {GPU_STEP_COLOUR, .out.channels = channels,
                   .colour = {.left = crop.x,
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
  return draft_add_step(draft, step, crop.width, crop.height);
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
  return draft_append(draft, LIST_BANDS, &band, sizeof band);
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
  tiles_bands_under(layout, crop, TILE_HEIGHT, &first, &last);
  int32_t band_shift = (int32_t)LIST_LENGTH(part, LIST_BANDS, gpu_band) - first;
  size_t size = 0;
  for (int32_t number = first; number <= last; number++)
    TRY(add_band(draft, layout, data, number, &size));
  TRY(add_colour(draft, layout, crop, plan->input.channels, band_shift));
  TRY(draft_add_plan(draft, plan, crop, target));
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
  if (plan->input.is_mask)
    return FAIL(error, STOKER_ERROR_UNSUPPORTED, "the kernels decode no masks");
  tiles_layout layout;
  TRY(tiles_read_layout(&layout, image, data, error));
  draft draft = draft_begin(part, error);
  stoker_status status = add_tiles(&draft, plan, data, &layout, target, tag);
  if (status != STOKER_OK)
    draft_cancel(&draft);
  return status;
}

/* The bytes that can be staged beside this many more steps. */
static size_t room_beside(const gpu_part *part, size_t steps) {
  size_t used = upload_size(part, 0) + steps * sizeof(gpu_step) + PART_ALIGNMENT;
  bool full =
      used > upload_limit(part) || LIST_LENGTH(part, LIST_STEPS, gpu_step) + steps > MOST_STEPS;
  return full ? 0 : upload_limit(part) - used;
}

stoker_status gpu_part_add_pixels(gpu_part *part, const plan *plan, const uint8_t *pixels,
                                  uint32_t *done, gpu_target target, stoker_error *error) {
  size_t room = room_beside(part, 1 + plan->count - plan_before_erasings(plan));
  size_t count = MIN(target.pixel_count - *done, room / target.channels),
         size = count * target.channels;
  if (!count)
    return STOKER_AGAIN;
  draft draft = draft_begin(part, error);
  gpu_step step = {
      GPU_STEP_GIVEN,   draft.depth++,        .out = {0, (int32_t)count, 1, target.channels},
      .target = target, .first_pixel = *done, .given = part->scratch + part->staged};
  stoker_status status = draft_append(&draft, LIST_STEPS, &step, sizeof step);
  if (status == STOKER_OK)
    status = draft_add_erasings(&draft, plan, target, *done, *done + count);
  if (status != STOKER_OK) {
    draft_cancel(&draft);
    return status;
  }
  memcpy(part->staging + part->staged, pixels + (size_t)*done * target.channels, size);
  part->staged += size;
  *done += count;
  return *done == target.pixel_count ? STOKER_OK : STOKER_AGAIN;
}

stoker_status gpu_part_add_mix(gpu_part *part, const mix_plan *mix, gpu_target first_sample,
                               int32_t rows, stoker_error *error) {
  rect box = mix->cuts ? mix->box
                       : (rect){0, 0, (int32_t)first_sample.width,
                                (int32_t)(first_sample.pixel_count / first_sample.width)};
  if (rows < 1 || !box.width || !box.height)
    return STOKER_OK;
  if (!room_beside(part, 1))
    return STOKER_AGAIN;
  gpu_step step = {GPU_TASK_MIX, .out = {.width = box.width, .height = box.height},
                   .target = first_sample, .mix = {box.x, box.y, rows, mix->weight, mix->cuts}};
  return buffer_append(&part->lists[LIST_STEPS], &step, sizeof step, error);
}
