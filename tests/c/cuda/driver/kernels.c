/* Modules and launches. A kernel is looked up in the PTX that was loaded, and then its own source,
 * built for the host, runs thread by thread. Under ASan, all device memory is out of bounds to a
 * task but for the arrays that it names. */
#include <stdio.h>
#include <stdlib.h>

#include "gpu/kernels/threads.h"
#include "model.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(bytes, size) ((void)(bytes), (void)(size))
#define ASAN_UNPOISON_MEMORY_REGION(bytes, size) ((void)(bytes), (void)(size))
#endif

enum { MOST_GRID_ROWS = 65535, MOST_ALLOCATIONS = 64, MOST_ARRAYS = 4096, SHADOW_GRAIN = 8 };

struct CUfunc_st {
  const char *name;
  void (*thread)(gpu_arguments, uint32_t row, uint32_t thread, uint32_t threads_in_row);
  CUmodule module;
};

#define LIST_KERNEL(name, task_type, function) {#name, name##_thread, NULL},
static const struct CUfunc_st host_kernels[] = {GPU_KERNELS(LIST_KERNEL)};

struct CUmod_st {
  CUmodule next;
  CUcontext context;
  const char *ptx;
  bool unloaded; /* but kept, so that later use is a violation and not a crash */
  struct CUfunc_st functions[KERNEL_COUNT];
};

static CUmodule modules;
static stand_in_kernels mode;

/* ---- What a task may touch ---- */

typedef struct {
  gpu_address address;
  size_t size;
  uint8_t *bytes;
} array;

static byte_span guarded[MOST_ALLOCATIONS];
static array arrays[MOST_ARRAYS];
static size_t guarded_count, array_count;

static void guard(byte_span allocation) {
  for (size_t i = 0; i < guarded_count; i++)
    if (guarded[i].data == allocation.data)
      return;
  guarded[guarded_count++] = allocation;
  ASAN_POISON_MEMORY_REGION(allocation.data, allocation.size);
}

static void *open_array(gpu_address address, size_t size) {
  byte_span allocation = find_allocation(address, size);
  if (!allocation.data || array_count == MOST_ARRAYS || guarded_count == MOST_ALLOCATIONS) {
    fprintf(stderr, "a kernel names too many arrays, or one outside device memory\n");
    abort();
  }
  guard(allocation);
  uint8_t *bytes = find_bytes(address, size);
  ASAN_UNPOISON_MEMORY_REGION(bytes, size);
  arrays[array_count++] = (array){address, size, bytes};
  return bytes;
}

void *kernel_memory(gpu_address address, size_t size) {
  for (const array *known = arrays, *end = arrays + array_count; known < end; known++)
    if (known->address == address && known->size == size)
      return known->bytes;
  return open_array(address, size);
}

static void end_task(void) {
  for (size_t i = 0; i < array_count; i++) {
    size_t before = (uintptr_t)arrays[i].bytes % SHADOW_GRAIN;
    ASAN_POISON_MEMORY_REGION(arrays[i].bytes - before, before + arrays[i].size);
  }
  array_count = 0;
}

static void end_launch(void) {
  for (size_t i = 0; i < guarded_count; i++)
    ASAN_UNPOISON_MEMORY_REGION(guarded[i].data, guarded[i].size);
  guarded_count = 0;
}

/* ---- Launches ---- */

typedef struct {
  CUfunction function;
  gpu_arguments arguments;
  uint32_t rows, threads_in_row, first_thread;
} launch;

/* Backwards, since code that wrongly depended on an order would expect the other. */
static void run_launch(void *argument) {
  const launch *grid = argument;
  if (grid->function->module->unloaded) {
    violate(CUDA_ERROR_INVALID_HANDLE, "a kernel runs after its module was unloaded");
    return;
  }
  if (skips_work())
    return;
  for (uint32_t row = grid->rows; row-- > 0; end_task())
    for (uint32_t thread = grid->threads_in_row; thread-- > grid->first_thread;)
      grid->function->thread(grid->arguments, row, thread, grid->threads_in_row);
  end_launch();
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        CUstream handle, void **parameters, void **extra) {
  BEGIN_CALL(NEEDS_CONTEXT);
  CUstream stream = find_stream(handle);
  if (!stream || function->module->unloaded || function->module->context != current_context())
    return violate(CUDA_ERROR_INVALID_HANDLE, "the kernel is not loaded in this context");
  if (grid_x < 1 || grid_x > INT32_MAX / GPU_BLOCK_THREADS || grid_y < 1 ||
      grid_y > MOST_GRID_ROWS || grid_z != 1 || block_x != GPU_BLOCK_THREADS || block_y != 1 ||
      block_z != 1 || shared_bytes || extra)
    return violate(CUDA_ERROR_INVALID_VALUE, "the grid is not one that the kernels take");
  launch *grid = allocate(sizeof *grid);
  *grid = (launch){function, *(const gpu_arguments *)parameters[0], grid_y, grid_x * block_x,
                   mode == STAND_IN_KERNELS_ERR && function->thread == run_steps_thread};
  return queue_work(stream, run_launch, grid);
}

/* ---- Modules ---- */

CUresult cuModuleLoadData(CUmodule *module, const void *image) {
  BEGIN_CALL(NEEDS_CONTEXT | BREAKS_CAPTURE);
  if (mode == STAND_IN_KERNELS_REFUSE || !strstr(image, "\n.target sm_60\n"))
    return CUDA_ERROR_INVALID_PTX;
  *module = allocate(sizeof **module);
  **module = (struct CUmod_st){.next = modules, .context = current_context(), .ptx = image};
  modules = *module;
  current_context()->objects++;
  return CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name) {
  BEGIN_CALL(NEEDS_CONTEXT | BREAKS_CAPTURE);
  char entry[256];
  snprintf(entry, sizeof entry, ".entry %s(\n\t.param .align %zu .b8 %s_param_0[%zu]\n)", name,
           _Alignof(gpu_arguments), name, sizeof(gpu_arguments));
  for (int i = 0; i < KERNEL_COUNT; i++)
    if (strcmp(host_kernels[i].name, name) == 0 && strstr(module->ptx, entry)) {
      *function = &module->functions[i];
      **function = host_kernels[i];
      (*function)->module = module;
      return CUDA_SUCCESS;
    }
  return violate(CUDA_ERROR_NOT_FOUND, "the PTX has no such kernel, with the host's parameter");
}

CUresult cuModuleUnload(CUmodule module) {
  BEGIN_CALL(NEEDS_CONTEXT | BREAKS_CAPTURE | UNDOES);
  if (module->unloaded)
    return violate(CUDA_ERROR_INVALID_HANDLE, "the module is unloaded");
  module->unloaded = true;
  module->context->objects--;
  return undone();
}

bool skips_work(void) {
  return mode == STAND_IN_KERNELS_SKIP;
}

void reset_kernels(void) {
  while (modules) {
    CUmodule old = modules;
    modules = old->next;
    free(old);
  }
  mode = STAND_IN_KERNELS_RUN;
}

void stand_in_set_kernels(stand_in_kernels wanted) {
  LOCK_MODEL();
  mode = wanted;
}
