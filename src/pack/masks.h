/* Pairs images with masks of the same stem. */
#ifndef STOKER_PACK_MASKS_H
#define STOKER_PACK_MASKS_H

#include "pack/folder.h"

/* For a relative `path` that the root's own folders hold, as in train/masks and val/masks: adds the
 * images under those to `masks`, and makes `mask_folder` the root. Else it does nothing. */
stoker_status masks_find_in_splits(const folder *root, const image_list *images, const char *path,
                                   folder *mask_folder, image_list *masks, stoker_error *error);

/* For masks that were found so: if no split has several folders of images, moves `split` into its
 * one, which is then no class. `images` are the root's, without the masks. */
stoker_status masks_enter_images(const folder *root, const image_list *images, folder *split,
                                 stoker_error *error);

/* Whether the folder's child of this name holds a mask. They must be of one listing. */
bool masks_lie_in(const image_list *masks, const folder *folder, const char *name);

/* Keeps the masks whose names have the suffix, which may be NULL, and takes them out of `images`.
 * Both lists are in their listings' order. */
stoker_status masks_select(const folder *mask_folder, const char *suffix, image_list *masks,
                           const folder *root, image_list *images, stoker_error *error);

/* Gives each image its mask, or a flaw, and reports the masks that are left over. */
stoker_status masks_pair(const folder *mask_folder, image_list *masks, const folder *root,
                         image_list *images, const reporter *reporter, stoker_error *error);

#endif
