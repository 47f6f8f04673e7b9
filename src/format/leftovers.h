/* Removes what Stoker wrote in a directory that it has claimed, and nothing else. */
#ifndef STOKER_FORMAT_LEFTOVERS_H
#define STOKER_FORMAT_LEFTOVERS_H

#include "format/output_directory.h"

/* Removes the work of earlier runs, but for the shards and notes from number `first` up to `end`.
 * Its messages name their place. */
stoker_status leftovers_clear(const output_directory *output, size_t first, size_t end,
                              stoker_error *error);

/* These two go on past a file that can't be removed, which does no harm, as no manifest names it.
 * The first spares the shards that have notes, if the output keeps those, and otherwise keeps a
 * note for as long as its shard. The second is for after the commit of a manifest with these
 * shards. */
void leftovers_remove_unkept(const output_directory *output);
void leftovers_remove_shards(const output_directory *output, const shard_entry *kept,
                             size_t kept_count);

/* Fails unless the shards from number `first` up to `end` are there, under their real names. */
stoker_status leftovers_find_shards(const output_directory *output, const shard_entry *shards,
                                    size_t first, size_t end, stoker_error *error);

/* Whether there may be a note of a shard that the data set lacks. */
bool leftovers_have_work(const output_directory *output);

#endif
