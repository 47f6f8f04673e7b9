/* Labels images by their top folders, with one class list for all the splits. */
#ifndef STOKER_PACK_CLASS_FOLDERS_H
#define STOKER_PACK_CLASS_FOLDERS_H

#include "pack/folder.h"

/* The images of one split, or of a source that has none. */
typedef struct {
  folder folder;
  image_list images;
  bool is_training;
  bool has_class_folders;
  int64_t skipped;
} image_group;

/* Decides which groups have class folders, and adds the classes' names to `classes`, in UTF-8.
 * Gives images their labels, and reports and drops those that lie beside class folders. `masks` are
 * those in the same listing, or NULL. */
stoker_status class_folders_label(image_group *const *groups, size_t count, const image_list *masks,
                                  reporter *reporter, name_list *classes, stoker_error *error);

#endif
