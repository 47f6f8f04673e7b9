#include "loader/tensor.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/bytes.h"
#include "dsp/value_map.h"
#include "loader/batch_pool.h"

enum { TENSOR_ALIGNMENT = 64 };

stoker_status tensor_size(const stoker_tensor *like, size_t *size, stoker_error *error) {
  int64_t bytes = (int64_t)dtype_size(like->dtype);
  if (like->dtype == STOKER_DTYPE_AUTO || like->ndim < 0 ||
      (size_t)like->ndim > COUNT_OF(like->shape))
    return REFUSE(error, "no tensor has dtype %d and %d dimensions", (int)like->dtype, like->ndim);
  for (int32_t axis = 0; axis < like->ndim; axis++)
    if (like->shape[axis] < 0 || __builtin_mul_overflow(bytes, like->shape[axis], &bytes))
      return REFUSE(error,
                    "a tensor's shape is negative or too large. Lower the batch or image size");
  *size = (size_t)bytes;
  return STOKER_OK;
}

static stoker_status allocate_memory(counted_tensor *tensor, const cuda_device *gpu, size_t size,
                                     stoker_error *error) {
  if (gpu) {
    bool on_gpu = tensor->view.device == STOKER_DEVICE_CUDA;
    TRY(cuda_buffer_create(gpu, on_gpu ? CUDA_MEMORY_DEVICE : CUDA_MEMORY_PINNED, size,
                           &tensor->cuda, error));
    tensor->view.data = cuda_buffer_data(tensor->cuda);
    tensor->view.device_index = on_gpu ? gpu->index : 0;
    return STOKER_OK;
  }
  tensor->view.device = STOKER_DEVICE_CPU;
  if (posix_memalign(&tensor->view.data, TENSOR_ALIGNMENT, size) != 0)
    return FAIL(error, STOKER_ERROR_MEMORY,
                "out of memory for a tensor of %zu bytes. Lower the batch size or prefetch, or "
                "keep fewer batches",
                size);
  return STOKER_OK;
}

stoker_status tensor_allocate(const stoker_tensor *like, const cuda_device *gpu,
                              counted_tensor **tensor, stoker_error *error) {
  size_t size;
  TRY(tensor_size(like, &size, error));
  counted_tensor *made = malloc(sizeof *made);
  if (!made)
    return FAIL_MEMORY(error);
  *made = (counted_tensor){
      .view = {.ndim = like->ndim, .dtype = like->dtype, .device = like->device},
      .holders = 1,
      .process = getpid(),
      .give_back = tensor_destroy,
  };
  memcpy(made->view.shape, like->shape, (size_t)like->ndim * sizeof *like->shape);
  stoker_status status = allocate_memory(made, gpu, MAX(size, 1), error);
  if (status == STOKER_OK)
    *tensor = made;
  else
    free(made);
  return status;
}

void tensor_destroy(counted_tensor *tensor) {
  if (tensor->cuda)
    cuda_buffer_destroy(tensor->cuda);
  else
    free(tensor->view.data);
  free(tensor);
}

stoker_status tensor_create(const stoker_tensor *like, const stoker_tensor **tensor,
                            stoker_error *error) {
  counted_tensor *made;
  TRY(tensor_allocate(like, NULL, &made, error));
  *tensor = &made->view;
  return STOKER_OK;
}

void stoker_tensor_retain(const stoker_tensor *tensor) {
  if (tensor)
    atomic_fetch_add_explicit(&counted(tensor)->holders, 1, memory_order_relaxed);
}

void stoker_tensor_release(const stoker_tensor *tensor) {
  counted_tensor *held = counted(tensor);
  if (!held || atomic_fetch_sub_explicit(&held->holders, 1, memory_order_acq_rel) != 1)
    return;
  /* A forked child may call no CUDA, and a lock that was held at the fork stays so for ever. */
  if (held->process == getpid())
    held->give_back(held);
}

stoker_status stoker_tensor_record_stream(const stoker_tensor *tensor, intptr_t stream,
                                          stoker_error *error) {
  if (!tensor)
    return REFUSE(error, "record_stream needs a tensor");
  if (stream < 0)
    return REFUSE(
        error,
        "%jd is not a CUDA stream. Pass a stream's handle, 1 for the legacy default stream "
        "or 2 for the per-thread one",
        (intmax_t)stream);
  counted_tensor *held = counted(tensor);
  if (!held->cuda)
    return STOKER_OK;
  if (held->process != getpid())
    return cuda_fail_forked(error);
  return cuda_buffer_declare(held->cuda, stream, error);
}
