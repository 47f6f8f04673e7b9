/* Reads a volume's content from its start, decompressing it. One thread at a time may use a stream,
 * and any number of streams may read one volume. Damage is STOKER_ERROR_CORRUPT. */
#ifndef STOKER_PACK_CONTAINERS_STREAM_H
#define STOKER_PACK_CONTAINERS_STREAM_H

#include "pack/containers/volume.h"

typedef struct stream stream;

/* How a file that starts with these bytes is compressed. */
volume_packing packing_of(byte_span head);

/* The volume's texts must outlive the stream. */
stoker_status stream_open(const volume *volume, stream **opened, stoker_error *error);
void stream_close(stream *stream);

/* `done` is less than `size` only at the end, or after a failure. */
stoker_status stream_read(stream *stream, void *to, size_t size, size_t *done, stoker_error *error);

/* Fails if the content ends first, saying that it ends inside `what`, which starts at `start`. */
stoker_status stream_read_all(stream *stream, void *to, size_t size, const char *what,
                              uint64_t start, stoker_error *error);

/* The same, onto the end of `to`, which grows only as the bytes come, so `size` may be a lie. */
stoker_status stream_append(stream *stream, byte_buffer *to, size_t size, const char *what,
                            uint64_t start, stoker_error *error);

/* STOKER_END if there is nothing left to read. */
stoker_status stream_check_more(stream *stream, stoker_error *error);

/* Skips as much of `size` as needs no reading, and says how much that was. */
uint64_t stream_skip(stream *stream, uint64_t size);

/* The content that has been read or skipped. */
uint64_t stream_offset(const stream *stream);

/* How many of the volume's own bytes lie behind. */
uint64_t stream_consumed(const stream *stream);

/* Fills `to` with up to `size` bytes from the start of the content. */
stoker_status volume_read_head(const volume *volume, size_t size, byte_buffer *to,
                               stoker_error *error);

#endif
