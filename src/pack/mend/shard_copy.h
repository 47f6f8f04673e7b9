/* Gives a shard a second place, with the same bytes. */
#ifndef STOKER_PACK_MEND_SHARD_COPY_H
#define STOKER_PACK_MEND_SHARD_COPY_H

#include "format/shard_reader.h"
#include "pack/reporter.h"

/* Makes `path` a hard link to the shard, or the server's copy or, where neither can be, a copy that
 * is checked as it is made, and syncs it. Either way, the shard must be the one that its manifest
 * names. After a failure the caller removes the file. Messages name their place. */
stoker_status shard_link_or_copy(shard_reader *shard, const io_table *io, const char *path,
                                 reporter *reporter, bool *was_copied, stoker_error *error);

/* Reads all of the shard, and checks it as a copy is checked. Messages name their place. */
stoker_status shard_check_whole(shard_reader *shard, reporter *reporter, stoker_error *error);

#endif
