/* What happens to every call: it is counted, checked, and failed if a test has asked. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/bytes.h"
#include "model.h"

#define LIST_FUNCTION(name, symbol, parameters) {#name, #symbol, 0},
static struct {
  const char *name, *symbol;
  long calls;
} functions[] = {CUDA_FUNCTIONS(LIST_FUNCTION)};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static long calls_until_failure;
static CUresult failure, late_failure;
static bool shut_down;
static const char *last_symbol = "";
static char violation[256];

/* A thread that we kept from entering its context can only try to clean up without it. */
static _Thread_local bool excused;

int lock_model(void) {
  pthread_mutex_lock(&lock);
  last_symbol = "a control";
  return 1;
}

void unlock_model(const int *locked) {
  if (*locked)
    pthread_mutex_unlock(&lock);
}

void *allocate(size_t size) {
  void *memory = calloc(1, size);
  if (!memory)
    abort();
  return memory;
}

CUresult violate(CUresult result, const char *what) {
  if (!*violation)
    snprintf(violation, sizeof violation, "in %s: %s", last_symbol, what);
  return result;
}

static CUresult check_rules(int rules) {
  if (excused && rules & UNDOES)
    return CUDA_SUCCESS;
  excused = false;
  if (rules & NEEDS_CONTEXT && !current_context())
    return violate(CUDA_ERROR_INVALID_CONTEXT, "no context is current");
  if (rules & BREAKS_CAPTURE && !thread_is_relaxed())
    return violate(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "this would break a graph capture");
  return CUDA_SUCCESS;
}

CUresult admit(const char *symbol, int rules) {
  last_symbol = symbol;
  for (size_t i = 0; i < COUNT_OF(functions); i++)
    functions[i].calls += strcmp(functions[i].symbol, symbol) == 0;
  if (shut_down)
    return CUDA_ERROR_DEINITIALIZED;
  bool fails = calls_until_failure > 0 && --calls_until_failure == 0;
  late_failure = fails ? failure : CUDA_SUCCESS;
  if (!fails || rules & UNDOES)
    return check_rules(rules);
  excused = true;
  return failure;
}

CUresult undone(void) {
  return late_failure;
}

CUresult cuGetErrorString(CUresult result, const char **text) {
  *text = result == CUDA_ERROR_DEINITIALIZED ? "driver shutting down" : "a fault of the stand-in";
  return CUDA_SUCCESS;
}

void stand_in_fail_call(long nth, int result) {
  LOCK_MODEL();
  calls_until_failure = nth;
  failure = result;
}

void stand_in_shut_down(void) {
  LOCK_MODEL();
  shut_down = true;
}

void stand_in_reset(void) {
  LOCK_MODEL();
  reset_streams();
  reset_kernels();
  reset_memory();
  reset_contexts();
  for (size_t i = 0; i < COUNT_OF(functions); i++)
    functions[i].calls = 0;
  calls_until_failure = 0;
  shut_down = excused = false;
  *violation = '\0';
}

const char *stand_in_violation(void) {
  LOCK_MODEL();
  return *violation ? violation : NULL;
}

long stand_in_calls(const char *name) {
  LOCK_MODEL();
  long calls = 0;
  for (size_t i = 0; i < COUNT_OF(functions); i++)
    if (!name || strcmp(functions[i].name, name) == 0)
      calls += functions[i].calls;
  return calls;
}
