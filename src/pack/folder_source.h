/* Makes sources of the images in a folder: one, or one for each of its splits. */
#ifndef STOKER_PACK_FOLDER_SOURCE_H
#define STOKER_PACK_FOLDER_SOURCE_H

#include "pack/folder.h"
#include "pack/label_columns.h"
#include "pack/source.h"

/* The caller fills in the first part. It must outlive the sources. All zeros is empty. */
typedef struct {
  folder root, mask_folder; /* the second may be none */
  image_list images, masks; /* there is at least one image */
  bool has_masks_in_splits; /* each split has a folder of them */
  byte_buffer table;        /* the file of --labels */

  bool is_used; /* there are sources that it made */
  table_labels labels;
  name_list class_names; /* of class folders */
} folder_plan;

/* Reports all that it leaves out. */
stoker_status folder_sources_open(folder_plan *plan, const source_request *request,
                                  source_set *sources, stoker_error *error);

void folder_plan_free(folder_plan *plan);

#endif
