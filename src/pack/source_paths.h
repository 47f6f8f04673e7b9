/* Looks at what a run reads, alike on a disk and among its remote files, where it makes no request.
 * `remote` may be NULL. What gives an int gives 0 or an errno value. */
#ifndef STOKER_PACK_SOURCE_PATHS_H
#define STOKER_PACK_SOURCE_PATHS_H

#include <sys/stat.h>

#include "pack/remote_files.h"

/* Follows links. A remote path has only a type, a size and, if it is a folder, an identity. */
int path_examine(const remote_files *remote, const char *path, struct stat *found);

bool path_is_folder(const remote_files *remote, const char *path);

typedef struct {
  char *name;
  bool is_regular; /* known to be a file, with no need to examine it */
} path_entry;

/* All zeros is an empty list. Free it also after a failure. */
typedef struct {
  byte_buffer entries; /* of path_entry */
} path_list;

static inline path_entry *path_entries(const path_list *list) {
  return (path_entry *)list->entries.data;
}
static inline size_t path_count(const path_list *list) {
  return list->entries.size / sizeof(path_entry);
}

/* Gives the names in a folder, in the order of their bytes. */
int path_list_folder(const remote_files *remote, const char *path, path_list *list);

/* Gives the whole paths that match a shell's pattern, in any order. */
int path_list_matches(const remote_files *remote, const char *pattern, path_list *list);

void path_list_free(path_list *list);

/* Replaces `to` by a whole file. EFBIG if that has over `limit` bytes. This does make a request,
 * and gives a table's failure. */
int path_read(const remote_files *remote, const char *path, size_t limit, byte_buffer *to);

#endif
