#include "pack/folder_listing.h"

#include <dirent.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "format/directory.h"
#include "pack/file_names.h"
#include "pack/lineage.h"

/* A file's `place` is 0, this, or the errno value of examining it. */
enum { NOT_REGULAR = 1 << 16 };

typedef struct {
  listing listing;
  char root[];
} folder_listing;

/* ---- Reading files ---- */

static stoker_status read_open_file(io_file file, uint64_t size, content *to, stoker_error *error) {
  TRY(content_resize(to, size, error));
  int failure = io_posix.read(&io_posix, file, 0, to->bytes.data, size, &to->bytes.size);
  return failure ? content_failure(failure, error) : STOKER_OK;
}

static stoker_status read_file(const listing *listing, const listed_file *listed, uint64_t limit,
                               content *to, stoker_error *error) {
  if (listed->place == NOT_REGULAR)
    return FAIL(error, STOKER_ERROR_SOURCE, "it is a pipe, a socket or a device");
  if (listed->place)
    return FAIL(error, STOKER_ERROR_SOURCE, "%s",
                listed->place == ENOENT ? "it is a link to nothing" : strerror((int)listed->place));
  char *path = path_join(((const folder_listing *)listing)->root, listed->path);
  if (!path)
    return FAIL_MEMORY(error);
  io_file file;
  uint64_t size;
  int failure = io_posix.open(&io_posix, path, &file, &size);
  free(path);
  if (failure)
    return content_failure(failure, error);
  stoker_status status = read_open_file(file, MIN(size, limit), to, error);
  io_posix.close(&io_posix, file);
  return status;
}

static void close_listing(listing *listing) {
  free(listing);
}

/* ---- Finding them ---- */

typedef struct {
  listing *listing;
  reporter reporter;
  stoker_error *error;
  char path[PATH_MAX + NAME_MAX + 2]; /* of the entry in hand */
  size_t key_at;                      /* where its path in the listing starts in that */
  lineage ancestors;                  /* of that entry */
  lineage around_output;
  struct stat output; /* all zeros if it doesn't exist */
} scan;

typedef struct {
  struct dirent **items;
  int count;
} entries;

static const char *current_key(const scan *scan) {
  return scan->path + scan->key_at;
}

static stoker_status add_file(scan *scan, int problem, bool is_broken) {
  if (is_shortage(problem))
    return io_status(problem, "read", scan->path, scan->error);
  TRY(listing_add_file(scan->listing, current_key(scan), problem, scan->error));
  listing_files(scan->listing)[listing_file_count(scan->listing) - 1].is_broken = is_broken;
  return STOKER_OK;
}

static stoker_status pass_over(scan *scan, const char *cause) {
  report_passed_over(&scan->reporter, current_key(scan), cause);
  return STOKER_OK;
}

static int is_child(const struct dirent *entry) {
  return strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
}

/* Bytes sort as code points do in UTF-8, where alphasort would follow the locale. */
static int compare_names(const struct dirent **a, const struct dirent **b) {
  return strcmp((*a)->d_name, (*b)->d_name);
}

/* Gives 0 or an errno value. */
static int list_folder(const char *path, entries *list) {
  list->count = scandir(path, &list->items, is_child, compare_names);
  if (list->count >= 0)
    return 0;
  list->items = NULL;
  list->count = 0;
  return errno;
}

static void entries_free(entries *list) {
  for (int i = 0; i < list->count; i++)
    free(list->items[i]);
  free(list->items);
}

static bool is_data_set(const entries *list) {
  unsigned kinds = 0;
  for (int i = 0; i < list->count; i++)
    kinds |= entry_kind_of(list->items[i]->d_name);
  return (kinds & ENTRY_LOCK) || ((kinds & ENTRY_MANIFEST) && (kinds & ENTRY_SHARD));
}

static stoker_status visit_entry(scan *scan, const struct dirent *entry);

static stoker_status visit_entries(scan *scan, const entries *list) {
  size_t length = strlen(scan->path);
  stoker_status status = STOKER_OK;
  for (int i = 0; i < list->count && status == STOKER_OK; i++) {
    snprintf(scan->path + length, sizeof scan->path - length, "%s%s",
             length == scan->key_at ? "" : "/", list->items[i]->d_name);
    status = visit_entry(scan, list->items[i]);
  }
  scan->path[length] = '\0';
  return status;
}

static stoker_status enter_folder(scan *scan, const struct stat *folder, const entries *list) {
  size_t files_before = listing_file_count(scan->listing);
  TRY(lineage_push(&scan->ancestors, folder, scan->error));
  TRY(visit_entries(scan, list));
  lineage_pop(&scan->ancestors);
  /* A folder that is there only to hold the output must not shift the classes of the next run. */
  if (listing_file_count(scan->listing) > files_before || lineage_has(&scan->around_output, folder))
    return STOKER_OK;
  return listing_add_folder(scan->listing, current_key(scan), scan->error);
}

static stoker_status visit_folder(scan *scan, const char *name, const struct stat *folder) {
  if (folder->st_dev == scan->output.st_dev && folder->st_ino == scan->output.st_ino)
    return STOKER_OK;
  if (name_is_litter(name))
    return listing_add_folder(scan->listing, current_key(scan), scan->error);
  if (lineage_has(&scan->ancestors, folder))
    return pass_over(scan, "it links back to a folder that holds it");

  entries list;
  int failure = list_folder(scan->path, &list);
  if (failure) {
    /* A class that can't be listed still keeps its number. */
    TRY(listing_add_folder(scan->listing, current_key(scan), scan->error));
    return add_file(scan, failure, true);
  }
  stoker_status status = is_data_set(&list) ? pass_over(scan, "it is a Stoker data set")
                                            : enter_folder(scan, folder, &list);
  entries_free(&list);
  return status;
}

static stoker_status visit_entry(scan *scan, const struct dirent *entry) {
  TRY(report_progress_if_due(&scan->reporter, scan->error));
  const char *name = entry->d_name;
  struct stat found = {.st_mode = S_IFREG};
  int failure = strlen(scan->path) >= PATH_MAX ? ENAMETOOLONG : 0;
  /* Most entries are plain files, and on a cold disk a stat of each would double the seeks. */
  if (!failure && entry->d_type != DT_REG && stat(scan->path, &found))
    failure = errno;
  if (!failure && S_ISDIR(found.st_mode))
    return visit_folder(scan, name, &found);
  if (name_is_litter(name))
    return STOKER_OK;
  /* What can't be examined may be a folder of images, unless its name has another extension. */
  if (failure)
    return add_file(scan, failure, name_claims_image(name) || !strchr(name, '.'));
  return add_file(scan, S_ISREG(found.st_mode) ? 0 : NOT_REGULAR, false);
}

static stoker_status scan_root(scan *scan, const source_request *request, entries *list) {
  const char *root = scan->reporter.source = request->path;
  size_t length = strlen(root);
  int failure = length < PATH_MAX ? list_folder(root, list) : ENAMETOOLONG;
  TRY(io_status(failure, "read the folder", root, scan->error));
  scan->key_at =
      snprintf(scan->path, sizeof scan->path, "%s%s", root, root[length - 1] == '/' ? "" : "/");
  TRY(lineage_trace(&scan->ancestors, root, scan->error));
  TRY(lineage_trace(&scan->around_output, request->out, scan->error));
  if (stat(request->out, &scan->output))
    memset(&scan->output, 0, sizeof scan->output);
  return visit_entries(scan, list);
}

stoker_status folder_list(const source_request *request, listing **listed, stoker_error *error) {
  size_t root_size = strlen(request->path) + 1;
  folder_listing *made = calloc(1, sizeof *made + root_size);
  if (!made)
    return FAIL_MEMORY(error);
  memcpy(made->root, request->path, root_size);
  made->listing = (listing){.read = read_file, .close = close_listing};
  *listed = &made->listing;

  scan scan = {.listing = *listed, .reporter = *request->reporter, .error = error};
  entries list = {0};
  stoker_status status = scan_root(&scan, request, &list);
  entries_free(&list);
  lineage_free(&scan.ancestors);
  lineage_free(&scan.around_output);
  return status;
}
