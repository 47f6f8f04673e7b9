/* The names of the files that Stoker writes in a data set's directory. */
#ifndef STOKER_FORMAT_DIRECTORY_H
#define STOKER_FORMAT_DIRECTORY_H

#include "io/io.h"

#define MANIFEST_NAME "manifest.json"

/* These exist only while a packer runs, or after one was killed. */
#define LOCK_NAME ".stoker-lock"
#define TEMPORARY_PREFIX ".stoker-temporary-"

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

entry_kind entry_kind_of(const char *name);

/* Gives the kinds of all the entries, joined as bits. Returns 0 or an errno value. */
int directory_survey(const io_table *io, const char *directory, unsigned *kinds);

#endif
