/* Finds the images and classes in a folder. */
#include <dirent.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "codec/signature.h"
#include "format/directory.h"
#include "pack/file_names.h"
#include "pack/lineage.h"
#include "pack/source.h"

enum { NO_CLASS = -1, SIGNATURE_SIZE = 16 };

typedef struct {
  source *source;
  reporter *reporter;
  stoker_error *error;
  char path[PATH_MAX + NAME_MAX + 2]; /* of the entry in hand */
  size_t key_at;                      /* where its key starts in that */
  lineage ancestors;                  /* of that entry */
  lineage around_output;
  struct stat output; /* all zeros if it doesn't exist */
  size_t other_files;
  char first_other_file[NAME_MAX + 1];
} scan;

typedef struct {
  struct dirent **entries;
  int count;
} listing;

static const char *current_key(const scan *scan) {
  return scan->path + scan->key_at;
}

static stoker_status unusable(scan *scan, const char *cause) {
  return report_unusable(scan->reporter, current_key(scan), cause, scan->error);
}

static stoker_status unreadable(scan *scan, int failure) {
  if (is_shortage(failure))
    return io_status(failure, "read", scan->path, scan->error);
  return unusable(scan, failure == ENOENT ? "it is a link to nothing" : strerror(failure));
}

static stoker_status pass_over(scan *scan, const char *cause) {
  report_passed_over(scan->reporter, current_key(scan), cause);
  return STOKER_OK;
}

/* ---- Files ---- */

static stoker_status count_other_file(scan *scan) {
  if (scan->other_files++ == 0)
    snprintf(scan->first_other_file, sizeof scan->first_other_file, "%.*s", NAME_MAX,
             current_key(scan));
  return STOKER_OK;
}

/* Gives 0 or an errno value. */
static int starts_as_image(const char *path, bool *is_image) {
  const io_table *io = &io_posix;
  io_file file;
  uint64_t size;
  uint8_t start[SIGNATURE_SIZE], format;
  size_t done;
  *is_image = false;
  int failure = io->open(io, path, &file, &size);
  if (failure)
    return failure;
  failure = io->read(io, file, 0, start, sizeof start, &done);
  io->close(io, file);
  *is_image = !failure && signature_identify((byte_span){start, done}, &format, NULL) == STOKER_OK;
  return failure;
}

static stoker_status visit_file(scan *scan, const char *name, int64_t label) {
  bool is_image = name_claims_image(name);
  int failure = is_image ? 0 : starts_as_image(scan->path, &is_image);
  if (is_shortage(failure))
    return unreadable(scan, failure);
  if (!is_image)
    return count_other_file(scan);
  return source_add_file(scan->source, current_key(scan), label, scan->error);
}

/* ---- Folders ---- */

static int is_child(const struct dirent *entry) {
  return strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
}

/* Bytes sort as code points do in UTF-8, where alphasort would follow the locale. */
static int compare_names(const struct dirent **a, const struct dirent **b) {
  return strcmp((*a)->d_name, (*b)->d_name);
}

/* Gives 0 or an errno value. */
static int list_folder(const char *path, listing *listing) {
  listing->count = scandir(path, &listing->entries, is_child, compare_names);
  if (listing->count >= 0)
    return 0;
  listing->entries = NULL;
  listing->count = 0;
  return errno;
}

static void listing_free(listing *listing) {
  for (int i = 0; i < listing->count; i++)
    free(listing->entries[i]);
  free(listing->entries);
}

static bool is_data_set(const listing *listing) {
  unsigned kinds = 0;
  for (int i = 0; i < listing->count; i++)
    kinds |= entry_kind_of(listing->entries[i]->d_name);
  return (kinds & ENTRY_LOCK) || ((kinds & ENTRY_MANIFEST) && (kinds & ENTRY_SHARD));
}

static stoker_status visit_entry(scan *scan, const struct dirent *entry, int64_t label);

static stoker_status visit_entries(scan *scan, const listing *listing, int64_t label) {
  size_t length = strlen(scan->path);
  stoker_status status = STOKER_OK;
  for (int i = 0; i < listing->count && status == STOKER_OK; i++) {
    snprintf(scan->path + length, sizeof scan->path - length, "%s%s",
             length == scan->key_at ? "" : "/", listing->entries[i]->d_name);
    status = visit_entry(scan, listing->entries[i], label);
  }
  scan->path[length] = '\0';
  return status;
}

static stoker_status enter_folder(scan *scan, const struct stat *folder, const listing *listing,
                                  int64_t label) {
  source *source = scan->source;
  size_t files_before = source_file_count(source), classes_before = source_class_count(source);
  if (label == NO_CLASS) {
    TRY(source_add_class(source, current_key(scan), scan->error));
    label = (int64_t)classes_before;
  }
  TRY(lineage_push(&scan->ancestors, folder, scan->error));
  TRY(visit_entries(scan, listing, label));
  lineage_pop(&scan->ancestors);
  /* A folder that is there only to hold the output must not shift the classes of the next run. */
  if (source_file_count(source) == files_before && lineage_has(&scan->around_output, folder))
    source_drop_classes(source, classes_before);
  return STOKER_OK;
}

static stoker_status visit_folder(scan *scan, const char *name, const struct stat *folder,
                                  int64_t label) {
  if (folder->st_dev == scan->output.st_dev && folder->st_ino == scan->output.st_ino)
    return STOKER_OK;
  if (name_is_litter(name))
    return pass_over(scan, label == NO_CLASS ? "a hidden or system folder is not a class here, "
                                               "though torchvision would number it"
                                             : "it is a hidden or system folder");
  if (lineage_has(&scan->ancestors, folder))
    return pass_over(scan, "it links back to a folder that holds it");

  /* A class that can't be listed still keeps its number. */
  listing listing;
  int failure = list_folder(scan->path, &listing);
  stoker_status status = failure ? unreadable(scan, failure) : STOKER_OK;
  if (status == STOKER_OK)
    status = is_data_set(&listing) ? pass_over(scan, "it is a Stoker data set")
                                   : enter_folder(scan, folder, &listing, label);
  listing_free(&listing);
  return status;
}

static stoker_status visit_entry(scan *scan, const struct dirent *entry, int64_t label) {
  TRY(report_progress_if_due(scan->reporter, scan->error));
  const char *name = entry->d_name;
  struct stat found = {.st_mode = S_IFREG};
  int failure = strlen(scan->path) >= PATH_MAX ? ENAMETOOLONG : 0;
  /* Most entries are plain files, and on a cold disk a stat of each would double the seeks. */
  if (!failure && entry->d_type != DT_REG && stat(scan->path, &found))
    failure = errno;
  if (!failure && S_ISDIR(found.st_mode))
    return visit_folder(scan, name, &found, label);
  if (name_is_litter(name))
    return STOKER_OK;
  /* What can't be examined may be a folder of images, unless its name has another extension. */
  if (failure && (name_claims_image(name) || !strchr(name, '.') || is_shortage(failure)))
    return unreadable(scan, failure);
  if (!failure && S_ISREG(found.st_mode))
    return visit_file(scan, name, label);
  return name_claims_image(name) ? unusable(scan, "it is a pipe, a socket or a device")
                                 : count_other_file(scan);
}

/* ---- The whole source ---- */

/* They come first in a sorted source. */
static stoker_status drop_loose_images(scan *scan) {
  source_file *files = source_files(scan->source);
  size_t loose = 0;
  for (; files[loose].label == NO_CLASS; loose++)
    TRY(report_unusable(scan->reporter, files[loose].key,
                        "it lies beside the class folders, so it has no class", scan->error));
  for (size_t i = 0; i < loose; i++)
    free(files[i].key);
  scan->source->files.size -= loose * sizeof *files;
  memmove(files, files + loose, scan->source->files.size);
  return STOKER_OK;
}

static void warn_of_empty_classes(const scan *scan) {
  const source *source = scan->source;
  const source_file *file = source_files(source), *end = file + source_file_count(source);
  for (size_t label = 0; label < source_class_count(source); label++) {
    if (file == end || file->label != (int64_t)label)
      report_warning(scan->reporter, "the class \"%s\" has no images. It keeps its number, %zu.",
                     source_classes(source)[label], label);
    while (file < end && file->label == (int64_t)label)
      file++;
  }
}

static stoker_status settle_classes(scan *scan) {
  source_sort(scan->source);
  size_t count = source_file_count(scan->source);
  if (count == 0 || source_files(scan->source)[count - 1].label == NO_CLASS) {
    source_drop_classes(scan->source, 0);
    return STOKER_OK;
  }
  TRY(drop_loose_images(scan));
  warn_of_empty_classes(scan);
  return STOKER_OK;
}

static void warn_of_other_files(const scan *scan) {
  if (scan->other_files == 1)
    report_warning(scan->reporter, "passed over 1 file that is not an image: %s",
                   scan->first_other_file);
  else if (scan->other_files)
    report_warning(scan->reporter, "passed over %zu files that are not images, such as %s",
                   scan->other_files, scan->first_other_file);
}

static stoker_status scan_root(scan *scan, const char *out, listing *listing) {
  const char *root = scan->reporter->source;
  size_t length = strlen(root);
  int failure = length < PATH_MAX ? list_folder(root, listing) : ENAMETOOLONG;
  if (failure) {
    error_write(scan->error, ": %s. Give a folder of images, or of class folders.",
                strerror(failure));
    error_prepend(scan->error, "can't read the source %s", root);
    return failure == ENOMEM ? STOKER_ERROR_MEMORY : STOKER_ERROR_IO;
  }
  scan->key_at =
      snprintf(scan->path, sizeof scan->path, "%s%s", root, root[length - 1] == '/' ? "" : "/");
  TRY(lineage_trace(&scan->ancestors, root, scan->error));
  TRY(lineage_trace(&scan->around_output, out, scan->error));
  if (stat(out, &scan->output))
    memset(&scan->output, 0, sizeof scan->output);
  TRY(visit_entries(scan, listing, NO_CLASS));
  warn_of_other_files(scan);
  return settle_classes(scan);
}

stoker_status source_scan_folder(source *source, const char *out, reporter *reporter,
                                 stoker_error *error) {
  scan scan = {.source = source, .reporter = reporter, .error = error};
  listing listing = {0};
  stoker_status status = scan_root(&scan, out, &listing);
  listing_free(&listing);
  lineage_free(&scan.ancestors);
  lineage_free(&scan.around_output);
  return status;
}
