/* GPUs, their primary contexts, and each thread's context stack and capture mode. */
#include "model.h"

/* A CUdevice is not its index, so that mixing the two up shows. */
enum { FIRST_HANDLE = 70, MAX_STACK = 8 };

static struct CUctx_st contexts[MAX_DEVICES];
static int device_count = MAX_DEVICES;

static _Thread_local CUcontext stack[MAX_STACK];
static _Thread_local int stack_size;
static _Thread_local CUstreamCaptureMode capture_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;

CUcontext device_context(int device) {
  return device >= 0 && device < device_count ? &contexts[device] : NULL;
}

CUcontext current_context(void) {
  return stack_size ? stack[stack_size - 1] : NULL;
}

bool thread_is_relaxed(void) {
  return capture_mode == CU_STREAM_CAPTURE_MODE_RELAXED;
}

void reset_contexts(void) {
  for (int i = 0; i < MAX_DEVICES; i++)
    contexts[i] = (struct CUctx_st){0};
  device_count = MAX_DEVICES;
  stack_size = 0;
  capture_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;
}

CUresult cuInit(unsigned flags) {
  BEGIN_CALL(0);
  if (flags != 0)
    return violate(CUDA_ERROR_INVALID_VALUE, "the flags must be 0");
  return device_count ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE;
}

CUresult cuDeviceGetCount(int *count) {
  BEGIN_CALL(0);
  *count = device_count;
  return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int index) {
  BEGIN_CALL(0);
  *device = FIRST_HANDLE + index;
  return device_context(index) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
  BEGIN_CALL(BREAKS_CAPTURE);
  *context = device_context(device - FIRST_HANDLE);
  if (!*context)
    return violate(CUDA_ERROR_INVALID_DEVICE, "not a device");
  (*context)->holds++;
  return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease_v2(CUdevice device) {
  BEGIN_CALL(UNDOES);
  CUcontext context = device_context(device - FIRST_HANDLE);
  if (!context || context->holds == 0)
    return violate(CUDA_ERROR_INVALID_CONTEXT, "the context is not held");
  if (--context->holds == 0 && context->objects != 0)
    violate(CUDA_SUCCESS, "the context still has objects");
  return undone();
}

CUresult cuCtxGetDevice(CUdevice *device) {
  BEGIN_CALL(0);
  if (!current_context())
    return CUDA_ERROR_INVALID_CONTEXT;
  *device = FIRST_HANDLE + (int)(current_context() - contexts);
  return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent_v2(CUcontext context) {
  BEGIN_CALL(0);
  if (!context || context->holds == 0 || stack_size == MAX_STACK)
    return violate(CUDA_ERROR_INVALID_CONTEXT, "the context is not held, or pops are missing");
  stack[stack_size++] = context;
  return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent_v2(CUcontext *context) {
  BEGIN_CALL(UNDOES);
  if (stack_size == 0)
    return violate(CUDA_ERROR_INVALID_CONTEXT, "nothing was pushed");
  *context = stack[--stack_size];
  return undone();
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode) {
  BEGIN_CALL(*mode == CU_STREAM_CAPTURE_MODE_RELAXED ? 0 : UNDOES);
  CUstreamCaptureMode previous = capture_mode;
  capture_mode = *mode;
  *mode = previous;
  return undone();
}

void stand_in_set_devices(int count) {
  LOCK_MODEL();
  device_count = count < MAX_DEVICES ? count : MAX_DEVICES;
}

void stand_in_set_current(int device) {
  LOCK_MODEL();
  stack[0] = device_context(device);
  stack_size = stack[0] != NULL;
}

int stand_in_current(void) {
  return current_context() ? (int)(current_context() - contexts) : -1;
}

int stand_in_is_relaxed(void) {
  return thread_is_relaxed();
}

long stand_in_live_objects(void) {
  LOCK_MODEL();
  long count = 0;
  for (int i = 0; i < MAX_DEVICES; i++)
    count += contexts[i].holds + contexts[i].objects;
  return count;
}
