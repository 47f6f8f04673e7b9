#include "cuda/driver.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

#define DRIVER_FILE "libcuda.so.1"
#define USE_THE_CPU "or load to the CPU without pin_memory"

cuda_functions cuda;

static pthread_once_t open_once = PTHREAD_ONCE_INIT;
static stoker_status open_status;
static stoker_error open_error;
static _Atomic pid_t initialised_by;

static stoker_status find_function(void *library, const char *symbol, void *member,
                                   stoker_error *error) {
  void *address = dlsym(library, symbol);
  if (!address)
    return FAIL(error, STOKER_ERROR_DEVICE,
                "the NVIDIA driver is too old: it lacks %s. Install one for CUDA 11 or later",
                symbol);
  memcpy(member, (const void *)&address, sizeof address);
  return STOKER_OK;
}

static stoker_status open_library(stoker_error *error) {
#define LIST_FUNCTION(name, symbol, parameters) {#symbol, (void *)&cuda.name},
  static const struct {
    const char *symbol;
    void *member;
  } functions[] = {CUDA_FUNCTIONS(LIST_FUNCTION)};
#undef LIST_FUNCTION

  void *library = dlopen(DRIVER_FILE, RTLD_NOW | RTLD_LOCAL);
  if (!library)
    return FAIL(error, STOKER_ERROR_DEVICE,
                "no CUDA GPU can be used: the NVIDIA driver is not installed (%s). Install it (in "
                "a container, pass the GPU in), " USE_THE_CPU,
                dlerror());
  for (size_t i = 0; i < sizeof functions / sizeof *functions; i++)
    TRY(find_function(library, functions[i].symbol, functions[i].member, error));
  return STOKER_OK;
}

static void open_library_once(void) {
  open_status = open_library(&open_error);
}

stoker_status cuda_fail_forked(stoker_error *error) {
  return FAIL(error, STOKER_ERROR_DEVICE,
              "CUDA can't be used in a process that was forked after its parent used CUDA. Start "
              "processes with \"spawn\", or fork before the first use of the GPU");
}

static stoker_status initialise(stoker_error *error) {
  CUresult result = cuda.cuInit(0);
  switch (result) {
  case CUDA_ERROR_NO_DEVICE:
    return FAIL(error, STOKER_ERROR_DEVICE,
                "no CUDA GPU can be used: the NVIDIA driver finds none. Check nvidia-smi and "
                "CUDA_VISIBLE_DEVICES, " USE_THE_CPU);
  case CUDA_ERROR_STUB_LIBRARY:
    return FAIL(error, STOKER_ERROR_DEVICE,
                "no CUDA GPU can be used: " DRIVER_FILE " is the toolkit's stub, not the NVIDIA "
                "driver. Take its folder off LD_LIBRARY_PATH, " USE_THE_CPU);
  case CUDA_ERROR_NOT_INITIALIZED:
    /* The driver's answer where another library initialised it before the fork. */
    return cuda_fail_forked(error);
  default:
    return cuda_check(result, "cuInit", error);
  }
}

stoker_status cuda_driver_load(stoker_error *error) {
  pthread_once(&open_once, open_library_once);
  if (open_status != STOKER_OK)
    return FAIL(error, open_status, "%s", open_error.message);
  pid_t first = atomic_load(&initialised_by);
  if (first != 0 && first != getpid())
    return cuda_fail_forked(error);
  TRY(initialise(error));
  atomic_store(&initialised_by, getpid());
  return STOKER_OK;
}

stoker_status cuda_check(CUresult result, const char *name, stoker_error *error) {
  if (result == CUDA_SUCCESS)
    return STOKER_OK;
  if (result == CUDA_ERROR_OUT_OF_MEMORY)
    return FAIL(error, STOKER_ERROR_MEMORY,
                "the GPU is out of memory (in %s). Lower the batch size or prefetch, keep fewer "
                "batches, or have the framework reserve less",
                name);
  const char *text = NULL;
  if (cuda.cuGetErrorString(result, &text) != CUDA_SUCCESS || !text)
    text = "unknown error";
  return FAIL(error, STOKER_ERROR_DEVICE,
              "the CUDA driver failed in %s: %s (%d). Earlier GPU work of this process may be the "
              "cause; CUDA_LAUNCH_BLOCKING=1 shows which",
              name, text, result);
}
