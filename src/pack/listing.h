/* The files of a folder or an archive, from which the packer works out classes, splits, labels and
 * masks. Put a `listing` first in a struct of your own, zeroed, and fill in its functions. */
#ifndef STOKER_PACK_LISTING_H
#define STOKER_PACK_LISTING_H

#include "pack/content.h"

typedef struct {
  char *path;     /* from the listing's root, with "/" between names */
  uint64_t place; /* whatever `read` needs to find it */
  uint32_t order; /* in which it was listed */
  bool is_broken; /* it can't be examined, and may be an image or a folder of them. `read` says why
                   */
} listed_file;

typedef struct listing listing;

struct listing {
  byte_buffer files;   /* of listed_file, in any order */
  byte_buffer folders; /* of char *. Only those that hold no file need to be listed */
  bool is_remote;      /* each read is a request */

  /* Reads a file, or its first `limit` bytes if it has more, with content_resize. Many threads call
   * it at once. STOKER_ERROR_SOURCE, with the cause alone, blames only that file. */
  stoker_status (*read)(const listing *listing, const listed_file *file, uint64_t limit,
                        content *to, stoker_error *error);

  /* Frees all but the two lists, and the struct too. */
  void (*close)(listing *listing);
};

/* Copies a path without its empty and "." parts, and so with no slash at either end. NULL if memory
 * runs out. */
char *path_tidy(const char *path);

/* Both keep a tidy copy of the path. List everything: litter and files that are
 * not images are sorted out later. Of two files with one path, the later counts. */
stoker_status listing_add_file(listing *listing, const char *path, uint64_t place,
                               stoker_error *error);
stoker_status listing_add_folder(listing *listing, const char *path, stoker_error *error);

static inline listed_file *listing_files(const listing *listing) {
  return (listed_file *)listing->files.data;
}
static inline size_t listing_file_count(const listing *listing) {
  return listing->files.size / sizeof(listed_file);
}
static inline char **listing_folders(const listing *listing) {
  return (char **)listing->folders.data;
}
static inline size_t listing_folder_count(const listing *listing) {
  return listing->folders.size / sizeof(char *);
}

/* Orders the files by path, and drops the earlier of two with one path. */
void listing_sort(listing *listing);

/* The file with this path in a sorted listing, or NULL. */
const listed_file *listing_find(const listing *listing, const char *path);

/* Does nothing to NULL. */
void listing_close(listing *listing);

#endif
