#include "gpu/part.h"

static void stage(gpu_part *part, const void *data, size_t size) {
  if (size)
    memcpy(part->staging + part->staged, data, size);
  part->staged += size;
}

static void count_task(gpu_launch *launch, uint32_t items) {
  launch->task_count++;
  launch->most_items = MAX(launch->most_items, items);
}

/* Gives the number of launches that come before the steps. */
static int launch_preparations(const gpu_part *part, gpu_launch *launches) {
  gpu_address planes_at = part->scratch + part->list_at[LIST_PLANES];
  gpu_launch locate = {KERNEL_locate_tiles, .tasks = planes_at};
  gpu_launch decode = {KERNEL_decode_blocks, .tasks = planes_at};
  gpu_launch weigh = {KERNEL_weigh_axes, .tasks = part->scratch + part->list_at[LIST_AXES]};
  const gpu_plane *planes = (const gpu_plane *)part->lists[LIST_PLANES].data;
  for (size_t i = 0; i < LIST_LENGTH(part, LIST_PLANES, gpu_plane); i++) {
    count_task(&locate, locate_tiles_items(&planes[i]));
    count_task(&decode, decode_blocks_items(&planes[i]));
  }
  const gpu_axis *axes = (const gpu_axis *)part->lists[LIST_AXES].data;
  for (size_t i = 0; i < LIST_LENGTH(part, LIST_AXES, gpu_axis); i++)
    count_task(&weigh, weigh_axes_items(&axes[i]));

  const gpu_launch all[] = {locate, decode, weigh};
  int count = 0;
  for (size_t i = 0; i < COUNT_OF(all); i++)
    if (all[i].task_count)
      launches[count++] = all[i];
  return count;
}

static gpu_launch stage_steps(gpu_part *part, int32_t depth) {
  gpu_launch launch = {KERNEL_run_steps, .tasks = part->scratch + part->staged};
  const gpu_step *steps = (const gpu_step *)part->lists[LIST_STEPS].data;
  for (size_t i = 0; i < LIST_LENGTH(part, LIST_STEPS, gpu_step); i++)
    if (steps[i].depth == depth) {
      stage(part, &steps[i], sizeof *steps);
      count_task(&launch, run_steps_items(&steps[i]));
    }
  return launch;
}

int gpu_part_seal(gpu_part *part, gpu_launch launches[MOST_LAUNCHES]) {
  /* Each entry's size is a multiple of 8, the most alignment that any needs. */
  part->staged = round_up(part->staged, PART_ALIGNMENT);
  for (int list = 0; list < LIST_STEPS; list++) {
    part->list_at[list] = part->staged;
    stage(part, part->lists[list].data, part->lists[list].size);
  }
  int count = launch_preparations(part, launches);
  gpu_launch launch;
  for (int32_t depth = 0; (launch = stage_steps(part, depth)).task_count; depth++)
    launches[count++] = launch;
  return count;
}

/* Advances `*band` to the next malformed one, and gives its source. NULL if there is none. */
static const gpu_band_source *find_malformed(const gpu_part *part, int32_t *band) {
  const gpu_band *bands = (const gpu_band *)(part->staging + part->list_at[LIST_BANDS]);
  for (; *band < (int32_t)LIST_LENGTH(part, LIST_BANDS, gpu_band); ++*band) {
    if (!bands[*band].malformed)
      continue;
    const gpu_band_source *source = (const gpu_band_source *)part->sources.data;
    while (source->end <= *band)
      source++;
    return source;
  }
  return NULL;
}

stoker_status gpu_part_check(const gpu_part *part, gpu_tag *tag, stoker_error *error) {
  int32_t band = 0;
  const gpu_band_source *source = find_malformed(part, &band);
  if (!source)
    return STOKER_OK;
  *tag = source->tag;
  return tiles_fail_band(band - source->band_shift, error);
}

void gpu_part_mark_malformed(const gpu_part *part, atomic_bool *rows) {
  const gpu_band_source *source;
  for (int32_t band = 0; (source = find_malformed(part, &band)); band = source->end)
    atomic_store(&rows[source->tag.row], true);
}

void gpu_part_clear(gpu_part *part) {
  part->staged = part->reserved = part->sources.size = 0;
  for (int list = 0; list < LIST_COUNT; list++)
    part->lists[list].size = 0;
}

void gpu_part_free(gpu_part *part) {
  buffer_free(&part->sources);
  for (int list = 0; list < LIST_COUNT; list++)
    buffer_free(&part->lists[list]);
}
