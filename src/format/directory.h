/* The files that Stoker writes in a data set's directory. */
#ifndef STOKER_FORMAT_DIRECTORY_H
#define STOKER_FORMAT_DIRECTORY_H

#include "io/io.h"

#define MANIFEST_NAME "manifest.json"

/* These exist only while a packer runs, or after one was stopped. */
#define LOCK_NAME ".stoker-lock"
#define TEMPORARY_PREFIX ".stoker-temporary-"
#define TEMPORARY_MANIFEST_NAME TEMPORARY_PREFIX "manifest"
#define NOTE_SUFFIX ".note"

enum { SHARD_NAME_SIZE = 48 };

typedef enum {
  ENTRY_MANIFEST = 1,
  ENTRY_SHARD = 2,
  ENTRY_LOCK = 4,
  ENTRY_TEMPORARY = 8,
  ENTRY_SYSTEM = 16, /* what a file system or a desktop leaves in a directory that looks empty */
  ENTRY_FOREIGN = 32
} entry_kind;

void shard_name(size_t number, uint64_t id, char name[SHARD_NAME_SIZE]);

/* The path of a shard once it is committed, and before that or, with NOTE_SUFFIX, of its note. The
 * caller frees it. NULL if memory runs out. */
char *named_shard_path(const char *directory, size_t number, uint64_t id);
char *temporary_path(const char *directory, size_t number, const char *suffix);

/* Whether temporary_path gives this name, with this suffix. */
bool is_temporary_shard(const char *name, const char *suffix, size_t *number);

entry_kind entry_kind_of(const char *name);

/* Gives the kinds of all the entries, joined as bits. Returns 0 or an errno value. */
int directory_survey(const io_table *io, const char *directory, unsigned *kinds);

/* Takes over the path, which is NULL if memory ran out. A missing file is no failure. */
int remove_path(const io_table *io, char *path);

/* False also where that can't be told. */
bool file_is_absent(const io_table *io, const char *path);

/* Makes a new file. A failure leaves none, and its message names the file. */
stoker_status write_synced_file(const io_table *io, const char *path, const byte_buffer *content,
                                stoker_error *error);

#endif
