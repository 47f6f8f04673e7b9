#include "base/buffer.h"

#include <stdlib.h>

enum { ALIGNMENT = 64 };

stoker_status buffer_reserve(byte_buffer *buffer, size_t capacity, stoker_error *error) {
  if (buffer->data && capacity <= buffer->capacity)
    return STOKER_OK;
  if (capacity > SIZE_MAX / 2)
    return FAIL_MEMORY(error);
  capacity = round_up(MAX(capacity, buffer->capacity + buffer->capacity / 2 + 1), ALIGNMENT);
  uint8_t *data = aligned_alloc(ALIGNMENT, capacity);
  if (!data)
    return FAIL_MEMORY(error);
  if (buffer->data)
    memcpy(data, buffer->data, buffer->size);
  free(buffer->data);
  buffer->data = data;
  buffer->capacity = capacity;
  return STOKER_OK;
}

stoker_status buffer_append(byte_buffer *buffer, const void *data, size_t size,
                            stoker_error *error) {
  if (size > SIZE_MAX - buffer->size)
    return FAIL_MEMORY(error);
  TRY(buffer_reserve(buffer, buffer->size + size, error));
  if (size)
    memcpy(buffer->data + buffer->size, data, size);
  buffer->size += size;
  return STOKER_OK;
}

void buffer_free(byte_buffer *buffer) {
  free(buffer->data);
  *buffer = (byte_buffer){0};
}
