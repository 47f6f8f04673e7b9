#include "format/element.h"

#include "base/bytes.h"

static const struct {
  const char *name;
  size_t size;
} ELEMENTS[] = {
    [STOKER_DTYPE_BOOL] = {"bool", 1},       [STOKER_DTYPE_UINT8] = {"uint8", 1},
    [STOKER_DTYPE_UINT16] = {"uint16", 2},   [STOKER_DTYPE_UINT32] = {"uint32", 4},
    [STOKER_DTYPE_UINT64] = {"uint64", 8},   [STOKER_DTYPE_INT8] = {"int8", 1},
    [STOKER_DTYPE_INT16] = {"int16", 2},     [STOKER_DTYPE_INT32] = {"int32", 4},
    [STOKER_DTYPE_INT64] = {"int64", 8},     [STOKER_DTYPE_FLOAT16] = {"float16", 2},
    [STOKER_DTYPE_FLOAT32] = {"float32", 4}, [STOKER_DTYPE_FLOAT64] = {"float64", 8},
};

size_t element_size(stoker_dtype dtype) {
  return (size_t)dtype < COUNT_OF(ELEMENTS) ? ELEMENTS[dtype].size : 0;
}

const char *element_name(stoker_dtype dtype) {
  return element_size(dtype) ? ELEMENTS[dtype].name : "";
}

stoker_dtype element_find(const char *name) {
  for (size_t dtype = 0; name && dtype < COUNT_OF(ELEMENTS); dtype++)
    if (ELEMENTS[dtype].name && strcmp(ELEMENTS[dtype].name, name) == 0)
      return (stoker_dtype)dtype;
  return STOKER_DTYPE_AUTO;
}

static bool has_open_size(const stoker_field *field) {
  return field->ndim && field->shape[0] < 0;
}

size_t array_fixed_size(const stoker_field *field) {
  size_t size = element_size(field->dtype);
  for (int i = has_open_size(field); i < field->ndim; i++)
    size *= field->shape[i];
  return size;
}

bool array_shape_of(const stoker_field *field, size_t size, int64_t shape[7]) {
  memcpy(shape, field->shape, sizeof field->shape);
  size_t fixed = array_fixed_size(field);
  if (!has_open_size(field))
    return size == fixed;
  shape[0] = fixed ? (int64_t)(size / fixed) : 0;
  return size == shape[0] * fixed;
}
