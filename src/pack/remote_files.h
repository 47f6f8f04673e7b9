/* The files that a run's URLs stand for. They are found once, on the caller's thread, and then go
 * by names that hold no secret, such as "s3://bucket/cats/1.jpg". */
#ifndef STOKER_PACK_REMOTE_FILES_H
#define STOKER_PACK_REMOTE_FILES_H

#include <stdatomic.h>

#include "pack/content.h"

enum { MOST_URLS = 3 }; /* the source, its labels and its masks */

typedef struct remote_place remote_place;

typedef struct {
  remote_place *place;
  const char *key; /* on the server, where it may have empty or "." parts that `name` lacks */
  uint64_t size;
  _Atomic uint64_t version; /* as first seen, or 0 */
  char name[];
} remote_file;

/* All zeros has none. */
typedef struct {
  remote_place *places[MOST_URLS];
  size_t place_count;
  byte_buffer files; /* of remote_file *, by name. A file never moves */
} remote_files;

/* Both add a file at the end of the list, and give 0 or a table's failure. A probe asks the server
 * for its size. Nothing may be looked up until the new files are sorted in. */
int remote_files_append(remote_files *files, remote_place *place, const char *key, uint64_t size);
int remote_files_probe(remote_files *files, remote_place *place, const char *key);

/* Sorts in the files from `first` on, but for those that were there, and so may be in use. */
void remote_files_sort_in(remote_files *files, size_t first);

void remote_files_free(remote_files *files);

static inline remote_file **remote_files_list(const remote_files *files) {
  return (remote_file **)files->files.data;
}
static inline size_t remote_files_count(const remote_files *files) {
  return files->files.size / sizeof(remote_file *);
}

/* The place in the list of the first file in this folder or below it. False if there is none. */
bool remote_files_find_folder(const remote_files *files, const char *name, size_t *first);

/* NULL if there is no such, or `files` is NULL. */
remote_file *remote_files_find(const remote_files *files, const char *name);

/* The name that a URL's file or folder has, which the caller frees. NULL if memory runs out. */
char *remote_name(const char *url);

/* What to say where an http(s) URL may have been meant as a folder, and else "". */
const char *remote_folder_hint(const char *name);

/* Replaces `to` by `size` bytes that lie within the file, on any number of threads at once. Gives 0
 * or a table's failure, which is never the fault of the file, even if that is gone or replaced. */
int remote_file_read(remote_file *file, uint64_t offset, size_t size, byte_buffer *to);

#endif
