/* Works out which shards a damaged data set had, in which order, and which file holds each.
 * Messages name their place. */
#ifndef STOKER_PACK_MEND_INVENTORY_H
#define STOKER_PACK_MEND_INVENTORY_H

#include "format/manifest.h"
#include "pack/mend/hints.h"
#include "pack/mend/remains.h"
#include "pack/name_list.h"
#include "pack/reporter.h"

typedef struct {
  shard_entry entry; /* without a manifest, `bytes` and `records` are 0 */
  uint64_t number;
  char *path;          /* of the file that holds it, which may have another's name */
  const char *absence; /* why no file does, or NULL */
  shard_ends ends;
} known_shard;

typedef struct {
  const io_table *io;
  const char *directory;
  manifest manifest;    /* all zeros if it is lost */
  manifest_hints hints; /* if it is damaged */
  name_list files;      /* those with the names of shards */
  bool has_lock;
  description *descriptions;
  known_shard *shards; /* by rising number */
  size_t count;
  uint64_t end; /* the number after the last shard's. Without a manifest, some may be unknown */
} inventory;

/* `inventory` starts as all zeros but for `io` and `directory`. Free it even after a failure. It
 * refuses a directory whose shards may be of two data sets. */
stoker_status inventory_take(inventory *inventory, reporter *reporter, stoker_error *error);

void inventory_free(inventory *inventory);

#endif
