/* Memory that streams work on, with the events that say when they are done with it.
 *
 * A buffer goes round: the device's stream works on it (mark), other streams are declared, its last
 * holder lets go (fence), and once it is idle it starts again. Waiting for that is left to the
 * host, so the device's stream never stands behind a consumer, and never holds up another.
 *
 * Declaring is safe from many threads at once; every other call needs the buffer to itself. */
#ifndef STOKER_CUDA_BUFFER_H
#define STOKER_CUDA_BUFFER_H

#include "cuda/device.h"

typedef struct cuda_buffer cuda_buffer;

typedef enum {
  CUDA_MEMORY_DEVICE,
  CUDA_MEMORY_PINNED /* for every context; pageable where the system won't pin any more */
} cuda_memory;

typedef enum {
  CUDA_BUFFER_IDLE,
  CUDA_BUFFER_BUSY,
  CUDA_BUFFER_UNKNOWN /* no event covers its last use, so it can only be destroyed */
} cuda_buffer_state;

/* `device` must outlive the buffer. `size` is not 0. */
stoker_status cuda_buffer_create(const cuda_device *device, cuda_memory memory, size_t size,
                                 cuda_buffer **buffer, stoker_error *error);

/* Waits for the work on it, and may wait for all of the GPU's. Takes NULL. */
void cuda_buffer_destroy(cuda_buffer *buffer);

/* Aligned to 64 bytes. */
void *cuda_buffer_data(const cuda_buffer *buffer);

/* Call, between cuda_enter and cuda_leave, after queueing a copy or a kernel that reads or writes
 * the buffer on the device's stream. Consumers and reuse then wait for that work. */
stoker_status cuda_buffer_mark(cuda_buffer *buffer, stoker_error *error);

/* Queues a copy on the device's stream, and marks both buffers. */
stoker_status cuda_buffer_upload(cuda_buffer *to, cuda_buffer *from, size_t size,
                                 stoker_error *error);

/* Makes `stream` wait for the marked work, and remembers it for the fence. */
stoker_status cuda_buffer_declare(cuda_buffer *buffer, intptr_t stream, stoker_error *error);

/* Keeps the buffer busy until the declared streams, or the legacy default stream if there are none,
 * have done what they hold now. It never waits, and no later call touches those streams. */
void cuda_buffer_fence(cuda_buffer *buffer);

/* Once either has given CUDA_BUFFER_IDLE, the declared streams are forgotten. */
cuda_buffer_state cuda_buffer_poll(cuda_buffer *buffer);
cuda_buffer_state cuda_buffer_wait(cuda_buffer *buffer);

#endif
