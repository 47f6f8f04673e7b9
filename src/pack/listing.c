#include "pack/listing.h"

#include <stdlib.h>

char *path_tidy(const char *path) {
  char *copy = malloc(strlen(path) + 1), *to = copy;
  if (!copy)
    return NULL;
  while (*(path += strspn(path, "/"))) {
    size_t length = strcspn(path, "/");
    if (length != 1 || *path != '.') {
      if (to != copy)
        *to++ = '/';
      to = mempcpy(to, path, length);
    }
    path += length;
  }
  *to = '\0';
  return copy;
}

stoker_status listing_add_file(listing *listing, const char *path, uint64_t place,
                               stoker_error *error) {
  TRY(buffer_reserve(&listing->files, listing->files.size + sizeof(listed_file), error));
  char *copy = path_tidy(path);
  if (!copy)
    return FAIL_MEMORY(error);
  size_t count = listing_file_count(listing);
  listing_files(listing)[count] = (listed_file){copy, place, (uint32_t)count, false};
  listing->files.size += sizeof(listed_file);
  return STOKER_OK;
}

stoker_status listing_add_folder(listing *listing, const char *path, stoker_error *error) {
  TRY(buffer_reserve(&listing->folders, listing->folders.size + sizeof(char *), error));
  char *copy = path_tidy(path);
  if (!copy)
    return FAIL_MEMORY(error);
  listing_folders(listing)[listing_folder_count(listing)] = copy;
  listing->folders.size += sizeof copy;
  return STOKER_OK;
}

static int compare_files(const void *left, const void *right) {
  const listed_file *a = left, *b = right;
  int order = strcmp(a->path, b->path);
  return order ? order : (a->order > b->order) - (a->order < b->order);
}

void listing_sort(listing *listing) {
  listed_file *files = listing_files(listing);
  size_t count = listing_file_count(listing), kept = 0;
  if (count)
    qsort(files, count, sizeof *files, compare_files);
  for (size_t i = 0; i < count; i++) {
    if (i + 1 < count && strcmp(files[i].path, files[i + 1].path) == 0)
      free(files[i].path);
    else
      files[kept++] = files[i];
  }
  listing->files.size = kept * sizeof *files;
}

static int compare_path(const void *path, const void *file) {
  return strcmp(path, ((const listed_file *)file)->path);
}

const listed_file *listing_find(const listing *listing, const char *path) {
  size_t count = listing_file_count(listing);
  return count ? bsearch(path, listing_files(listing), count, sizeof(listed_file), compare_path)
               : NULL;
}

void listing_close(listing *listing) {
  if (!listing)
    return;
  for (size_t i = 0; i < listing_file_count(listing); i++)
    free(listing_files(listing)[i].path);
  for (size_t i = 0; i < listing_folder_count(listing); i++)
    free(listing_folders(listing)[i]);
  buffer_free(&listing->files);
  buffer_free(&listing->folders);
  listing->close(listing);
}
