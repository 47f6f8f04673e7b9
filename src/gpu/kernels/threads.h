/* What one thread of each kernel does, as a plain C function of its place in the grid. Threads
 * never wait for each other, so they may also be run one by one. */
#ifndef STOKER_GPU_KERNELS_THREADS_H
#define STOKER_GPU_KERNELS_THREADS_H

#include "gpu/kernels/steps.h"
#include "gpu/kernels/tiles.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): `task_type` is a type */
#define DEFINE_THREAD(name, task_type, function)                                                   \
  KERNEL_FUNCTION void name##_thread(gpu_arguments arguments, uint32_t row, uint32_t thread,       \
                                     uint32_t threads_in_row) {                                    \
    const task_type *task = ELEMENT(task_type, arguments.tasks, row);                              \
    for (uint32_t item = thread, end = name##_items(task); item < end; item += threads_in_row)     \
      function(arguments, task, item);                                                             \
  }
/* NOLINTEND(bugprone-macro-parentheses) */
GPU_KERNELS(DEFINE_THREAD)
#undef DEFINE_THREAD

#endif
