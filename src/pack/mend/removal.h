/* Removes the parts of a merge. Messages name their place. */
#ifndef STOKER_PACK_MEND_REMOVAL_H
#define STOKER_PACK_MEND_REMOVAL_H

#include "pack/mend/parts.h"

/* After the commit, removes only what Stoker wrote, and the folders that this empties. A part that
 * is marked, can't be removed, has changed since it was opened or has a packer at work is left,
 * with a warning. `local` is the table for the paths that are no URLs. */
void parts_remove(const part_list *list, const io_table *local, const reporter *reporter);

#endif
