/* Tensors as DLPack. Nothing here needs Python's lock, or Python still to be running. */
#include <stdlib.h>

#include "base/bytes.h"
#include "dsp/value_map.h"
#include "loader/dlpack_abi.h"
#include "loader/tensor.h"

#define LEGACY_CAPSULE "dltensor"
#define VERSIONED_CAPSULE "dltensor_versioned"

enum { MAX_DIMENSIONS = COUNT_OF(((stoker_tensor *)NULL)->shape), BITS_PER_BYTE = 8 };

typedef struct {
  union {
    dlpack_legacy legacy;
    dlpack_versioned versioned;
  };
  const stoker_tensor *held;
  int64_t shape[MAX_DIMENSIONS], strides[MAX_DIMENSIONS];
} exported_tensor;

static void delete_export(exported_tensor *exported) {
  stoker_tensor_release(exported->held);
  free(exported);
}

static void delete_legacy(dlpack_legacy *managed) {
  delete_export(managed->context);
}

static void delete_versioned(dlpack_versioned *managed) {
  delete_export(managed->context);
}

static uint8_t type_code(stoker_dtype dtype) {
  switch (dtype) {
  case STOKER_DTYPE_UINT8:
  case STOKER_DTYPE_UINT16:
  case STOKER_DTYPE_UINT32:
  case STOKER_DTYPE_UINT64:
    return DLPACK_UINT;
  case STOKER_DTYPE_INT8:
  case STOKER_DTYPE_INT16:
  case STOKER_DTYPE_INT32:
  case STOKER_DTYPE_INT64:
    return DLPACK_INT;
  case STOKER_DTYPE_BFLOAT16:
    return DLPACK_BFLOAT;
  case STOKER_DTYPE_BOOL:
    return DLPACK_BOOL;
  default:
    return DLPACK_FLOAT;
  }
}

static dlpack_tensor describe(exported_tensor *exported) {
  const stoker_tensor *tensor = exported->held;
  int64_t stride = 1;
  for (int32_t axis = tensor->ndim - 1; axis >= 0; axis--) {
    exported->shape[axis] = tensor->shape[axis];
    exported->strides[axis] = stride;
    stride *= tensor->shape[axis];
  }
  return (dlpack_tensor){
      .data = tensor->data,
      /* Pinned memory has a device type of its own, but PyTorch refuses that. */
      .device_type = tensor->device == STOKER_DEVICE_CUDA ? DLPACK_CUDA : DLPACK_CPU,
      .device_id = tensor->device_index,
      .ndim = tensor->ndim,
      .type_code = type_code(tensor->dtype),
      .type_bits = (uint8_t)(dtype_size(tensor->dtype) * BITS_PER_BYTE),
      .type_lanes = 1,
      .shape = exported->shape,
      .strides = exported->strides,
  };
}

stoker_status stoker_tensor_to_dlpack(const stoker_tensor *tensor, int versioned, void **managed,
                                      stoker_error *error) {
  if (!tensor || !managed)
    return REFUSE(error, "to_dlpack needs a tensor, and room for the result");
  exported_tensor *exported = malloc(sizeof *exported);
  if (!exported)
    return FAIL_MEMORY(error);
  stoker_tensor_retain(tensor);
  exported->held = tensor;
  dlpack_tensor described = describe(exported);
  if (versioned)
    exported->versioned = (dlpack_versioned){.major = DLPACK_MAJOR,
                                             .minor = DLPACK_MINOR,
                                             .context = exported,
                                             .deleter = delete_versioned,
                                             .tensor = described};
  else
    exported->legacy =
        (dlpack_legacy){.tensor = described, .context = exported, .deleter = delete_legacy};
  *managed = exported;
  return STOKER_OK;
}

/* ---- Python's capsules ---- */

typedef int capsule_is_valid(void *capsule, const char *name);
typedef void *capsule_get_pointer(void *capsule, const char *name);

static capsule_is_valid *_Atomic python_is_valid;
static capsule_get_pointer *_Atomic python_get_pointer;

/* A consumer renames the capsule, and calls the deleter itself. Neither Python function touches a
 * pending exception when it is used like this. */
static void destroy_capsule(void *capsule) {
  static const char *const unconsumed[] = {LEGACY_CAPSULE, VERSIONED_CAPSULE};
  capsule_is_valid *is_valid = python_is_valid;
  capsule_get_pointer *get_pointer = python_get_pointer;
  for (size_t i = 0; i < COUNT_OF(unconsumed); i++)
    if (is_valid(capsule, unconsumed[i]))
      delete_export(get_pointer(capsule, unconsumed[i]));
}

void *stoker_dlpack_capsule_destructor(void *is_valid, void *get_pointer) {
  if (!is_valid || !get_pointer)
    return NULL;
  python_is_valid = (capsule_is_valid *)is_valid;
  python_get_pointer = (capsule_get_pointer *)get_pointer;
  return (void *)destroy_capsule;
}
