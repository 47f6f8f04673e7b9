/* Opens all that a run reads: the source, whatever its kind, with its labels and masks. */
#ifndef STOKER_PACK_INPUTS_H
#define STOKER_PACK_INPUTS_H

#include "pack/folder_source.h"

/* A folder or an archive, listed. */
typedef struct {
  source_request request; /* with a path of its own */
  listing *listing;
  folder top;
  folder wrapped; /* inside the folders that an archive has around everything. Else the top */
} input_tree;

enum { MOST_TREES = 4 }; /* a folder, the archives in it, and those of labels and masks */

/* All zeros is closed. It must not move while it is open. */
typedef struct {
  source_set sources;  /* at least one. With --shuffle, all have random access */
  remote_files remote; /* for the request to point to */
  input_tree trees[MOST_TREES];
  size_t tree_count;
  const input_tree *source_tree;
  folder_plan plan;
} inputs;

/* Close them even after a failure. */
stoker_status inputs_open(inputs *inputs, const source_request *request, stoker_error *error);

void inputs_close(inputs *inputs);

stoker_status fail_for_no_images(const char *source, stoker_error *error);

#endif
