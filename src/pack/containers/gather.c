#include "pack/containers/gather.h"

#include <glob.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "io/io.h"
#include "pack/containers/member.h"
#include "pack/file_names.h"
#include "pack/lineage.h"

typedef struct {
  shelf *files;
  const char *folder;
  size_t name_at;
  bool wants_companions;
  lineage *outer_folders;
  stoker_status status;
  stoker_error *error;
} walk;

static stoker_status walk_folder(walk walk);

/* The output may lie inside the source. */
static bool is_of_data_set(const char *name) {
  return strcmp(name, "manifest.json") == 0 || text_ends_with(name, ".shard");
}

static stoker_status add_entry(walk walk, const char *path) {
  struct stat status;
  if (stat(path, &status))
    return walk.wants_companions ? STOKER_OK : io_status(errno, "read", path, walk.error);
  if (S_ISREG(status.st_mode))
    return shelf_add_file(walk.files, path, walk.name_at, status.st_size, walk.error);
  if (!S_ISDIR(status.st_mode) || walk.wants_companions || lineage_has(walk.outer_folders, &status))
    return STOKER_OK;
  TRY(lineage_push(walk.outer_folders, &status, walk.error));
  walk.folder = path;
  stoker_status result = walk_folder(walk);
  lineage_pop(walk.outer_folders);
  return result;
}

static int visit_entry(void *context, const char *name) {
  walk *walk = context;
  if (name_is_litter(name) || name_claims_image(name) || is_of_data_set(name) ||
      (walk->wants_companions && !strstr(name, "label") && !strstr(name, "meta")))
    return 0;
  char *path = path_join(walk->folder, name);
  walk->status = path ? add_entry(*walk, path) : FAIL_MEMORY(walk->error);
  free(path);
  return walk->status != STOKER_OK;
}

static stoker_status walk_folder(walk walk) {
  int failure = io_posix.list(&io_posix, *walk.folder ? walk.folder : ".", visit_entry, &walk);
  return walk.status != STOKER_OK ? walk.status
                                  : io_status(failure, "list", walk.folder, walk.error);
}

/* The length of the path's folder with its slash, or of what comes before a pattern's first. */
static size_t folder_size(const char *path, bool is_pattern) {
  const char *slash = memrchr(path, '/', is_pattern ? strcspn(path, "*?[") : strlen(path));
  return slash ? slash + 1 - path : 0;
}

static stoker_status add_matches(walk walk, const char *pattern) {
  glob_t matches;
  int result = glob(pattern, GLOB_NOSORT, NULL, &matches);
  stoker_status status = result == GLOB_NOSPACE ? FAIL_MEMORY(walk.error) : STOKER_OK;
  walk.name_at = folder_size(pattern, true);
  for (size_t i = 0; !result && i < matches.gl_pathc && status == STOKER_OK; i++) {
    walk.name_at = MIN(walk.name_at, folder_size(matches.gl_pathv[i], false));
    status = add_entry(walk, matches.gl_pathv[i]);
  }
  globfree(&matches);
  return status;
}

stoker_status gather_files(shelf *files, stoker_error *error) {
  const char *path = files->request->path;
  lineage outer_folders = {0};
  walk walk = {.files = files, .outer_folders = &outer_folders, .error = error};
  struct stat status;
  bool is_there = stat(path, &status) == 0;
  size_t size = strlen(path);
  walk.name_at = is_there && S_ISDIR(status.st_mode) ? size + (path[size - 1] != '/')
                                                     : folder_size(path, false);
  stoker_status result = is_there ? add_entry(walk, path) : add_matches(walk, path);
  lineage_free(&outer_folders);
  return result;
}

stoker_status gather_companions(shelf *files, stoker_error *error) {
  const char *path = files->request->path;
  struct stat status;
  bool is_there = stat(path, &status) == 0;
  if (is_there && S_ISDIR(status.st_mode))
    return STOKER_OK;
  size_t size = folder_size(path, !is_there);
  char *folder = strndup(path, size);
  stoker_status result = folder ? walk_folder((walk){.files = files,
                                                     .folder = folder,
                                                     .name_at = size,
                                                     .wants_companions = true,
                                                     .error = error})
                                : FAIL_MEMORY(error);
  free(folder);
  return result;
}
