#include "pack/folder.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "codec/signature.h"
#include "io/io.h"
#include "pack/file_names.h"

enum { SIGNATURE_SIZE = 256 };

stoker_status folder_enter(const folder *outer, const char *path, folder *inner,
                           stoker_error *error) {
  folder made = {.listing = outer->listing,
                 .shown = *path ? path_join(outer->shown, path) : strdup(outer->shown)};
  int length = asprintf(&made.prefix, "%s%s%s", outer->prefix, path, *path ? "/" : "");
  if (length < 0)
    made.prefix = NULL;
  made.prefix_length = length;
  if (!made.prefix || !made.shown) {
    folder_free(&made);
    return FAIL_MEMORY(error);
  }
  folder_free(inner);
  *inner = made;
  return STOKER_OK;
}

void folder_free(folder *folder) {
  free(folder->prefix);
  free(folder->shown);
  memset(folder, 0, sizeof *folder);
}

const char *folder_key(const folder *folder, const char *path) {
  return strncmp(path, folder->prefix, folder->prefix_length) == 0 ? path + folder->prefix_length
                                                                   : NULL;
}

/* The length of the key up to the end of its first name that is litter, or 0 if none is. */
static size_t litter_end(const char *key) {
  for (size_t at = 0; key[at];) {
    size_t length = strcspn(key + at, "/");
    char name[NAME_MAX + 1] = {0};
    memcpy(name, key + at, MIN(length, NAME_MAX));
    if (name_is_litter(name))
      return at + length;
    at += length + (key[at + length] == '/');
  }
  return 0;
}

/* Chooses the start of a key that names a folder: its length, or 0. */
typedef size_t folder_chooser(const char *key, bool is_folder);

static stoker_status choose_folders(const folder *folder, folder_chooser *choose, name_list *names,
                                    stoker_error *error) {
  const listing *listing = folder->listing;
  size_t file_count = listing_file_count(listing);
  for (size_t i = 0; i < file_count + listing_folder_count(listing); i++) {
    bool is_folder = i >= file_count;
    const char *key = folder_key(folder, is_folder ? listing_folders(listing)[i - file_count]
                                                   : listing_files(listing)[i].path);
    size_t length = key ? choose(key, is_folder) : 0;
    if (length == 0)
      continue;
    char name[PATH_MAX];
    snprintf(name, sizeof name, "%.*s", (int)MIN(length, sizeof name), key);
    TRY(name_list_add(names, name, error));
  }
  name_list_sort(names, 0, BY_CODE_POINT);
  return STOKER_OK;
}

static size_t choose_child(const char *key, bool is_folder) {
  size_t length = strcspn(key, "/");
  return (key[length] || is_folder) && litter_end(key) != length ? length : 0;
}

static size_t choose_litter(const char *key, bool is_folder) {
  size_t length = litter_end(key);
  return key[length] || is_folder ? length : 0;
}

stoker_status folder_children(const folder *folder, name_list *names, stoker_error *error) {
  return choose_folders(folder, choose_child, names, error);
}

stoker_status folder_report_litter(const folder *folder, bool has_classes, const reporter *reporter,
                                   stoker_error *error) {
  name_list keys = {0};
  stoker_status status = choose_folders(folder, choose_litter, &keys, error);
  for (size_t i = 0; i < name_list_count(&keys) && status == STOKER_OK; i++) {
    const char *key = name_list_names(&keys)[i];
    report_passed_over(
        reporter, key,
        has_classes && !strchr(key, '/')
            ? "a hidden or system folder is not a class here, though torchvision would number it"
            : "it is a hidden or system folder");
  }
  name_list_free(&keys);
  return status;
}

/* With no extension to say otherwise, a format that is refused by name is an image too: a HEIC. */
static bool starts_as_image(const listed_file *file, const byte_buffer *start) {
  uint8_t format;
  stoker_error cause;
  if (signature_identify((byte_span){start->data, start->size}, &format, &cause) == STOKER_OK)
    return true;
  const char *slash = strrchr(file->path, '/');
  return !strchr(slash ? slash : file->path, '.') && strstr(cause.message, "is not supported");
}

static stoker_status add_if_image(const listing *listing, const listed_file *file, content *start,
                                  image_list *images, stoker_error *error) {
  bool is_image = file->is_broken || name_suggests_image(file->path);
  if (!is_image) {
    stoker_status status = listing->read(listing, file, SIGNATURE_SIZE, start, error);
    if (status != STOKER_OK && status != STOKER_ERROR_SOURCE)
      return status;
    is_image = status == STOKER_OK && starts_as_image(file, &start->bytes);
  }
  if (is_image)
    return buffer_append(&images->entries, &(image_entry){.file = file, .label = -1},
                         sizeof(image_entry), error);
  if (images->other_count++ == 0)
    images->first_other = file;
  return STOKER_OK;
}

stoker_status folder_find_images(const folder *folder, const listed_file *ignored,
                                 reporter *reporter, image_list *images, stoker_error *error) {
  content start = {0};
  stoker_status status = STOKER_OK;
  for (size_t i = 0; i < listing_file_count(folder->listing) && status == STOKER_OK; i++) {
    const listed_file *file = &listing_files(folder->listing)[i];
    const char *key = folder_key(folder, file->path);
    if (key && *key && file != ignored && !litter_end(key) &&
        (status = report_progress_if_due(reporter, error)) == STOKER_OK)
      status = add_if_image(folder->listing, file, &start, images, error);
  }
  buffer_free(&start.bytes);
  return status;
}
