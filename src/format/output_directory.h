/* A directory that one packer has claimed for a data set. Nothing that Stoker didn't write is ever
 * removed from it. All zeros is a directory that isn't claimed. Messages name their place. */
#ifndef STOKER_FORMAT_OUTPUT_DIRECTORY_H
#define STOKER_FORMAT_OUTPUT_DIRECTORY_H

#include "format/manifest.h"

typedef enum { OUTPUT_NEW, OUTPUT_REPLACE, OUTPUT_APPEND } output_mode;

typedef struct {
  const io_table *io;
  char *path, *lock_path; /* absolute */
  io_file lock;
  bool is_locked;
  bool is_new;        /* it was made for this data set */
  bool may_sweep;     /* shards that the new data set doesn't name may be removed */
  manifest displaced; /* what was there, if it could be read */
} output_directory;

/* Makes and locks the directory, and clears away the temporary files of a killed run. Refuses one
 * that holds anything else, except a data set if the mode allows. Release it even after a failure.
 */
stoker_status output_claim(output_directory *output, const io_table *io, const char *path,
                           output_mode mode, stoker_error *error);

/* Removes the shards that are not among these, once their manifest is committed. */
void output_sweep(const output_directory *output, const shard_entry *kept, size_t kept_count);

/* Removes temporary files and the lock, and the directory if it is new and empty. */
void output_release(output_directory *output);

#endif
