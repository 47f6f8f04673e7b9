/* Tells training, validation and test files apart by their names. */
#ifndef STOKER_PACK_CONTAINERS_FILE_SPLITS_H
#define STOKER_PACK_CONTAINERS_FILE_SPLITS_H

#include "pack/containers/volume.h"

typedef struct {
  const char *names[MOST_SPLITS];
  size_t count;
} split_list;

/* The split that the last telling word of a path names, or "". */
const char *split_of(const char *path);

/* Gives several splits, or the one name "". Fails if only some of the files are of a split. */
stoker_status shelf_find_splits(const shelf *files, split_list *splits, stoker_error *error);

#endif
