/* What lies behind a stoker_tensor: its memory, its holders, and where it goes after them. */
#ifndef STOKER_LOADER_TENSOR_H
#define STOKER_LOADER_TENSOR_H

#include <stdatomic.h>
#include <sys/types.h>

#include "cuda/buffer.h"

typedef struct counted_tensor {
  stoker_tensor view; /* first, so that the user's pointer is the whole's */
  atomic_size_t holders;
  cuda_buffer *cuda; /* NULL for plain host memory */
  pid_t process;     /* that made it */

  /* Called by the last release, on any thread. The rest is for whoever sets it. */
  void (*give_back)(struct counted_tensor *tensor);
  void *owner;
  struct counted_tensor *next;
  bool finished;
} counted_tensor;

static inline counted_tensor *counted(const stoker_tensor *tensor) {
  return (counted_tensor *)tensor;
}

/* The bytes of a tensor of this dtype, ndim and shape. Fails if there can be no such tensor. */
stoker_status tensor_size(const stoker_tensor *like, size_t *size, stoker_error *error);

/* Makes a tensor that is held once, and destroyed by its last release. With a `gpu`, it is on that
 * GPU if like->device says so, and otherwise pinned. */
stoker_status tensor_allocate(const stoker_tensor *like, const cuda_device *gpu,
                              counted_tensor **tensor, stoker_error *error);

void tensor_destroy(counted_tensor *tensor);

#endif
