/* A directory that one packer has claimed for a data set. Nothing that Stoker didn't write is ever
 * removed from it. All zeros is a directory that isn't claimed. Messages name their place. */
#ifndef STOKER_FORMAT_OUTPUT_DIRECTORY_H
#define STOKER_FORMAT_OUTPUT_DIRECTORY_H

#include <sys/types.h>

#include "format/manifest.h"

typedef enum { OUTPUT_NEW, OUTPUT_REPLACE, OUTPUT_APPEND } output_mode;

typedef struct {
  const io_table *io;
  char *path, *lock_path; /* absolute */
  io_file lock;
  pid_t process; /* that claimed it */
  bool is_locked;
  bool is_new;        /* it was made for this data set */
  bool is_anchored;   /* its own name is synced */
  bool keeps_shards;  /* those that have notes outlast the release. True at first */
  bool is_committed;  /* the manifest is no longer `displaced` */
  bool may_sweep;     /* shards that the new data set doesn't name may be removed */
  manifest displaced; /* what was there, if it could be read */
} output_directory;

/* Makes and locks the directory. Refuses one that holds anything but what a packer left, except a
 * data set if the mode allows. Release it even after a failure. */
stoker_status output_claim(output_directory *output, const io_table *io, const char *path,
                           output_mode mode, stoker_error *error);

/* Makes its entries durable, and its own name too. */
stoker_status output_sync(output_directory *output, stoker_error *error);

/* Syncs and tidies a data set whose packer was stopped just after the commit. It leaves alone one
 * that can't be claimed, and the work of a run that has not committed. */
stoker_status output_finish_commit(const io_table *io, const char *path, stoker_error *error);

/* Removes what was not committed or kept, and the lock, and the directory if it is new and empty.
 * In a forked child it removes nothing. */
void output_release(output_directory *output);

#endif
