#include "pack/folder_listing.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/hash.h"
#include "format/directory.h"
#include "pack/containers/visits.h"
#include "pack/file_names.h"
#include "pack/lineage.h"
#include "pack/source_paths.h"

/* A file's `place` has the mark of its folder in its upper half, and in the lower its problem: 0,
 * this, or the errno value of examining it. */
enum { NOT_REGULAR = 1 << 16, MARK_SHIFT = 32 };

#define FOLDER_GONE                                                                                \
  "folder has gone, as when a disk is unmounted. Pack the same again once it is back."

typedef struct {
  listing listing;
  const remote_files *remote;
  char root[];
} folder_listing;

/* Tells a folder from one that takes its place, such as the empty one under a mount. */
static uint32_t mark_of(const struct stat *folder) {
  return (uint32_t)hash_bytes(&folder->st_ino, sizeof folder->st_ino, folder->st_dev);
}

/* For the local file or folder at `path`, which was listed in a folder with this mark. */
static bool has_lost_folder(char *path, uint32_t mark) {
  char *name = strrchr(path, '/') + 1, first = *name;
  struct stat folder;
  *name = '\0';
  bool is_lost = stat(path, &folder) || mark_of(&folder) != mark;
  *name = first;
  return is_lost;
}

/* ---- Reading files ---- */

static stoker_status read_open_file(io_file file, uint64_t size, content *to, stoker_error *error) {
  TRY(content_resize(to, size, error));
  int failure = io_posix.read(&io_posix, file, 0, to->bytes.data, size, &to->bytes.size);
  return failure ? content_failure(failure, error) : STOKER_OK;
}

/* A file that was deleted is skipped. But one that went with its folder, or with the target of its
 * link, may come back. */
static stoker_status explain_failure(char *path, const listed_file *listed, int failure,
                                     stoker_error *error) {
  if (!is_fault_of_file(failure))
    return content_failure(failure, error);
  struct stat link;
  bool has_lost_target = (failure == ENOENT || failure == ENOTDIR) && lstat(path, &link) == 0;
  if (has_lost_target || has_lost_folder(path, listed->place >> MARK_SHIFT))
    return FAIL(error, STOKER_ERROR_IO, "its %s" FOLDER_GONE,
                has_lost_target ? "target or the target's " : "");
  return content_failure(failure, error);
}

static stoker_status read_local(char *path, const listed_file *listed, uint64_t limit, content *to,
                                stoker_error *error) {
  io_file file;
  uint64_t size;
  int failure = io_posix.open(&io_posix, path, &file, &size);
  if (failure)
    return explain_failure(path, listed, failure, error);
  stoker_status status = read_open_file(file, MIN(size, limit), to, error);
  io_posix.close(&io_posix, file);
  return status;
}

static stoker_status read_remote(remote_file *file, uint64_t limit, content *to,
                                 stoker_error *error) {
  TRY(content_resize(to, MIN(file->size, limit), error));
  int failure = remote_file_read(file, 0, to->bytes.size, &to->bytes);
  return failure ? content_failure(failure, error) : STOKER_OK;
}

static stoker_status read_file(const listing *listing, const listed_file *listed, uint64_t limit,
                               content *to, stoker_error *error) {
  const folder_listing *own = (const folder_listing *)listing;
  int problem = (int)(uint32_t)listed->place;
  if (problem == NOT_REGULAR)
    return FAIL(error, STOKER_ERROR_SOURCE, "it is a pipe, a socket or a device");
  if (problem)
    return FAIL(error, STOKER_ERROR_SOURCE, "%s",
                problem == ENOENT ? "it is a link to nothing" : strerror(problem));
  char *path = path_join(own->root, listed->path);
  if (!path)
    return FAIL_MEMORY(error);
  stoker_status status = listing->is_remote
                             ? read_remote(remote_files_find(own->remote, path), limit, to, error)
                             : read_local(path, listed, limit, to, error);
  free(path);
  return status;
}

static void close_listing(listing *listing) {
  free(listing);
}

/* ---- Finding them ---- */

typedef struct {
  listing *listing;
  const remote_files *remote;
  reporter reporter;
  stoker_error *error;
  char path[PATH_MAX + NAME_MAX + 2]; /* of the entry in hand */
  size_t key_at;                      /* where its path in the listing starts in that */
  lineage ancestors;                  /* of that entry */
  uint32_t mark;                      /* of its folder */
  lineage around_output;
  folder_visits visits;
  struct stat output; /* all zeros if it doesn't exist */
} scan;

static const char *current_key(const scan *scan) {
  return scan->path + scan->key_at;
}

static stoker_status add_file(scan *scan, int problem, bool is_broken) {
  if (problem && problem != NOT_REGULAR && !is_fault_of_file(problem))
    return io_status(problem, "read", scan->path, scan->error);
  if (problem == ENOENT && has_lost_folder(scan->path, scan->mark))
    return FAIL(scan->error, STOKER_ERROR_IO, "%s: its " FOLDER_GONE, scan->path);
  uint64_t place = (uint64_t)scan->mark << MARK_SHIFT | (uint32_t)problem;
  TRY(listing_add_file(scan->listing, current_key(scan), place, scan->error));
  listing_files(scan->listing)[listing_file_count(scan->listing) - 1].is_broken = is_broken;
  return STOKER_OK;
}

static stoker_status pass_over(scan *scan, const char *cause) {
  report_passed_over(&scan->reporter, current_key(scan), cause);
  return STOKER_OK;
}

static bool is_data_set(const path_list *list) {
  unsigned kinds = 0;
  for (size_t i = 0; i < path_count(list); i++)
    kinds |= entry_kind_of(path_entries(list)[i].name);
  return (kinds & ENTRY_LOCK) || ((kinds & ENTRY_MANIFEST) && (kinds & ENTRY_SHARD));
}

static stoker_status visit_entry(scan *scan, const path_entry *entry);

static stoker_status visit_entries(scan *scan, const struct stat *folder, const path_list *list) {
  size_t length = strlen(scan->path);
  uint32_t mark = mark_of(folder);
  for (size_t i = 0; i < path_count(list); i++) {
    snprintf(scan->path + length, sizeof scan->path - length, "%s%s",
             scan->path[length - 1] == '/' ? "" : "/", path_entries(list)[i].name);
    scan->mark = mark;
    TRY(visit_entry(scan, &path_entries(list)[i]));
  }
  scan->path[length] = '\0';
  return STOKER_OK;
}

static stoker_status enter_folder(scan *scan, const struct stat *folder, const path_list *list) {
  size_t files_before = listing_file_count(scan->listing);
  TRY(visits_add(&scan->visits, folder, scan->reporter.source, scan->error));
  TRY(lineage_push(&scan->ancestors, folder, scan->error));
  TRY(visit_entries(scan, folder, list));
  lineage_pop(&scan->ancestors);
  /* A folder that is there only to hold the output must not shift the classes of the next run. */
  if (listing_file_count(scan->listing) > files_before || lineage_has(&scan->around_output, folder))
    return STOKER_OK;
  return listing_add_folder(scan->listing, current_key(scan), scan->error);
}

/* A class that can't be listed still keeps its number. */
static stoker_status add_unlisted_folder(scan *scan, int failure) {
  TRY(listing_add_folder(scan->listing, current_key(scan), scan->error));
  return add_file(scan, failure, true);
}

static stoker_status visit_folder(scan *scan, const char *name, const struct stat *folder) {
  if (folder->st_dev == scan->output.st_dev && folder->st_ino == scan->output.st_ino)
    return STOKER_OK;
  if (name_is_litter(name))
    return listing_add_folder(scan->listing, current_key(scan), scan->error);
  if (lineage_has(&scan->ancestors, folder))
    return pass_over(scan, "it links back to a folder that holds it");

  path_list list = {0};
  int failure = path_list_folder(scan->remote, scan->path, &list);
  stoker_status status = failure              ? add_unlisted_folder(scan, failure)
                         : is_data_set(&list) ? pass_over(scan, "it is a Stoker data set")
                                              : enter_folder(scan, folder, &list);
  path_list_free(&list);
  return status;
}

static stoker_status visit_entry(scan *scan, const path_entry *entry) {
  TRY(report_progress_if_due(&scan->reporter, scan->error));
  const char *name = entry->name;
  struct stat found = {.st_mode = S_IFREG};
  int failure = strlen(scan->path) >= PATH_MAX ? ENAMETOOLONG : 0;
  /* Most entries are plain files, and on a cold disk a stat of each would double the seeks. */
  if (!failure && !entry->is_regular)
    failure = path_examine(scan->remote, scan->path, &found);
  if (!failure && S_ISDIR(found.st_mode))
    return visit_folder(scan, name, &found);
  if (name_is_litter(name))
    return STOKER_OK;
  /* What can't be examined may be a folder of images, unless its name has another extension. */
  if (failure)
    return add_file(scan, failure, name_claims_image(name) || !strchr(name, '.'));
  return add_file(scan, S_ISREG(found.st_mode) ? 0 : NOT_REGULAR, false);
}

static stoker_status find_output(scan *scan, const char *out) {
  char *name = path_is_url(out) ? remote_name(out) : strdup(out);
  if (!name)
    return FAIL_MEMORY(scan->error);
  if (path_examine(scan->remote, name, &scan->output))
    memset(&scan->output, 0, sizeof scan->output);
  stoker_status status =
      path_is_url(out) ? STOKER_OK : lineage_trace(&scan->around_output, out, scan->error);
  for (struct stat folder; path_is_url(name) && status == STOKER_OK; *strrchr(name, '/') = '\0')
    if (!path_examine(scan->remote, name, &folder))
      status = lineage_push(&scan->around_output, &folder, scan->error);
  free(name);
  return status;
}

static stoker_status scan_root(scan *scan, const source_request *request, path_list *list) {
  const char *root = scan->reporter.source = request->path;
  size_t length = strlen(root);
  struct stat folder;
  int failure = length < PATH_MAX ? path_examine(scan->remote, root, &folder) : ENAMETOOLONG;
  if (!failure)
    failure = path_list_folder(scan->remote, root, list);
  TRY(io_status(failure, "read the folder", root, scan->error));
  memcpy(scan->path, root, length + 1);
  scan->key_at = length + (root[length - 1] != '/');
  if (!scan->listing->is_remote)
    TRY(lineage_trace(&scan->ancestors, root, scan->error));
  TRY(find_output(scan, request->out));
  return visit_entries(scan, &folder, list);
}

stoker_status folder_list(const source_request *request, listing **listed, stoker_error *error) {
  size_t root_size = strlen(request->path) + 1;
  folder_listing *made = calloc(1, sizeof *made + root_size);
  if (!made)
    return FAIL_MEMORY(error);
  memcpy(made->root, request->path, root_size);
  made->remote = request->remote;
  made->listing =
      (listing){.is_remote = path_is_url(request->path), .read = read_file, .close = close_listing};
  *listed = &made->listing;

  scan scan = {.listing = *listed,
               .remote = request->remote,
               .reporter = *request->reporter,
               .error = error};
  path_list list = {0};
  stoker_status status = scan_root(&scan, request, &list);
  path_list_free(&list);
  lineage_free(&scan.ancestors);
  lineage_free(&scan.around_output);
  visits_free(&scan.visits);
  return status;
}
