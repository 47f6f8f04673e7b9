/* A folder in a listing, on disk or in an archive, and the images under it. */
#ifndef STOKER_PACK_FOLDER_H
#define STOKER_PACK_FOLDER_H

#include "pack/listing.h"
#include "pack/name_list.h"
#include "pack/reporter.h"

/* All zeros is no folder. */
typedef struct {
  const listing *listing; /* sorted, and not owned */
  char *prefix;           /* of the paths under it: empty, or ending with "/" */
  size_t prefix_length;
  char *shown; /* its path, for messages */
} folder;

/* Replaces `inner`, which may be `outer`, by the folder at this tidy path in `outer`. */
stoker_status folder_enter(const folder *outer, const char *path, folder *inner,
                           stoker_error *error);

void folder_free(folder *folder);

/* A listed path from the folder on, or NULL if it is not under it. */
const char *folder_key(const folder *folder, const char *path);

/* Adds the names of the folders in it, but for litter, in order. */
stoker_status folder_children(const folder *folder, name_list *names, stoker_error *error);

typedef struct {
  const listed_file *file, *mask;
  int64_t label; /* a class or a table's row, or -1 */
  uint8_t flaw;  /* why it is left out, if it is: an image_flaw */
} image_entry;

typedef enum {
  FLAW_NONE,
  FLAW_NO_ROW,
  FLAW_CONFLICTING_ROWS,
  FLAW_NO_MASK,
  FLAW_UNCLEAR_MASK,
  FLAW_COUNT
} image_flaw;

/* All zeros is an empty list. */
typedef struct {
  byte_buffer entries; /* of image_entry */
  size_t other_count;  /* files that are not images */
  const listed_file *first_other;
} image_list;

static inline image_entry *image_entries(const image_list *list) {
  return (image_entry *)list->entries.data;
}
static inline size_t image_count(const image_list *list) {
  return list->entries.size / sizeof(image_entry);
}

/* Adds the files under the folder that are images by name or by content, or are broken, in the
 * listing's order. Litter is left out, and `ignored`, which may be NULL, is not even counted. */
stoker_status folder_find_images(const folder *folder, const listed_file *ignored,
                                 reporter *reporter, image_list *images, stoker_error *error);

/* Names the hidden and system folders under it. Those in it might have been taken for classes. */
stoker_status folder_report_litter(const folder *folder, bool has_classes, const reporter *reporter,
                                   stoker_error *error);

#endif
