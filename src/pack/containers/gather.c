#include "pack/containers/gather.h"

#include <stdlib.h>

#include "io/io.h"
#include "pack/containers/formats.h"
#include "pack/containers/member.h"
#include "pack/containers/visits.h"
#include "pack/file_names.h"
#include "pack/lineage.h"
#include "pack/remote_search.h"
#include "pack/source_paths.h"

typedef struct {
  shelf *files;
  const char *folder;
  size_t name_at;
  bool wants_companions;
  lineage *outer_folders;
  folder_visits *visits;
  stoker_error *error;
} walk;

static stoker_status walk_folder(walk walk);

/* The output may lie inside the source. */
static bool is_of_data_set(const char *name) {
  return strcmp(name, "manifest.json") == 0 || text_ends_with(name, ".shard");
}

static stoker_status add_entry(walk walk, const char *path) {
  struct stat status;
  int failure = path_examine(walk.files->request->remote, path, &status);
  if (failure)
    return walk.wants_companions ? STOKER_OK : io_status(failure, "read", path, walk.error);
  if (S_ISREG(status.st_mode))
    return shelf_add_file(walk.files, path, walk.name_at, status.st_size, walk.error);
  if (!S_ISDIR(status.st_mode) || walk.wants_companions || lineage_has(walk.outer_folders, &status))
    return STOKER_OK;
  TRY(visits_add(walk.visits, &status, walk.files->request->path, walk.error));
  TRY(lineage_push(walk.outer_folders, &status, walk.error));
  walk.folder = path;
  stoker_status result = walk_folder(walk);
  lineage_pop(walk.outer_folders);
  return result;
}

static stoker_status visit_entry(walk walk, const char *name) {
  if (name_is_litter(name) || name_claims_image(name) || is_of_data_set(name) ||
      (walk.wants_companions && !strstr(name, "label") && !strstr(name, "meta")))
    return STOKER_OK;
  char *path = path_join(walk.folder, name);
  stoker_status status = path ? add_entry(walk, path) : FAIL_MEMORY(walk.error);
  free(path);
  return status;
}

static stoker_status walk_folder(walk walk) {
  path_list list = {0};
  int failure =
      path_list_folder(walk.files->request->remote, *walk.folder ? walk.folder : ".", &list);
  stoker_status status = io_status(failure, "list", walk.folder, walk.error);
  for (size_t i = 0; i < path_count(&list) && status == STOKER_OK; i++)
    status = visit_entry(walk, path_entries(&list)[i].name);
  path_list_free(&list);
  return status;
}

/* The length of the path's folder with its slash, or of what comes before a pattern's first. */
static size_t folder_size(const char *path, bool is_pattern) {
  const char *slash = memrchr(path, '/', is_pattern ? strcspn(path, "*?[") : strlen(path));
  return slash ? slash + 1 - path : 0;
}

static stoker_status add_matches(walk walk, const char *pattern) {
  path_list matches = {0};
  stoker_status status = path_list_matches(walk.files->request->remote, pattern, &matches)
                             ? FAIL_MEMORY(walk.error)
                             : STOKER_OK;
  walk.name_at = folder_size(pattern, true);
  for (size_t i = 0; i < path_count(&matches) && status == STOKER_OK; i++) {
    const char *path = path_entries(&matches)[i].name;
    walk.name_at = MIN(walk.name_at, folder_size(path, false));
    status = add_entry(walk, path);
  }
  path_list_free(&matches);
  return status;
}

stoker_status gather_files(shelf *files, stoker_error *error) {
  const char *path = files->request->path;
  lineage outer_folders = {0};
  folder_visits visits = {0};
  walk walk = {.files = files, .outer_folders = &outer_folders, .visits = &visits, .error = error};
  struct stat status;
  bool is_there = !path_examine(files->request->remote, path, &status);
  size_t size = strlen(path);
  walk.name_at = is_there && S_ISDIR(status.st_mode) ? size + (path[size - 1] != '/')
                                                     : folder_size(path, false);
  stoker_status result = is_there ? add_entry(walk, path) : add_matches(walk, path);
  lineage_free(&outer_folders);
  visits_free(&visits);
  return result;
}

/* ---- Companions ---- */

/* HTTP can't list the folder, and on S3 that may be forbidden or endless, so these go by name. */
static stoker_status ask_for_companions(const volume *file, remote_files *remote,
                                        stoker_error *error) {
  for (size_t i = 0; cifar_names_file(file->kind, i); i++)
    TRY(remote_search_beside(remote, file->remote, cifar_names_file(file->kind, i), error));
  if (file->kind != KIND_IDX)
    return STOKER_OK;
  size_t known = remote_files_count(remote);
  char name[NAME_MAX + 1];
  for (int i = 0; remote_files_count(remote) == known && idx_labels_name(file, i, name); i++)
    TRY(remote_search_beside(remote, file->remote, name, error));
  return STOKER_OK;
}

stoker_status gather_companions(const shelf *files, shelf *companions, stoker_error *error) {
  const char *path = files->request->path;
  remote_files *remote = files->request->remote;
  struct stat status;
  bool is_there = !path_examine(remote, path, &status);
  if (is_there && S_ISDIR(status.st_mode))
    return STOKER_OK;
  const volume *volumes = shelf_volumes(files);
  for (size_t i = 0; i < shelf_count(files); i++) {
    bool is_whole_file = volumes[i].remote && strcmp(volumes[i].file, volumes[i].label) == 0;
    if (is_whole_file &&
        (!i || volumes[i].kind == KIND_IDX || volumes[i].kind != volumes[i - 1].kind))
      TRY(ask_for_companions(&volumes[i], remote, error));
  }
  size_t size = folder_size(path, !is_there);
  char *folder = strndup(path, path_is_url(path) ? size - 1 : size);
  stoker_status result = folder ? walk_folder((walk){.files = companions,
                                                     .folder = folder,
                                                     .name_at = size,
                                                     .wants_companions = true,
                                                     .error = error})
                                : FAIL_MEMORY(error);
  free(folder);
  return result;
}
