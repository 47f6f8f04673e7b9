#include "pack/folder.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "codec/signature.h"
#include "io/io.h"
#include "pack/ahead.h"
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

static bool starts_with_litter(const char *key) {
  char name[NAME_MAX + 1];
  size_t length = MIN(strcspn(key, "/"), NAME_MAX);
  memcpy(name, key, length);
  name[length] = '\0';
  return name_is_litter(name);
}

/* The length of the key up to the end of its first name that is litter, or 0 if none is. */
static size_t litter_end(const char *key) {
  for (size_t at = 0; key[at];) {
    size_t length = strcspn(key + at, "/");
    if (starts_with_litter(key + at))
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
  return (key[length] || is_folder) && !starts_with_litter(key) ? length : 0;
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
static bool starts_as_image(const listed_file *file, byte_span start) {
  uint8_t format;
  stoker_error cause;
  if (signature_identify(start, &format, &cause) == STOKER_OK)
    return true;
  const char *slash = strrchr(file->path, '/');
  return !strchr(slash ? slash : file->path, '.') && strstr(cause.message, "is not supported");
}

typedef struct {
  const folder *folder;
  const listed_file *ignored;
  byte_buffer doubtful; /* a size_t for each listed file that only its content can tell */
} image_search;

static bool is_considered(const image_search *search, const listed_file *file) {
  const char *key = folder_key(search->folder, file->path);
  return key && *key && file != search->ignored && !litter_end(key);
}

static const listed_file *doubtful_file(const image_search *search, size_t number) {
  return number < search->doubtful.size / sizeof(size_t)
             ? &listing_files(search->folder->listing)[((size_t *)search->doubtful.data)[number]]
             : NULL;
}

static stoker_status read_start(void *context, uint64_t number, content *to, stoker_error *error) {
  const image_search *search = context;
  const folder *folder = search->folder;
  const listed_file *file = doubtful_file(search, number);
  stoker_status status = folder->listing->read(folder->listing, file, SIGNATURE_SIZE, to, error);
  if (status == STOKER_ERROR_IO)
    name_source_file(&(reporter){.source = folder->shown}, folder_key(folder, file->path), error);
  return status;
}

static stoker_status add_images(const image_search *search, ahead *starts, reporter *reporter,
                                image_list *images, stoker_error *error) {
  const listing *listing = search->folder->listing;
  for (size_t i = 0, number = 0; i < listing_file_count(listing); i++) {
    const listed_file *file = &listing_files(listing)[i];
    if (!is_considered(search, file))
      continue;
    TRY(report_progress_if_due(reporter, error));
    bool is_image = file != doubtful_file(search, number);
    if (!is_image) {
      byte_span start;
      stoker_status status = ahead_take(starts, number, &start, error);
      if (status != STOKER_OK && status != STOKER_ERROR_SOURCE)
        return status;
      is_image = status == STOKER_OK && starts_as_image(file, start);
      ahead_release(starts, number++);
    }
    if (is_image)
      TRY(buffer_append(&images->entries, &(image_entry){.file = file, .label = -1},
                        sizeof(image_entry), error));
    else if (images->other_count++ == 0)
      images->first_other = file;
  }
  return STOKER_OK;
}

stoker_status folder_find_images(const folder *folder, const listed_file *ignored,
                                 reporter *reporter, image_list *images, stoker_error *error) {
  image_search search = {.folder = folder, .ignored = ignored};
  stoker_status status = STOKER_OK;
  for (size_t i = 0; i < listing_file_count(folder->listing) && status == STOKER_OK; i++) {
    const listed_file *file = &listing_files(folder->listing)[i];
    if (!file->is_broken && !name_suggests_image(file->path) && is_considered(&search, file))
      status = buffer_append(&search.doubtful, &i, sizeof i, error);
  }
  ahead_plan plan = {read_start, &search, search.doubtful.size / sizeof(size_t),
                     .threads = folder->listing->is_remote ? USUAL_REQUESTS : 0};
  ahead *starts = NULL;
  if (status == STOKER_OK)
    status = ahead_start(&plan, &starts, error);
  if (status == STOKER_OK)
    status = add_images(&search, starts, reporter, images, error);
  ahead_stop(starts);
  buffer_free(&search.doubtful);
  return status;
}
