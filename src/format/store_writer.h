/* Writes a data set: shards under temporary names, and then, at the commit, their real names and
 * the manifest. On a server, where a rename is a copy, a shard gets its real name as soon as it is
 * whole. Until the commit, whatever was in the directory is unchanged. One thread at a time may
 * use a writer. After a failure, only store_writer_close may be called. Messages name their place.
 */
#ifndef STOKER_FORMAT_STORE_WRITER_H
#define STOKER_FORMAT_STORE_WRITER_H

#include "format/output_directory.h"
#include "format/record_builder.h"
#include "format/shard_note.h"

typedef struct store_writer store_writer;

typedef struct {
  const io_table *io;
  const schema *schema; /* it must outlive the writer, and may gain classes meanwhile */
  uint64_t shard_size;  /* only a shard of one record is larger */
  bool overwrite;
  bool append;       /* keep the shards of a data set that is there, before the new ones */
  bool keeps_shards; /* for a later run to resume from: see below */
} store_writer_options;

stoker_status store_writer_open(const char *path, const store_writer_options *options,
                                store_writer **opened, stoker_error *error);

/* The data set that is being appended to, or NULL. Valid until the commit. */
const struct manifest *store_writer_base(const store_writer *writer);

/* Seals a record that has the schema's columns, and appends it. */
stoker_status store_writer_add(store_writer *writer, record_builder *record, stoker_error *error);

/* Where the caller may make the next shard itself. The caller frees it. NULL if memory runs out. */
char *store_writer_next_path(const store_writer *writer);

/* Adds the whole and synced shard that is at that path. The entry's name is ignored. */
stoker_status store_writer_adopt(store_writer *writer, const shard_entry *entry,
                                 stoker_error *error);

/* What the new shards take so far. */
uint64_t store_writer_bytes(const store_writer *writer);

/* `schema` and `packs` go into the manifest. The first has the classes of all the shards, in any
 * order, and the second may be NULL. Afterwards the writer can only be closed. */
stoker_status store_writer_commit(store_writer *writer, const schema *schema, struct json_t *packs,
                                  stoker_error *error);

/* The commit's three steps, for data sets that must change together. The first takes all the room
 * that is needed, the second puts the manifest in place, and the third removes the old shards. */
stoker_status store_writer_prepare(store_writer *writer, const schema *schema, struct json_t *packs,
                                   stoker_error *error);
stoker_status store_writer_publish(store_writer *writer, stoker_error *error);
void store_writer_finish(store_writer *writer);

/* Without a commit, removes all that was written, but for shards that are kept. */
void store_writer_close(store_writer *writer);

/* ---- With `keeps_shards`: resume first, and end each shard by keeping it ---- */

const output_directory *store_writer_output(const store_writer *writer);

/* Takes over the first new shards, which the caller has checked, and removes all else that earlier
 * runs left. `count` may be 0. */
stoker_status store_writer_resume(store_writer *writer, const shard_note *notes, size_t count,
                                  stoker_error *error);

/* Whether the record would begin another shard. */
bool store_writer_is_full(const store_writer *writer, const record_builder *record);

/* Ends the shard that is being written, with a note that has this text. Both are then durable. */
stoker_status store_writer_keep_shard(store_writer *writer, const byte_buffer *text,
                                      stoker_error *error);

/* Closing then removes the kept shards too. */
void store_writer_stop_keeping(store_writer *writer);

#endif
