/* Writes a data set: shards under temporary names, and then, at the commit, their real names and
 * the manifest. Until then, whatever was in the directory is unchanged. One thread at a time may
 * use a writer. After a failure, only store_writer_close may be called. Messages name their place.
 */
#ifndef STOKER_FORMAT_STORE_WRITER_H
#define STOKER_FORMAT_STORE_WRITER_H

#include "format/record_builder.h"
#include "format/schema.h"
#include "io/io.h"

typedef struct store_writer store_writer;

typedef struct {
  const io_table *io;
  const schema *schema; /* it must outlive the writer, and may gain classes meanwhile */
  uint64_t shard_size;  /* only a shard of one record is larger */
  bool overwrite;
  bool append; /* keep the shards of a data set that is there, before the new ones */
} store_writer_options;

stoker_status store_writer_open(const char *path, const store_writer_options *options,
                                store_writer **opened, stoker_error *error);

/* The data set that is being appended to, or NULL. Valid until the commit. */
const struct manifest *store_writer_base(const store_writer *writer);

/* Seals a record that has the schema's columns, and appends it. */
stoker_status store_writer_add(store_writer *writer, record_builder *record, stoker_error *error);

/* Ends the shard that is being written, if there is one. */
stoker_status store_writer_end_shard(store_writer *writer, stoker_error *error);

/* What the new shards take so far. */
uint64_t store_writer_bytes(const store_writer *writer);

/* `schema` and `packs` go into the manifest. The first has the classes of all the shards, in any
 * order, and the second may be NULL. Afterwards the writer can only be closed. */
stoker_status store_writer_commit(store_writer *writer, const schema *schema, struct json_t *packs,
                                  stoker_error *error);

/* Without a commit, removes all that was written. */
void store_writer_close(store_writer *writer);

#endif
