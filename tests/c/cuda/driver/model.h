/* What the stand-in's files share. One lock covers all of its state. */
#ifndef STOKER_TESTS_STAND_IN_MODEL_H
#define STOKER_TESTS_STAND_IN_MODEL_H

#include <stdbool.h>

#include "base/bytes.h"
#include "cuda/driver.h"
#include "stand_in.h"

#pragma GCC visibility push(default)
#define DECLARE_FUNCTION(name, symbol, parameters) CUresult symbol parameters;
CUDA_FUNCTIONS(DECLARE_FUNCTION)
#undef DECLARE_FUNCTION
#pragma GCC visibility pop

/* ---- calls.c ---- */

enum {
  NEEDS_CONTEXT = 1,
  BREAKS_CAPTURE = 2, /* unless the thread's capture mode is relaxed */
  UNDOES = 4,
};

int lock_model(void);
void unlock_model(const int *locked);

/* Holds the lock until the function returns. */
#define LOCK_MODEL() __attribute__((cleanup(unlock_model), unused)) int locked = lock_model()

/* Counts a call and checks its rules. Gives the result with which it fails at once, or success. */
CUresult admit(const char *symbol, int rules);

#define BEGIN_CALL(rules)                                                                          \
  LOCK_MODEL();                                                                                    \
  CUresult refusal = admit(__func__, rules);                                                       \
  if (refusal != CUDA_SUCCESS)                                                                     \
  return refusal

/* What a call that UNDOES gives when it has done its work. */
CUresult undone(void);

/* Notes a violation, and gives `result`. */
CUresult violate(CUresult result, const char *what);

/* Zeroed. Aborts if memory runs out. */
void *allocate(size_t size);

/* ---- contexts.c ---- */

enum { MAX_DEVICES = 2 };

struct CUctx_st {
  long holds;   /* by cuDevicePrimaryCtxRetain */
  long objects; /* that the driver's calls made in it */
};

CUcontext device_context(int device);
CUcontext current_context(void); /* or NULL */
bool thread_is_relaxed(void);
void reset_contexts(void);

/* ---- streams.c ---- */

/* The stream that a handle means on this thread. NULL, after a violation, if there is none. */
CUstream find_stream(CUstream handle);

/* Queues `run(argument)`, which is how any copy or kernel gets its delay. Takes `argument`, and
 * frees it. */
CUresult queue_work(CUstream stream, void (*run)(void *), void *argument);

void finish_stream(CUstream stream);
void finish_all_work(void);
void reset_streams(void);

/* ---- memory.c ---- */

/* Where live device or pinned memory really is. NULL, after a violation, if any byte is outside. */
void *find_bytes(uintptr_t address, size_t size);

/* The same for the whole of the device allocation that holds these bytes. */
byte_span find_allocation(uintptr_t address, size_t size);

void reset_memory(void);

/* ---- kernels.c ---- */

bool skips_work(void);
void reset_kernels(void);

#endif
