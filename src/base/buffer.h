/* A growing run of bytes, aligned to 64. All zeros is an empty buffer. It never shrinks, so a
 * buffer that is reused stops allocating once warm. */
#ifndef STOKER_BASE_BUFFER_H
#define STOKER_BASE_BUFFER_H

#include "base/bytes.h"
#include "base/error.h"

typedef struct {
  uint8_t *data;
  size_t size, capacity;
} byte_buffer;

/* Makes room for `capacity` bytes in all, keeping the first `size`. `data` may move. */
stoker_status buffer_reserve(byte_buffer *buffer, size_t capacity, stoker_error *error);

stoker_status buffer_append(byte_buffer *buffer, const void *data, size_t size,
                            stoker_error *error);

/* Leaves it empty. */
void buffer_free(byte_buffer *buffer);

#endif
