/* Tells a folder of splits, such as train and val, from one of classes. */
#ifndef STOKER_PACK_SPLITS_H
#define STOKER_PACK_SPLITS_H

#include "pack/folder.h"

/* Adds the names of the root's folders that hold any of the images, in order. */
stoker_status folders_with_images(const folder *root, const image_list *images, name_list *names,
                                  stoker_error *error);

/* Whether an image lies two folders or more below the root. */
bool has_deep_image(const folder *root, const image_list *images);

/* Adds the names of the root's folders that are splits, if it has such. */
stoker_status split_folders_find(const folder *root, const image_list *images,
                                 const reporter *reporter, name_list *splits, stoker_error *error);

#endif
