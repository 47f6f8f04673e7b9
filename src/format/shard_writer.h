/* Writes one shard at a time, from its start to its end. All zeros is a writer with no shard open.
 * After a failure, only shard_writer_free may be called. Messages name the file. */
#ifndef STOKER_FORMAT_SHARD_WRITER_H
#define STOKER_FORMAT_SHARD_WRITER_H

#include "base/hash.h"
#include "format/manifest.h"
#include "format/record_builder.h"

typedef struct {
  const io_table *io;
  const char *path;
  io_file file;
  bool is_open;
  byte_span description; /* the owner may replace it by one with more classes, before the finish */
  uint32_t number, salt, row_size;
  uint64_t records;
  uint64_t size;          /* so far, with what is pending */
  uint64_t writeback_end; /* the bytes before this are on their way to the disk */
  hash_stream *id;
  byte_buffer pending, rows, keys;
} shard_writer;

/* `path` and `description` must stay valid until the shard is finished. */
stoker_status shard_writer_open(shard_writer *writer, const io_table *io, const char *path,
                                uint32_t number, byte_span description, stoker_error *error);

/* Seals the record and appends it. */
stoker_status shard_writer_add(shard_writer *writer, record_builder *record, stoker_error *error);

/* The file's size if this record were its last. The shard must hold a record already. */
uint64_t shard_writer_size_with(const shard_writer *writer, const record_builder *record);

/* Ends a shard that holds a record, syncs and closes it, and fills all of `entry` but the name. */
stoker_status shard_writer_finish(shard_writer *writer, shard_entry *entry, stoker_error *error);

/* Closes a shard that is not finished, but doesn't remove it. */
void shard_writer_free(shard_writer *writer);

#endif
