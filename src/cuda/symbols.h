/* The part of the CUDA driver's ABI that Stoker uses, so that building needs no toolkit. These are
 * bare lists, which lets a test compare them with NVIDIA's header where that is installed. */
#ifndef STOKER_CUDA_SYMBOLS_H
#define STOKER_CUDA_SYMBOLS_H

/* X(documented name, exported symbol, parameters). Each returns a CUresult. */
#define CUDA_FUNCTIONS(X)                                                                          \
  X(cuInit, cuInit, (unsigned))                                                                    \
  X(cuGetErrorString, cuGetErrorString, (CUresult, const char **))                                 \
  X(cuDeviceGetCount, cuDeviceGetCount, (int *))                                                   \
  X(cuDeviceGet, cuDeviceGet, (CUdevice *, int))                                                   \
  X(cuDevicePrimaryCtxRetain, cuDevicePrimaryCtxRetain, (CUcontext *, CUdevice))                   \
  X(cuDevicePrimaryCtxRelease, cuDevicePrimaryCtxRelease_v2, (CUdevice))                           \
  X(cuCtxGetDevice, cuCtxGetDevice, (CUdevice *))                                                  \
  X(cuCtxPushCurrent, cuCtxPushCurrent_v2, (CUcontext))                                            \
  X(cuCtxPopCurrent, cuCtxPopCurrent_v2, (CUcontext *))                                            \
  X(cuThreadExchangeStreamCaptureMode, cuThreadExchangeStreamCaptureMode, (CUstreamCaptureMode *)) \
  X(cuMemAlloc, cuMemAlloc_v2, (CUdeviceptr *, size_t))                                            \
  X(cuMemFree, cuMemFree_v2, (CUdeviceptr))                                                        \
  X(cuMemHostAlloc, cuMemHostAlloc, (void **, size_t, unsigned))                                   \
  X(cuMemFreeHost, cuMemFreeHost, (void *))                                                        \
  X(cuMemcpyHtoDAsync, cuMemcpyHtoDAsync_v2, (CUdeviceptr, const void *, size_t, CUstream))        \
  X(cuMemcpyDtoHAsync, cuMemcpyDtoHAsync_v2, (void *, CUdeviceptr, size_t, CUstream))              \
  X(cuModuleLoadData, cuModuleLoadData, (CUmodule *, const void *))                                \
  X(cuModuleUnload, cuModuleUnload, (CUmodule))                                                    \
  X(cuModuleGetFunction, cuModuleGetFunction, (CUfunction *, CUmodule, const char *))              \
  X(cuLaunchKernel, cuLaunchKernel,                                                                \
    (CUfunction, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, CUstream,   \
     void **, void **))                                                                            \
  X(cuStreamCreate, cuStreamCreate, (CUstream *, unsigned))                                        \
  X(cuStreamDestroy, cuStreamDestroy_v2, (CUstream))                                               \
  X(cuStreamGetCtx, cuStreamGetCtx, (CUstream, CUcontext *))                                       \
  X(cuStreamIsCapturing, cuStreamIsCapturing, (CUstream, CUstreamCaptureStatus *))                 \
  X(cuStreamSynchronize, cuStreamSynchronize, (CUstream))                                          \
  X(cuStreamWaitEvent, cuStreamWaitEvent, (CUstream, CUevent, unsigned))                           \
  X(cuEventCreate, cuEventCreate, (CUevent *, unsigned))                                           \
  X(cuEventDestroy, cuEventDestroy_v2, (CUevent))                                                  \
  X(cuEventRecord, cuEventRecord, (CUevent, CUstream))                                             \
  X(cuEventQuery, cuEventQuery, (CUevent))                                                         \
  X(cuEventSynchronize, cuEventSynchronize, (CUevent))

/* X(name, value) */
#define CUDA_CONSTANTS(X)                                                                          \
  X(CUDA_SUCCESS, 0)                                                                               \
  X(CUDA_ERROR_INVALID_VALUE, 1)                                                                   \
  X(CUDA_ERROR_OUT_OF_MEMORY, 2)                                                                   \
  X(CUDA_ERROR_NOT_INITIALIZED, 3)                                                                 \
  X(CUDA_ERROR_DEINITIALIZED, 4)                                                                   \
  X(CUDA_ERROR_STUB_LIBRARY, 34)                                                                   \
  X(CUDA_ERROR_NO_DEVICE, 100)                                                                     \
  X(CUDA_ERROR_INVALID_DEVICE, 101)                                                                \
  X(CUDA_ERROR_INVALID_CONTEXT, 201)                                                               \
  X(CUDA_ERROR_INVALID_PTX, 218)                                                                   \
  X(CUDA_ERROR_INVALID_HANDLE, 400)                                                                \
  X(CUDA_ERROR_NOT_FOUND, 500)                                                                     \
  X(CUDA_ERROR_NOT_READY, 600)                                                                     \
  X(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, 900)                                                    \
  X(CUDA_ERROR_STREAM_CAPTURE_IMPLICIT, 906)                                                       \
  X(CUDA_ERROR_UNKNOWN, 999)                                                                       \
  X(CU_MEMHOSTALLOC_PORTABLE, 1)                                                                   \
  X(CU_STREAM_NON_BLOCKING, 1)                                                                     \
  X(CU_EVENT_BLOCKING_SYNC, 1)                                                                     \
  X(CU_EVENT_DISABLE_TIMING, 2)                                                                    \
  X(CU_STREAM_CAPTURE_STATUS_NONE, 0)                                                              \
  X(CU_STREAM_CAPTURE_STATUS_ACTIVE, 1)                                                            \
  X(CU_STREAM_CAPTURE_MODE_GLOBAL, 0)                                                              \
  X(CU_STREAM_CAPTURE_MODE_RELAXED, 2)

/* The handles of the default streams, which are DLPack's numbers for them too. */
enum { LEGACY_STREAM = 1, PER_THREAD_STREAM = 2 };

#endif
