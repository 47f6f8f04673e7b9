/* Reads a remote file forwards. After a jump it fetches a little, and once the reader goes on from
 * there, large ranges, several at once. One thread at a time may use it. */
#ifndef STOKER_PACK_CONTAINERS_RANGES_H
#define STOKER_PACK_CONTAINERS_RANGES_H

#include "pack/ahead.h"
#include "pack/containers/volume.h"

/* All zeros but for `volume` is a new one. It must not move. */
typedef struct {
  const volume *volume;
  ahead *ahead;
  uint64_t start, range_size, count; /* of the ranges that are being fetched */
  uint64_t current;
} range_reader;

/* Gives some of the volume's bytes from this offset in its file on, which lies before its end and
 * not before the last. They last until the next call. */
stoker_status ranges_read(range_reader *reader, uint64_t offset, byte_span *bytes,
                          stoker_error *error);

void ranges_stop(range_reader *reader);

/* Replaces `to` by up to `size` of a remote volume's bytes, in one request. */
stoker_status volume_fetch(const volume *volume, uint64_t offset, size_t size, byte_buffer *to,
                           stoker_error *error);

#endif
