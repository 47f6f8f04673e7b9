/* Weighs the data set that a merge finds at a split of its output, so that neither replacing it nor
 * removing the parts costs the last sound copy of a record. Messages name their place. */
#ifndef STOKER_PACK_MEND_EARLIER_H
#define STOKER_PACK_MEND_EARLIER_H

#include "format/output_directory.h"
#include "pack/mend/parts.h"

/* For a merge that will remove its parts. Marks those that may be the very data set at `path`, and
 * refuses to replace what may be an earlier merge of these and of parts that are gone. */
stoker_status earlier_weigh(part_list *list, size_t split, const manifest *earlier,
                            const char *path, stoker_error *error);

/* Whether an earlier merge of these very parts can do without them. It reads each shard that is not
 * a hard link to theirs. */
stoker_status earlier_check_own(const part_list *list, size_t split, store *earlier,
                                reporter *reporter, bool *is_sound, stoker_error *error);

/* Fails if a damaged shard of the parts would replace the output's own copy of it. */
stoker_status earlier_check_parts(const part_list *list, size_t split,
                                  const output_directory *output, reporter *reporter,
                                  stoker_error *error);

#endif
