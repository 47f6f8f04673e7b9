#include "gpu/engine.h"

#include <pthread.h>
#include <stdlib.h>

#include "cuda/buffer.h"

/* Made at build time. Empty in a build that had no compiler for it. */
extern const char gpu_ptx[];

enum {
  LANES = 2,
  /* With few threads a part's staging is this share of the scratch. A photo needs about ten times
   * as much scratch as staging, so both run out at about the same time. */
  STAGING_SHARE = 16,
  LEAST_STAGING = GPU_LEAST_SCRATCH / STAGING_SHARE,

  /* A grid has about this many blocks at most: several times what a GPU runs at once, but not so
   * many that a launch goes on starting idle ones beside one large task. */
  GRID_BLOCKS = 16384,
  LEAST_ROW_BLOCKS = 32,
};

/* A value map's table on the GPU. */
typedef struct known_values {
  struct known_values *next;
  const value_map *map;
  cuda_buffer *table;
} known_values;

typedef struct {
  cuda_device device;
  pthread_mutex_t lock; /* keeps a part's work together on the stream */
} lane;

typedef struct slot {
  gpu_part part; /* first, so that the caller's pointer is the whole's */
  struct slot *next;
  lane *lane;
  cuda_buffer *staging;
  CUevent done;
} slot;

struct gpu_engine {
  lane lanes[LANES];
  CUmodule module;
  CUfunction kernels[KERNEL_COUNT];
  cuda_buffer *memory;
  gpu_address patterns; /* at the start of `memory` */
  known_values *values;
  size_t lane_size;

  pthread_mutex_t lock; /* of the next two */
  slot *spares;         /* newest first, which is likeliest to be in the processor's cache */
  unsigned turn;
  pthread_cond_t has_spare;
  size_t slot_count;
  slot slots[];
};

const cuda_device *gpu_engine_device(const gpu_engine *engine) {
  return &engine->lanes[0].device;
}

size_t gpu_engine_part_count(const gpu_engine *engine) {
  return engine->slot_count;
}

/* After a failure, work may be under way that no event covers. */
static void drain(const lane *lane) {
  cuda_scope scope;
  if (cuda_enter(&lane->device, &scope, NULL) == STOKER_OK)
    cuda.cuStreamSynchronize(lane->device.stream);
  cuda_leave(&scope);
}

/* ---- Opening ---- */

static stoker_status load_kernels(gpu_engine *engine, stoker_error *error) {
#define NAME_KERNEL(name, task_type, function) #name,
  static const char *const names[] = {GPU_KERNELS(NAME_KERNEL)};
#undef NAME_KERNEL
  CUmodule module;
  stoker_status status = CUDA_CALL(error, cuModuleLoadData, &module, gpu_ptx);
  if (status != STOKER_OK) {
    error_prepend(error, "can't load the kernels, which need compute capability 6.0 or later: ");
    return status;
  }
  engine->module = module;
  for (int i = 0; i < KERNEL_COUNT; i++)
    TRY(CUDA_CALL(error, cuModuleGetFunction, &engine->kernels[i], module, names[i]));
  return STOKER_OK;
}

static stoker_status upload(const gpu_engine *engine, const cuda_buffer *to, const void *from,
                            size_t size, stoker_error *error) {
  const cuda_device *device = gpu_engine_device(engine);
  cuda_scope scope;
  stoker_status status = cuda_enter(device, &scope, error);
  if (status == STOKER_OK)
    status = CUDA_CALL(error, cuMemcpyHtoDAsync, (uintptr_t)cuda_buffer_data(to), from, size,
                       device->stream);
  if (status == STOKER_OK)
    status = CUDA_CALL(error, cuStreamSynchronize, device->stream);
  cuda_leave(&scope);
  return status;
}

stoker_status gpu_engine_add_values(gpu_engine *engine, const value_map *values,
                                    stoker_error *error) {
  known_values *added = malloc(sizeof *added);
  if (!added)
    return FAIL_MEMORY(error);
  *added = (known_values){engine->values, values, NULL};
  engine->values = added;
  TRY(cuda_buffer_create(gpu_engine_device(engine), CUDA_MEMORY_DEVICE, sizeof values->table,
                         &added->table, error));
  return upload(engine, added->table, values->table, sizeof values->table, error);
}

static stoker_status make_memory(gpu_engine *engine, const gpu_engine_options *options,
                                 stoker_error *error) {
  const cuda_device *device = gpu_engine_device(engine);
  stoker_status status =
      cuda_buffer_create(device, CUDA_MEMORY_DEVICE, options->scratch_size, &engine->memory, error);
  if (status != STOKER_OK) {
    error_prepend(error, "no scratch for decoding (a lower gpu_scratch, or decoding on the CPU, "
                         "needs less): ");
    return status;
  }
  engine->patterns = (uintptr_t)cuda_buffer_data(engine->memory);
  engine->lane_size =
      (options->scratch_size - sizeof tile_patterns) / LANES / PART_ALIGNMENT * PART_ALIGNMENT;

  dsp_best(); /* which fills tile_patterns */
  TRY(upload(engine, engine->memory, tile_patterns, sizeof tile_patterns, error));
  return gpu_engine_add_values(engine, options->values, error);
}

static stoker_status make_slots(gpu_engine *engine, size_t scratch_size, stoker_error *error) {
  size_t size = scratch_size / MAX(engine->slot_count, STAGING_SHARE);
  for (slot *slot = engine->slots; slot < engine->slots + engine->slot_count; slot++) {
    TRY(cuda_event_create(&slot->done, error));
    TRY(cuda_buffer_create(gpu_engine_device(engine), CUDA_MEMORY_PINNED, size, &slot->staging,
                           error));
    slot->part.staging = cuda_buffer_data(slot->staging);
    slot->part.staging_size = size;
    slot->part.scratch_size = engine->lane_size;
    gpu_engine_give_back(engine, &slot->part);
  }
  return STOKER_OK;
}

static stoker_status set_up(gpu_engine *engine, const gpu_engine_options *options,
                            stoker_error *error) {
  for (int i = 0; i < LANES; i++)
    TRY(cuda_device_open(&engine->lanes[i].device, options->device_index, error));
  cuda_scope scope;
  stoker_status status = cuda_enter(gpu_engine_device(engine), &scope, error);
  if (status == STOKER_OK)
    status = load_kernels(engine, error);
  if (status == STOKER_OK)
    status = make_memory(engine, options, error);
  if (status == STOKER_OK)
    status = make_slots(engine, options->scratch_size, error);
  cuda_leave(&scope);
  return status;
}

stoker_status gpu_engine_open(const gpu_engine_options *options, gpu_engine **opened,
                              stoker_error *error) {
  if (!*gpu_ptx)
    return FAIL(error, STOKER_ERROR_DEVICE,
                "this build of Stoker has no GPU kernels. Install clang, and build it again");
  /* Each thread fills one part while the GPU has its last, and each lane has one more. */
  size_t count = MIN(2 * (size_t)options->threads + LANES, options->scratch_size / LEAST_STAGING);
  gpu_engine *engine = calloc(1, sizeof *engine + count * sizeof *engine->slots);
  if (!engine)
    return FAIL_MEMORY(error);
  engine->slot_count = count;
  pthread_mutex_init(&engine->lock, NULL);
  pthread_cond_init(&engine->has_spare, NULL);
  for (int i = 0; i < LANES; i++)
    pthread_mutex_init(&engine->lanes[i].lock, NULL);
  stoker_status status = set_up(engine, options, error);
  if (status == STOKER_OK)
    *opened = engine;
  else
    gpu_engine_close(engine);
  return status;
}

/* Results are ignored: at exit the driver may have shut down first, and taken all this with it. */
static void destroy_handles(gpu_engine *engine) {
  cuda_scope scope;
  cuda_enter(gpu_engine_device(engine), &scope, NULL);
  for (size_t i = 0; i < engine->slot_count && engine->slots[i].done; i++)
    cuda.cuEventDestroy(engine->slots[i].done);
  cuda.cuModuleUnload(engine->module);
  cuda_leave(&scope);
}

void gpu_engine_close(gpu_engine *engine) {
  if (!engine)
    return;
  for (size_t i = 0; i < engine->slot_count; i++) {
    cuda_buffer_destroy(engine->slots[i].staging);
    gpu_part_free(&engine->slots[i].part);
  }
  while (engine->values) {
    known_values *known = engine->values;
    engine->values = known->next;
    cuda_buffer_destroy(known->table);
    free(known);
  }
  cuda_buffer_destroy(engine->memory);
  if (engine->module)
    destroy_handles(engine);
  for (int i = 0; i < LANES; i++) {
    cuda_device_close(&engine->lanes[i].device);
    pthread_mutex_destroy(&engine->lanes[i].lock);
  }
  pthread_cond_destroy(&engine->has_spare);
  pthread_mutex_destroy(&engine->lock);
  free(engine);
}

/* ---- Parts ---- */

gpu_target gpu_engine_target(const gpu_engine *engine, const canvas *image) {
  uint32_t pixel_count = (uint32_t)image->width * image->height;
  bool planar = image->layout == STOKER_LAYOUT_NCHW;
  const known_values *known = engine->values;
  while (known->next && known->map != image->map)
    known = known->next;
  return (gpu_target){.data = (uintptr_t)image->data,
                      .values = (uintptr_t)cuda_buffer_data(known->table),
                      .width = image->width,
                      .pixel_count = pixel_count,
                      .pixel_step = planar ? 1 : image->channels,
                      .channel_step = planar ? pixel_count : 1,
                      .channels = image->channels,
                      .dtype = canvas_dtype(image),
                      .element_size = canvas_element_size(image)};
}

gpu_part *gpu_engine_take(gpu_engine *engine) {
  pthread_mutex_lock(&engine->lock);
  while (!engine->spares)
    pthread_cond_wait(&engine->has_spare, &engine->lock);
  slot *taken = engine->spares;
  engine->spares = taken->next;
  unsigned number = engine->turn++ % LANES;
  pthread_mutex_unlock(&engine->lock);
  taken->lane = &engine->lanes[number];
  taken->part.scratch = engine->patterns + sizeof tile_patterns + number * engine->lane_size;
  return &taken->part;
}

void gpu_engine_give_back(gpu_engine *engine, gpu_part *part) {
  gpu_part_clear(part);
  slot *spare = (slot *)part;
  pthread_mutex_lock(&engine->lock);
  spare->next = engine->spares;
  engine->spares = spare;
  pthread_cond_signal(&engine->has_spare);
  pthread_mutex_unlock(&engine->lock);
}

static stoker_status queue_launch(const gpu_engine *engine, const slot *slot, gpu_launch launch,
                                  stoker_error *error) {
  gpu_arguments arguments = {.tasks = launch.tasks,
                             .bands = slot->part.scratch + slot->part.list_at[LIST_BANDS],
                             .patterns = engine->patterns};
  void *parameters[] = {&arguments};
  unsigned most_blocks = MAX(GRID_BLOCKS / launch.task_count, LEAST_ROW_BLOCKS);
  unsigned blocks = MIN(divide_up(launch.most_items, GPU_BLOCK_THREADS), most_blocks);
  return CUDA_CALL(error, cuLaunchKernel, engine->kernels[launch.kernel], blocks, launch.task_count,
                   1, GPU_BLOCK_THREADS, 1, 1, 0, slot->lane->device.stream, parameters, NULL);
}

static stoker_status queue_part(const gpu_engine *engine, const slot *slot,
                                const gpu_launch *launches, int count, stoker_error *error) {
  const gpu_part *part = &slot->part;
  CUstream stream = slot->lane->device.stream;
  TRY(CUDA_CALL(error, cuMemcpyHtoDAsync, part->scratch, part->staging, part->staged, stream));
  for (int i = 0; i < count; i++)
    TRY(queue_launch(engine, slot, launches[i], error));
  size_t at = part->list_at[LIST_BANDS], size = part->lists[LIST_BANDS].size;
  if (size)
    TRY(CUDA_CALL(error, cuMemcpyDtoHAsync, part->staging + at, part->scratch + at, size, stream));
  return CUDA_CALL(error, cuEventRecord, slot->done, stream);
}

stoker_status gpu_engine_start(gpu_engine *engine, gpu_part *part, stoker_error *error) {
  const slot *slot = (struct slot *)part;
  gpu_launch launches[MOST_LAUNCHES];
  int count = gpu_part_seal(part, launches);
  cuda_scope scope;
  stoker_status status = cuda_enter(&slot->lane->device, &scope, error);
  if (status == STOKER_OK) {
    pthread_mutex_lock(&slot->lane->lock);
    status = queue_part(engine, slot, launches, count, error);
    pthread_mutex_unlock(&slot->lane->lock);
  }
  cuda_leave(&scope);
  if (status != STOKER_OK)
    drain(slot->lane);
  return status;
}

stoker_status gpu_engine_wait(gpu_part *part, stoker_error *error) {
  const slot *slot = (struct slot *)part;
  cuda_scope scope;
  stoker_status status = cuda_enter(&slot->lane->device, &scope, error);
  if (status == STOKER_OK)
    status = CUDA_CALL(error, cuEventSynchronize, slot->done);
  cuda_leave(&scope);
  if (status != STOKER_OK)
    drain(slot->lane);
  return status;
}
