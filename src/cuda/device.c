#include "cuda/device.h"

static stoker_status relax(cuda_scope *scope, stoker_error *error) {
  *scope = (cuda_scope){.mode = CU_STREAM_CAPTURE_MODE_RELAXED};
  TRY(CUDA_CALL(error, cuThreadExchangeStreamCaptureMode, &scope->mode));
  scope->relaxed = true;
  return STOKER_OK;
}

void cuda_relax_thread(void) {
  cuda_scope never_left;
  relax(&never_left, NULL);
}

stoker_status cuda_enter(const cuda_device *device, cuda_scope *scope, stoker_error *error) {
  TRY(relax(scope, error));
  TRY(CUDA_CALL(error, cuCtxPushCurrent, device->context));
  scope->pushed = true;
  return STOKER_OK;
}

void cuda_leave(cuda_scope *scope) {
  CUcontext popped;
  if (scope->pushed)
    cuda.cuCtxPopCurrent(&popped);
  if (scope->relaxed)
    cuda.cuThreadExchangeStreamCaptureMode(&scope->mode);
}

int32_t cuda_current_index(void) {
  CUdevice current;
  int count;
  if (cuda_driver_load(NULL) != STOKER_OK || cuda.cuCtxGetDevice(&current) != CUDA_SUCCESS ||
      cuda.cuDeviceGetCount(&count) != CUDA_SUCCESS)
    return 0;
  for (int index = 0; index < count; index++) {
    CUdevice handle;
    if (cuda.cuDeviceGet(&handle, index) == CUDA_SUCCESS && handle == current)
      return index;
  }
  return 0;
}

static stoker_status retain_context(cuda_device *device, stoker_error *error) {
  int count;
  TRY(CUDA_CALL(error, cuDeviceGetCount, &count));
  if (device->index < 0 || device->index >= count)
    return FAIL(error, STOKER_ERROR_DEVICE,
                "there is no CUDA GPU %d: this process sees %d, numbered from 0. Check the "
                "device's index and CUDA_VISIBLE_DEVICES",
                device->index, count);
  TRY(CUDA_CALL(error, cuDeviceGet, &device->handle, device->index));
  CUcontext context;
  TRY(CUDA_CALL(error, cuDevicePrimaryCtxRetain, &context, device->handle));
  device->context = context;
  return STOKER_OK;
}

static stoker_status create_stream(cuda_device *device, stoker_error *error) {
  cuda_scope scope;
  CUstream stream;
  stoker_status status = cuda_enter(device, &scope, error);
  if (status == STOKER_OK)
    status = CUDA_CALL(error, cuStreamCreate, &stream, CU_STREAM_NON_BLOCKING);
  if (status == STOKER_OK)
    device->stream = stream;
  cuda_leave(&scope);
  return status;
}

stoker_status cuda_device_open(cuda_device *device, int32_t index, stoker_error *error) {
  *device = (cuda_device){.index = index};
  TRY(cuda_driver_load(error));
  cuda_scope scope;
  stoker_status status = relax(&scope, error);
  if (status == STOKER_OK)
    status = retain_context(device, error);
  if (status == STOKER_OK)
    status = create_stream(device, error);
  cuda_leave(&scope);
  if (status != STOKER_OK)
    cuda_device_close(device);
  return status;
}

/* Results are ignored: at exit the driver may have shut down first, and taken all this with it. */
void cuda_device_close(cuda_device *device) {
  if (!device->context)
    return;
  cuda_scope scope;
  if (device->stream) {
    cuda_enter(device, &scope, NULL);
    cuda.cuStreamDestroy(device->stream);
    cuda_leave(&scope);
  }
  relax(&scope, NULL);
  cuda.cuDevicePrimaryCtxRelease(device->handle);
  cuda_leave(&scope);
  *device = (cuda_device){0};
}

/* Without the first flag, a thread that waits for the event spins. */
stoker_status cuda_event_create(CUevent *event, stoker_error *error) {
  CUevent created;
  TRY(CUDA_CALL(error, cuEventCreate, &created, CU_EVENT_BLOCKING_SYNC | CU_EVENT_DISABLE_TIMING));
  *event = created;
  return STOKER_OK;
}
