/* Pairs images with masks of the same stem. */
#ifndef STOKER_PACK_MASKS_H
#define STOKER_PACK_MASKS_H

#include "pack/folder.h"

/* Keeps the masks whose names have the suffix, which may be NULL, and takes them out of `images`.
 * Both lists are in their listings' order. */
stoker_status masks_select(const folder *mask_folder, const char *suffix, image_list *masks,
                           const folder *root, image_list *images, stoker_error *error);

/* Gives each image its mask, or a flaw, and reports the masks that are left over. */
stoker_status masks_pair(const folder *mask_folder, image_list *masks, const folder *root,
                         image_list *images, const reporter *reporter, stoker_error *error);

#endif
