/* The directory that holds a source's splits, which must all have one class list. */
#ifndef STOKER_PACK_SPLITS_DIRECTORY_H
#define STOKER_PACK_SPLITS_DIRECTORY_H

#include "format/store.h"
#include "pack/source.h"

/* The path of a split. The caller frees it. NULL if memory runs out. */
char *split_path(const char *directory, const char *name);

/* Makes it, or checks that it is not a data set or somebody else's, and holds no other data set
 * than these splits. An append allows others, and `neighbour` gets one for the caller to release.
 */
stoker_status splits_directory_prepare(const io_table *io, const char *path,
                                       const source_set *splits, bool is_appending, bool *made,
                                       store **neighbour, stoker_error *error);

/* Of the first field that has any. */
size_t count_classes(const schema *schema);

#endif
