#include "pack/containers/npy.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

#define MAGIC "\x93NUMPY"

enum { VERSION_AT = 6, LENGTH_AT = 8, SHORTEST_FILE = 12, LONGEST_HEADER = 1024 };

static const struct {
  char kind;
  int size;
  stoker_dtype dtype;
} TYPES[] = {
    {'b', 1, STOKER_DTYPE_BOOL},    {'u', 1, STOKER_DTYPE_UINT8},   {'u', 2, STOKER_DTYPE_UINT16},
    {'u', 4, STOKER_DTYPE_UINT32},  {'u', 8, STOKER_DTYPE_UINT64},  {'i', 1, STOKER_DTYPE_INT8},
    {'i', 2, STOKER_DTYPE_INT16},   {'i', 4, STOKER_DTYPE_INT32},   {'i', 8, STOKER_DTYPE_INT64},
    {'f', 2, STOKER_DTYPE_FLOAT16}, {'f', 4, STOKER_DTYPE_FLOAT32}, {'f', 8, STOKER_DTYPE_FLOAT64}};

/* What follows `start` in the header, which is a Python dictionary, or "". */
static const char *after(const char *header, const char *start) {
  const char *found = strstr(header, start);
  return found ? found + strlen(start) : "";
}

/* Gives an element's size, or 0. */
static uint64_t read_type(const char *text, stoker_field *field) {
  if (text[0] != '<' && text[0] != '|')
    return 0;
  for (size_t i = 0; i < COUNT_OF(TYPES); i++) {
    if (text[1] == TYPES[i].kind && text[2] == '0' + TYPES[i].size && text[3] == '\'') {
      field->dtype = TYPES[i].dtype;
      return TYPES[i].size;
    }
  }
  return 0;
}

/* Multiplies `size` by each of the sizes. */
static bool read_shape(const char *text, stoker_field *field, uint64_t *size) {
  for (field->ndim = 0; isdigit((unsigned char)*text); field->ndim++) {
    if (field->ndim == COUNT_OF(field->shape))
      return false;
    char *end;
    field->shape[field->ndim] = strtoll(text, &end, 10);
    if (__builtin_mul_overflow(*size, field->shape[field->ndim], size))
      return false;
    text = end + strspn(end, ", ");
  }
  return *text == ')';
}

bool npy_parse(byte_span file, stoker_field *field, byte_span *elements) {
  if (file.size < SHORTEST_FILE || memcmp(file.data, MAGIC, strlen(MAGIC)) != 0)
    return false;
  bool is_first_version = file.data[VERSION_AT] == 1;
  size_t start = LENGTH_AT + (is_first_version ? sizeof(uint16_t) : sizeof(uint32_t));
  size_t length =
      is_first_version ? load_u16(file.data + LENGTH_AT) : load_u32(file.data + LENGTH_AT);
  if (length >= LONGEST_HEADER || length > file.size - start)
    return false;
  char header[LONGEST_HEADER];
  memcpy(header, file.data + start, length);
  header[length] = '\0';

  *elements = (byte_span){file.data + start + length, file.size - start - length};
  uint64_t size = read_type(after(header, "'descr': '"), field);
  return size && strstr(header, "'fortran_order': False") &&
         read_shape(after(header, "'shape': ("), field, &size) && size == elements->size;
}
