/* Runs parts on a GPU. It has the kernels, a fixed amount of scratch, and a fixed number of parts.
 *
 * The scratch is split between two lanes, each with a stream of its own, so that one's upload
 * overlaps the other's kernels. A stream keeps its order, so parts follow each other through the
 * same scratch with no wait on the host. All calls are safe from any thread, each with its own
 * part. */
#ifndef STOKER_GPU_ENGINE_H
#define STOKER_GPU_ENGINE_H

#include "augment/canvas.h"
#include "cuda/device.h"
#include "gpu/part.h"

#define GPU_LEAST_SCRATCH (UINT64_C(1) << 20)
#define GPU_USUAL_SCRATCH (UINT64_C(256) << 20)
#define GPU_MOST_SCRATCH (UINT64_C(8) << 30) /* which keeps the kernels' indices within 31 bits */

typedef struct gpu_engine gpu_engine;

typedef struct {
  int32_t device_index;
  size_t scratch_size;     /* on the GPU. The parts' staging together is no more than this */
  int threads;             /* that will fill parts */
  const value_map *values; /* the first map for targets that aren't bytes */
} gpu_engine_options;

/* Fails with STOKER_ERROR_MEMORY if the GPU is full, and else with STOKER_ERROR_DEVICE. */
stoker_status gpu_engine_open(const gpu_engine_options *options, gpu_engine **opened,
                              stoker_error *error);

/* All parts must have been given back. Takes NULL. */
void gpu_engine_close(gpu_engine *engine);

/* Runs a small built-in case, and fails with STOKER_ERROR_DEVICE unless it gives the CPU's bytes.
 * `like` has the layout and the map to try. */
stoker_status gpu_engine_check(gpu_engine *engine, const canvas *like, stoker_error *error);

/* Gives the engine a further map, which it knows by its address. Call it before any part is taken.
 */
stoker_status gpu_engine_add_values(gpu_engine *engine, const value_map *values,
                                    stoker_error *error);

const cuda_device *gpu_engine_device(const gpu_engine *engine);
size_t gpu_engine_part_count(const gpu_engine *engine);

/* Describes a canvas whose data is on the GPU. Its map, if any, is one of the engine's. */
gpu_target gpu_engine_target(const gpu_engine *engine, const canvas *image);

/* Gives an empty part, and waits if all are out. So hold no other meanwhile. */
gpu_part *gpu_engine_take(gpu_engine *engine);

/* Queues a part that isn't empty. If that succeeds, gpu_engine_wait must follow. */
stoker_status gpu_engine_start(gpu_engine *engine, gpu_part *part, stoker_error *error);

/* Sleeps until the GPU is done with the part and its targets. gpu_part_check comes next. After a
 * failure here or above, the GPU is done with them too. */
stoker_status gpu_engine_wait(gpu_part *part, stoker_error *error);

void gpu_engine_give_back(gpu_engine *engine, gpu_part *part);

#endif
