/* How kernels reach memory. They name each array with its length, which costs the GPU nothing, and
 * lets the tests' host build hold them to exactly those bounds. */
#ifndef STOKER_GPU_KERNELS_MEMORY_H
#define STOKER_GPU_KERNELS_MEMORY_H

#include "gpu/tasks.h"

#ifdef __CUDA__
/* Without unrolling, a thread's small arrays would live in memory and not in registers. */
#define UNROLL _Pragma("unroll")
#define KERNEL_FUNCTION static inline __attribute__((always_inline))

KERNEL_FUNCTION void *kernel_memory(gpu_address address, size_t) {
  /* Address space 1 is global memory. */
  return (void *)(__attribute__((address_space(1))) void *)address;
}

/* The one place where threads meet. A count doesn't depend on their order. */
KERNEL_FUNCTION void count_one(uint32_t *counter) {
  __atomic_fetch_add(counter, 1, __ATOMIC_RELAXED);
}
#else
#define UNROLL
#define KERNEL_FUNCTION static inline

void *kernel_memory(gpu_address address, size_t size);

KERNEL_FUNCTION void count_one(uint32_t *counter) {
  ++*counter;
}
#endif

/* NOLINTNEXTLINE(bugprone-macro-parentheses): `type` is a type */
#define ARRAY(type, address, count) ((type *)kernel_memory(address, (size_t)(count) * sizeof(type)))
#define ELEMENT(type, address, index) ARRAY(type, (address) + (size_t)(index) * sizeof(type), 1)

KERNEL_FUNCTION uint8_t *samples_of(const gpu_samples *plane) {
  return ARRAY(uint8_t, plane->bytes, (size_t)plane->width * plane->height);
}

KERNEL_FUNCTION uint32_t *pixels_of(const gpu_image *image) {
  return ARRAY(uint32_t, image->pixels, (size_t)image->width * image->height);
}

KERNEL_FUNCTION gpu_window *windows_of(const gpu_filter *filter) {
  return ARRAY(gpu_window, filter->windows, filter->count);
}

KERNEL_FUNCTION int16_t *weights_of(const gpu_filter *filter) {
  return ARRAY(int16_t, filter->weights, (size_t)filter->count * filter->most_taps);
}

#endif
