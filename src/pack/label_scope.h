/* Decides which splits a table or a folder of masks is about, where its names have no split's
 * folder in them: train and test are often both numbered from 0. */
#ifndef STOKER_PACK_LABEL_SCOPE_H
#define STOKER_PACK_LABEL_SCOPE_H

#include "pack/folder.h"
#include "pack/name_index.h"

/* Counts such names. All zeros has none. */
typedef struct {
  size_t names;                /* that fit an image */
  size_t fitting[SPLIT_KINDS]; /* an image of this split */
  size_t shared[SPLIT_KINDS];  /* and one of another too */
} scope_tally;

void scope_count(scope_tally *tally, split_set fitted);

/* Whether the splits use the same names for different images. */
bool scope_has_overlap(const scope_tally *tally);

/* Gives the splits in which the names count. `path` is the table's or the masks', as given. */
stoker_status scope_choose(const scope_tally *tally, const char *path, const folder *root,
                           const image_list *images, const reporter *reporter, split_set *splits,
                           stoker_error *error);

#endif
