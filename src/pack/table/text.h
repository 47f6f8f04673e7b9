/* From a table's bytes to its text. Messages give the cause alone. */
#ifndef STOKER_PACK_TABLE_TEXT_H
#define STOKER_PACK_TABLE_TEXT_H

#include <stdbool.h>

#include "base/buffer.h"

/* Gives UTF-8 of under 2 GiB, with no byte order mark and no zero. It lies in `bytes` or `scratch`.
 */
stoker_status decode_table_text(byte_span bytes, byte_buffer *scratch, byte_span *text,
                                stoker_error *error);

/* Takes a line off `rest`, with its end: LF, CRLF or CR. */
byte_span take_line(byte_span *rest);

static inline bool span_starts_with(byte_span span, const char *start, size_t size) {
  return span.size >= size && memcmp(span.data, start, size) == 0;
}

static inline byte_span span_after(byte_span span, size_t size) {
  return (byte_span){span.data + size, span.size - size};
}

#endif
