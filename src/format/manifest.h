/* manifest.json: the fields of a data set, and its shards. */
#ifndef STOKER_FORMAT_MANIFEST_H
#define STOKER_FORMAT_MANIFEST_H

#include "format/schema.h"
#include "io/io.h"

enum { FORMAT_VERSION = 1 };

typedef struct {
  const char *name;
  uint64_t bytes, records, id;
} shard_entry;

typedef struct manifest {
  schema schema;
  shard_entry *shards;
  size_t shard_count;
  uint64_t records;
  uint64_t bytes;       /* of the shards */
  struct json_t *packs; /* may be NULL, or any JSON value */
  struct json_t *json;  /* owns the strings and `packs` */
} manifest;

/* Reads and checks the manifest of the data set in `directory`. Its messages name their place. It
 * leaves the manifest all zeros if it fails. */
stoker_status manifest_read(const io_table *io, const char *directory, manifest *manifest,
                            stoker_error *error);

void manifest_free(manifest *manifest);

/* Replaces the content of `text` by a manifest. Shards whose entries have no name get the
 * packer's. `packs` may be NULL. */
stoker_status manifest_format(const schema *schema, const shard_entry *shards, size_t shard_count,
                              struct json_t *packs, byte_buffer *text, stoker_error *error);

/* Writes the message for a file that has a version above FORMAT_VERSION. */
void describe_newer_format(uint64_t version, stoker_error *error);

#endif
