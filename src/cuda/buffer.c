#include "cuda/buffer.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { PAGEABLE_ALIGNMENT = 64 };

typedef struct {
  intptr_t stream;
  long thread; /* whose PER_THREAD_STREAM it is; 0 for any other stream */
  CUevent done;
} consumer;

struct cuda_buffer {
  const cuda_device *device;
  void *data;
  cuda_memory memory;
  bool pageable;
  bool unknown; /* some work on it has no event */
  CUevent marked;
  pthread_mutex_t declaring;
  consumer *consumers; /* those from `declared` up to `made` are there for their events */
  size_t declared, made;
};

static CUstream stream_handle(intptr_t stream) {
  return (CUstream)stream;
}

static long stream_owner(intptr_t stream) {
  return stream == PER_THREAD_STREAM ? syscall(SYS_gettid) : 0;
}

/* ---- Memory ---- */

static stoker_status allocate_device(cuda_buffer *buffer, size_t size, stoker_error *error) {
  CUdeviceptr address;
  stoker_status status = CUDA_CALL(error, cuMemAlloc, &address, size);
  if (status == STOKER_OK)
    buffer->data = (void *)(uintptr_t)address;
  else
    error_prepend(error, "can't take %zu bytes on cuda:%d: ", size, buffer->device->index);
  return status;
}

static stoker_status allocate_host(cuda_buffer *buffer, size_t size, stoker_error *error) {
  void *data;
  /* WSL2 limits pinned memory unpredictably. Copies from pageable memory are only slower. */
  buffer->pageable = cuda.cuMemHostAlloc(&data, size, CU_MEMHOSTALLOC_PORTABLE) != CUDA_SUCCESS;
  if (buffer->pageable && posix_memalign(&data, PAGEABLE_ALIGNMENT, size) != 0)
    return FAIL_MEMORY(error);
  buffer->data = data;
  return STOKER_OK;
}

stoker_status cuda_buffer_create(const cuda_device *device, cuda_memory memory, size_t size,
                                 cuda_buffer **buffer, stoker_error *error) {
  cuda_buffer *made = malloc(sizeof *made);
  if (!made)
    return FAIL_MEMORY(error);
  *made = (cuda_buffer){.device = device, .memory = memory, .declaring = PTHREAD_MUTEX_INITIALIZER};
  cuda_scope scope;
  stoker_status status = cuda_enter(device, &scope, error);
  if (status == STOKER_OK)
    status = cuda_event_create(&made->marked, error);
  if (status == STOKER_OK)
    status = memory == CUDA_MEMORY_DEVICE ? allocate_device(made, size, error)
                                          : allocate_host(made, size, error);
  cuda_leave(&scope);
  if (status == STOKER_OK)
    *buffer = made;
  else
    cuda_buffer_destroy(made);
  return status;
}

/* Work that has no event is covered too. The driver's frees wait for the GPU, and it has read
 * pageable memory by the time that a copy is queued. */
static void free_memory(cuda_buffer *buffer) {
  if (buffer->pageable)
    free(buffer->data);
  else if (buffer->memory == CUDA_MEMORY_DEVICE)
    cuda.cuMemFree((uintptr_t)buffer->data);
  else
    cuda.cuMemFreeHost(buffer->data);
}

/* Results are ignored: at exit the driver may have shut down first, and taken all this with it. */
void cuda_buffer_destroy(cuda_buffer *buffer) {
  if (!buffer)
    return;
  if (buffer->data)
    cuda_buffer_wait(buffer);
  cuda_scope scope;
  cuda_enter(buffer->device, &scope, NULL);
  if (buffer->data)
    free_memory(buffer);
  if (buffer->marked)
    cuda.cuEventDestroy(buffer->marked);
  for (size_t i = 0; i < buffer->made; i++)
    cuda.cuEventDestroy(buffer->consumers[i].done);
  cuda_leave(&scope);
  pthread_mutex_destroy(&buffer->declaring);
  free(buffer->consumers);
  free(buffer);
}

void *cuda_buffer_data(const cuda_buffer *buffer) {
  return buffer->data;
}

/* ---- The device's own stream ---- */

stoker_status cuda_buffer_mark(cuda_buffer *buffer, stoker_error *error) {
  stoker_status status = CUDA_CALL(error, cuEventRecord, buffer->marked, buffer->device->stream);
  buffer->unknown |= status != STOKER_OK;
  return status;
}

stoker_status cuda_buffer_upload(cuda_buffer *to, cuda_buffer *from, size_t size,
                                 stoker_error *error) {
  cuda_scope scope;
  stoker_status status = cuda_enter(to->device, &scope, error);
  if (status == STOKER_OK)
    status = CUDA_CALL(error, cuMemcpyHtoDAsync, (uintptr_t)to->data, from->data, size,
                       to->device->stream);
  if (status == STOKER_OK)
    status = cuda_buffer_mark(from, error);
  if (status == STOKER_OK)
    status = cuda_buffer_mark(to, error);
  cuda_leave(&scope);
  if (status != STOKER_OK)
    to->unknown = from->unknown = true;
  return status;
}

/* ---- Consumers' streams ---- */

static stoker_status check_capture(intptr_t stream, bool *capturing, stoker_error *error) {
  CUstreamCaptureStatus capture = CU_STREAM_CAPTURE_STATUS_NONE;
  CUresult result = cuda.cuStreamIsCapturing(stream_handle(stream), &capture);
  /* Any use of the legacy stream would break the capture of a stream that synchronises with it. */
  bool implicit = result == CUDA_ERROR_STREAM_CAPTURE_IMPLICIT;
  *capturing = implicit || capture != CU_STREAM_CAPTURE_STATUS_NONE;
  return implicit ? STOKER_OK : cuda_check(result, "cuStreamIsCapturing", error);
}

static stoker_status add_consumer(cuda_buffer *buffer, intptr_t stream, stoker_error *error) {
  long thread = stream_owner(stream);
  for (size_t i = 0; i < buffer->declared; i++)
    if (buffer->consumers[i].stream == stream && buffer->consumers[i].thread == thread)
      return STOKER_OK;
  if (buffer->declared == buffer->made) {
    consumer *grown = realloc(buffer->consumers, (buffer->made + 1) * sizeof *grown);
    if (!grown)
      return FAIL_MEMORY(error);
    buffer->consumers = grown;
    TRY(cuda_event_create(&grown[buffer->made].done, error));
    buffer->made++;
  }
  consumer *added = &buffer->consumers[buffer->declared++];
  added->stream = stream;
  added->thread = thread;
  return STOKER_OK;
}

static stoker_status declare(cuda_buffer *buffer, intptr_t stream, stoker_error *error) {
  CUcontext context;
  TRY(CUDA_CALL(error, cuStreamGetCtx, stream_handle(stream), &context));
  if (context != buffer->device->context)
    return REFUSE(
        error,
        "the stream is not in the primary context of cuda:%d, where the batch belongs. Use "
        "a stream of that GPU, or make the loader for the stream's GPU",
        buffer->device->index);
  pthread_mutex_lock(&buffer->declaring);
  stoker_status status = add_consumer(buffer, stream, error);
  pthread_mutex_unlock(&buffer->declaring);
  TRY(status);
  bool capturing;
  TRY(check_capture(stream, &capturing, error));
  /* A graph can't depend on work outside it, so there the host has to wait instead. */
  return capturing ? CUDA_CALL(error, cuEventSynchronize, buffer->marked)
                   : CUDA_CALL(error, cuStreamWaitEvent, stream_handle(stream), buffer->marked, 0);
}

stoker_status cuda_buffer_declare(cuda_buffer *buffer, intptr_t stream, stoker_error *error) {
  cuda_scope scope;
  stoker_status status = cuda_enter(buffer->device, &scope, error);
  if (status == STOKER_OK)
    status = declare(buffer, stream == 0 ? LEGACY_STREAM : stream, error);
  cuda_leave(&scope);
  return status;
}

static bool takes_events(intptr_t stream) {
  bool capturing;
  return check_capture(stream, &capturing, NULL) == STOKER_OK && !capturing;
}

static bool fence_consumer(const consumer *reader) {
  /* Another thread's default stream has no name here, but the legacy stream waits for it. */
  intptr_t stream = reader->thread == stream_owner(reader->stream) ? reader->stream : LEGACY_STREAM;
  /* An event recorded in a capture says nothing of the work before it, and querying it would break
   * the capture. Trying again later would use a stream that its owner may have destroyed by then.
   * The second look catches a capture that another thread began meanwhile. */
  return takes_events(stream) &&
         cuda.cuEventRecord(reader->done, stream_handle(stream)) == CUDA_SUCCESS &&
         takes_events(stream);
}

void cuda_buffer_fence(cuda_buffer *buffer) {
  cuda_scope scope;
  bool fenced = cuda_enter(buffer->device, &scope, NULL) == STOKER_OK;
  if (fenced && buffer->declared == 0)
    fenced = add_consumer(buffer, LEGACY_STREAM, NULL) == STOKER_OK;
  for (size_t i = 0; fenced && i < buffer->declared; i++)
    fenced = fence_consumer(&buffer->consumers[i]);
  cuda_leave(&scope);
  buffer->unknown |= !fenced;
}

/* ---- Reuse ---- */

static cuda_buffer_state check_events(cuda_buffer *buffer, CUresult (*check)(CUevent)) {
  if (buffer->unknown)
    return CUDA_BUFFER_UNKNOWN;
  cuda_scope scope;
  bool entered = cuda_enter(buffer->device, &scope, NULL) == STOKER_OK;
  CUresult result = entered ? check(buffer->marked) : CUDA_ERROR_UNKNOWN;
  for (size_t i = 0; result == CUDA_SUCCESS && i < buffer->declared; i++)
    result = check(buffer->consumers[i].done);
  cuda_leave(&scope);
  if (result == CUDA_ERROR_NOT_READY)
    return CUDA_BUFFER_BUSY;
  buffer->declared = 0;
  buffer->unknown = result != CUDA_SUCCESS;
  return buffer->unknown ? CUDA_BUFFER_UNKNOWN : CUDA_BUFFER_IDLE;
}

cuda_buffer_state cuda_buffer_poll(cuda_buffer *buffer) {
  return check_events(buffer, cuda.cuEventQuery);
}

cuda_buffer_state cuda_buffer_wait(cuda_buffer *buffer) {
  return check_events(buffer, cuda.cuEventSynchronize);
}
