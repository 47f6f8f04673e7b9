/* Describes one sample in a part, as tasks. It is taken back if it turns out not to fit. */
#ifndef STOKER_GPU_DRAFT_H
#define STOKER_GPU_DRAFT_H

#include "gpu/part.h"

typedef struct {
  gpu_part *part;
  size_t list_sizes[LIST_COUNT], reserved; /* before it */
  gpu_image image;                         /* the last step's */
  int32_t depth;
  stoker_error *error;
} draft;

draft draft_begin(gpu_part *part, stoker_error *error);
void draft_cancel(const draft *draft);

/* Takes scratch. The address means nothing until the sample is known to fit. */
gpu_address draft_reserve(const draft *draft, size_t size);

stoker_status draft_append(const draft *draft, gpu_list list, const void *entry, size_t size);

/* Adds a step that makes the next image, which has the channels in `step.out` or else those of the
 * last. */
stoker_status draft_add_step(draft *draft, gpu_step step, int32_t width, int32_t height);

/* Adds the steps of a plan, from the image so far, which is `crop` of its input, to the target. */
stoker_status draft_add_plan(draft *draft, const plan *plan, rect crop, gpu_target target);

/* Adds the erasings that end a plan, for a run of the target's pixels. */
stoker_status draft_add_erasings(draft *draft, const plan *plan, gpu_target target,
                                 uint32_t first_pixel, uint32_t end_pixel);

#endif
