/* Reads what is left of one shard file, and trusts only what passes a checksum. Damage is
 * STOKER_ERROR_CORRUPT, with the cause alone. Any other failure must end the repair, and names its
 * file. */
#ifndef STOKER_PACK_MEND_REMAINS_H
#define STOKER_PACK_MEND_REMAINS_H

#include "format/schema.h"
#include "format/shard_layout.h"
#include "io/io.h"

/* Shards with the same description share one of these. */
typedef struct description {
  struct description *next;
  uint64_t hash;
  byte_buffer text;
  schema schema;
} description;

const description *description_find(const description *list, uint64_t hash);

/* Finds it in the list, or adds it. */
stoker_status description_add(description **list, byte_span text, const description **added,
                              stoker_error *error);

void descriptions_free(description *list);

typedef struct {
  const io_table *io;
  const char *path;
  io_file file;
  uint64_t size;
  bool is_open, is_missing;
  byte_buffer block; /* the last that was read */
} shard_file;

/* `file` starts as all zeros, or is closed. A missing file is damage. `path` must outlive it. */
stoker_status shard_file_open(shard_file *file, const io_table *io, const char *path,
                              stoker_error *error);
void shard_file_close(shard_file *file);

/* Reads exactly `size` bytes. `context` is a shard_file, so that this fits record_place.read. A
 * local disk's bad sector is damage. */
stoker_status shard_file_read(void *context, uint64_t offset, void *to, size_t size,
                              stoker_error *error);

/* The same, into the file's `block`. */
stoker_status shard_file_block(shard_file *file, uint64_t offset, uint64_t size,
                               stoker_error *error);

/* STOKER_OK for damage too. */
static inline stoker_status unless_damage(stoker_status status) {
  return status == STOKER_ERROR_CORRUPT ? STOKER_OK : status;
}

/* The ends of a shard. What is lost is zeros. */
typedef struct {
  shard_header header;
  shard_footer footer;
  const description *early, *last;
} shard_ends;

static inline uint64_t first_record_at(const shard_ends *ends) {
  return ends->header.magic ? sizeof ends->header + ends->header.description_size + CHECKSUM_SIZE
                            : 0;
}

/* A header that has strayed from another shard says nothing of this one, so it is forgotten. */
static inline void check_header_salt(shard_ends *ends, uint32_t salt) {
  if (ends->header.salt != salt) {
    ends->header = (shard_header){0};
    ends->early = NULL;
  }
}

/* `bytes` is the size that the file should have, or 0 if that is not known. */
stoker_status shard_ends_read(shard_file *file, uint64_t bytes, description **descriptions,
                              shard_ends *ends, stoker_error *error);

#endif
