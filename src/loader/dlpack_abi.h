/* The structs of DLPack 1.0. Distributions still ship a header without the versioned one. */
#ifndef STOKER_LOADER_DLPACK_ABI_H
#define STOKER_LOADER_DLPACK_ABI_H

#include <stdint.h>

enum { DLPACK_MAJOR = 1, DLPACK_MINOR = 0 };
enum { DLPACK_CPU = 1, DLPACK_CUDA = 2 };
enum { DLPACK_INT = 0, DLPACK_UINT = 1, DLPACK_FLOAT = 2, DLPACK_BFLOAT = 4, DLPACK_BOOL = 6 };

/* DLTensor */
typedef struct {
  void *data;
  int32_t device_type, device_id;
  int32_t ndim;
  uint8_t type_code, type_bits;
  uint16_t type_lanes;
  int64_t *shape;
  int64_t *strides; /* in elements */
  uint64_t byte_offset;
} dlpack_tensor;

/* DLManagedTensor */
typedef struct dlpack_legacy {
  dlpack_tensor tensor;
  void *context;
  void (*deleter)(struct dlpack_legacy *self);
} dlpack_legacy;

/* DLManagedTensorVersioned */
typedef struct dlpack_versioned {
  uint32_t major, minor;
  void *context;
  void (*deleter)(struct dlpack_versioned *self);
  uint64_t flags;
  dlpack_tensor tensor;
} dlpack_versioned;

#endif
