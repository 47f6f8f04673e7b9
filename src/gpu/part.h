/* A part is some samples on their way to the GPU: their bytes in pinned staging, and the tasks that
 * make images of them. It is uploaded in one copy to the start of its scratch, and the images
 * between its steps are laid out from the scratch's end. One thread at a time may use a part. */
#ifndef STOKER_GPU_PART_H
#define STOKER_GPU_PART_H

#include <stdatomic.h>

#include "augment/mix.h"
#include "augment/plan.h"
#include "codec/tiles_layout.h"
#include "gpu/tasks.h"

/* The caller's names for a sample, which come back if it is malformed. */
typedef struct {
  uint64_t record;
  int32_t row;
} gpu_tag;

/* Where some of a part's bands came from. */
typedef struct {
  gpu_tag tag;
  int32_t band_shift, end; /* as in gpu_plane, and the place after its last band */
} gpu_band_source;

enum { PART_ALIGNMENT = 16 };

typedef enum { LIST_BANDS, LIST_PLANES, LIST_AXES, LIST_STEPS, LIST_COUNT } gpu_list;

/* Set the first four members, and the rest to zeros. */
typedef struct {
  uint8_t *staging;
  size_t staging_size;
  gpu_address scratch; /* a multiple of PART_ALIGNMENT, as is its size */
  size_t scratch_size;

  size_t staged, reserved; /* bytes so far, of staging and at the end of the scratch */
  byte_buffer lists[LIST_COUNT], sources;
  size_t list_at[LIST_COUNT]; /* in staging, once sealed */
} gpu_part;

#define LIST_LENGTH(part, list, type) ((part)->lists[list].size / sizeof(type))

/* Adds a plan, and reads and checks the bands that it needs from `data`. Gives STOKER_AGAIN if
 * they don't fit, and STOKER_ERROR_UNSUPPORTED for a mask. Unless it succeeds,
 * the part is as it was. Messages give the cause alone. */
stoker_status gpu_part_add_tiles(gpu_part *part, const plan *plan, section *data,
                                 const image_info *image, gpu_target target, gpu_tag tag,
                                 stoker_error *error);

/* Adds as many of a target's pixels as fit, from `*done` on, and advances that. `pixels` is the
 * whole image as interleaved bytes, which the plan's last erasings are yet to be done to. Gives
 * STOKER_AGAIN if some are left. */
stoker_status gpu_part_add_pixels(gpu_part *part, const plan *plan, const uint8_t *pixels,
                                  uint32_t *done, gpu_target target, stoker_error *error);

/* Adds what mix_run does. The parts that made those samples must be done. Gives STOKER_AGAIN if the
 * part is full. */
stoker_status gpu_part_add_mix(gpu_part *part, const mix_plan *mix, gpu_target first_sample,
                               int32_t rows, stoker_error *error);

static inline bool gpu_part_is_empty(const gpu_part *part) {
  return part->lists[LIST_STEPS].size == 0;
}

typedef struct {
  gpu_kernel kernel;
  gpu_address tasks;
  uint32_t task_count, most_items;
} gpu_launch;

/* One for each kernel, and one for each further depth of steps: an operation has at most three. */
enum { MOST_LAUNCHES = KERNEL_COUNT + 3 * COUNT_OF(((plan *)0)->ops) };

/* Puts the lists after the bytes, so that the first `staged` bytes of staging are the upload. Gives
 * the number of launches. */
int gpu_part_seal(gpu_part *part, gpu_launch launches[MOST_LAUNCHES]);

/* Call once the GPU's LIST_BANDS is back in its place in staging. Fails as the CPU would for the
 * first malformed band, with the cause alone, and gives its sample's tag. */
stoker_status gpu_part_check(const gpu_part *part, gpu_tag *tag, stoker_error *error);

/* In place of gpu_part_check: sets `rows[tag.row]` for each sample with a malformed band. */
void gpu_part_mark_malformed(const gpu_part *part, atomic_bool *rows);

void gpu_part_clear(gpu_part *part);

/* Frees its lists. Staging and scratch are the caller's. */
void gpu_part_free(gpu_part *part);

#endif
