/* One loader's hold on a GPU: the primary context, which frameworks use too, and a stream of its
 * own that synchronises with no other. Any number of threads may use it at once. */
#ifndef STOKER_CUDA_DEVICE_H
#define STOKER_CUDA_DEVICE_H

#include <stdbool.h>

#include "cuda/driver.h"

typedef struct {
  CUdevice handle;
  int32_t index;
  CUcontext context;
  CUstream stream;
} cuda_device;

/* Loads the driver if need be. A failure leaves nothing to close. */
stoker_status cuda_device_open(cuda_device *device, int32_t index, stoker_error *error);

/* Call after its buffers are destroyed. Does nothing to a device that is all zeros. */
void cuda_device_close(cuda_device *device);

/* The index of the GPU that the calling thread works on, or 0 if it has none. */
int32_t cuda_current_index(void);

/* Keeps the calling thread, for good, from breaking another's graph capture. */
void cuda_relax_thread(void);

/* Driver calls go between cuda_enter and cuda_leave, which give the thread the device's context and
 * the relaxed capture mode, and then its own again. Leave even if entering failed. */
typedef struct {
  CUstreamCaptureMode mode;
  bool relaxed, pushed;
} cuda_scope;

stoker_status cuda_enter(const cuda_device *device, cuda_scope *scope, stoker_error *error);
void cuda_leave(cuda_scope *scope);

/* An event that a thread can sleep on. A failure leaves `event` as it was. */
stoker_status cuda_event_create(CUevent *event, stoker_error *error);

#endif
