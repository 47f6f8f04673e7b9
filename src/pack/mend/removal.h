/* Removes the parts of a merge, and never the last sound copy of a record. Messages name their
 * place. */
#ifndef STOKER_PACK_MEND_REMOVAL_H
#define STOKER_PACK_MEND_REMOVAL_H

#include "format/manifest.h"
#include "pack/mend/parts.h"

/* Before the merge, weighs the data set that this split of the output, at `path`, has already.
 * Marks the parts that may be that very one, and refuses to replace what may be an earlier merge of
 * these and of parts that are gone. */
stoker_status removal_weigh_output(part_list *list, size_t split, const manifest *earlier,
                                   const char *path, stoker_error *error);

/* Whether an earlier merge of these very parts can do without them. It reads each shard that is not
 * a hard link to theirs. If it can't, their shards will replace its own, so it fails unless those
 * are sound. */
stoker_status removal_check_output(const part_list *list, size_t split, store *earlier,
                                   reporter *reporter, bool *is_sound, stoker_error *error);

/* After the commit, removes only what Stoker wrote, and the folders that this empties. A part that
 * is marked, can't be removed, has changed since it was opened or has a packer at work is left,
 * with a warning. `local` is the table for the paths that are no URLs. */
void parts_remove(const part_list *list, const io_table *local, const reporter *reporter);

#endif
