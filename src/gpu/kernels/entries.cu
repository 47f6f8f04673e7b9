/* The kernels' entry points. Clang compiles this to PTX with no part of NVIDIA's toolkit. */
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#pragma clang force_cuda_host_device begin
#include "gpu/kernels/threads.h"
#pragma clang force_cuda_host_device end

#define DEFINE_ENTRY(name, task_type, function)                                                    \
  extern "C" __attribute__((global, launch_bounds(GPU_BLOCK_THREADS))) void name(                  \
      gpu_arguments arguments) {                                                                   \
    uint32_t block = __nvvm_read_ptx_sreg_ctaid_x(), blocks = __nvvm_read_ptx_sreg_nctaid_x();     \
    name##_thread(arguments, __nvvm_read_ptx_sreg_ctaid_y(),                                       \
                  block *GPU_BLOCK_THREADS + __nvvm_read_ptx_sreg_tid_x(),                         \
                  blocks * GPU_BLOCK_THREADS);                                                     \
  }
GPU_KERNELS(DEFINE_ENTRY)
