#include "pack/source_paths.h"

#include <dirent.h>
#include <fnmatch.h>
#include <glob.h>
#include <stdlib.h>

#include "io/io.h"

int path_examine(const remote_files *remote, const char *path, struct stat *found) {
  if (!path_is_url(path))
    return stat(path, found) ? errno : 0;
  const remote_file *file = remote_files_find(remote, path);
  size_t first;
  if ((!file || !file->size) && remote_files_find_folder(remote, path, &first))
    *found = (struct stat){.st_mode = S_IFDIR, .st_dev = ~(dev_t)strlen(path), .st_ino = first};
  else if (file)
    *found = (struct stat){.st_mode = S_IFREG, .st_size = (off_t)file->size};
  else
    return ENOENT;
  return 0;
}

bool path_is_folder(const remote_files *remote, const char *path) {
  struct stat found;
  return !path_examine(remote, path, &found) && S_ISDIR(found.st_mode);
}

int path_read(const remote_files *remote, const char *path, size_t limit, byte_buffer *to) {
  if (!path_is_url(path))
    return io_read_file(&io_posix, path, limit, to);
  if (path_is_folder(remote, path))
    return EISDIR;
  remote_file *file = remote_files_find(remote, path);
  if (file)
    return file->size > limit ? EFBIG : remote_file_read(file, 0, file->size, to);
  io_explain("there is nothing there. Check the URL.");
  return ENOENT;
}

/* ---- Lists ---- */

static int add_entry(path_list *list, const char *name, size_t length, bool is_regular) {
  path_entry entry = {strndup(name, length), is_regular};
  if (entry.name && buffer_append(&list->entries, &entry, sizeof entry, NULL) == STOKER_OK)
    return 0;
  free(entry.name);
  return ENOMEM;
}

/* Bytes sort as code points do in UTF-8. */
static int compare_entries(const void *left, const void *right) {
  return strcmp(((const path_entry *)left)->name, ((const path_entry *)right)->name);
}

/* A remote folder may also be there as an empty file that marks it. */
static void sort_entries(path_list *list) {
  path_entry *entries = path_entries(list);
  size_t kept = 0;
  if (path_count(list))
    qsort(entries, path_count(list), sizeof *entries, compare_entries);
  for (size_t i = 0; i < path_count(list); i++) {
    if (kept && compare_entries(&entries[kept - 1], &entries[i]) == 0) {
      entries[kept - 1].is_regular &= entries[i].is_regular;
      free(entries[i].name);
    } else {
      entries[kept++] = entries[i];
    }
  }
  list->entries.size = kept * sizeof *entries;
}

static int list_local(const char *path, path_list *list) {
  DIR *folder = opendir(path);
  if (!folder)
    return errno;
  int failure = 0;
  for (const struct dirent *entry; !failure && (errno = 0, entry = readdir(folder));)
    if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
      failure = add_entry(list, entry->d_name, strlen(entry->d_name), entry->d_type == DT_REG);
  failure = failure ? failure : errno;
  closedir(folder);
  return failure;
}

/* Whether the file before this one lies in the folder that `length` bytes of its name give. */
static bool shares_folder(const remote_files *remote, size_t at, size_t length) {
  remote_file **files = remote_files_list(remote);
  return at && files[at]->name[length] &&
         strncmp(files[at - 1]->name, files[at]->name, length + 1) == 0;
}

static int list_remote(const remote_files *remote, const char *path, path_list *list) {
  size_t at, skipped = strlen(path);
  int failure = remote_files_find_folder(remote, path, &at) ? 0 : ENOENT;
  for (; !failure && at < remote_files_count(remote); at++) {
    const char *name = remote_files_list(remote)[at]->name;
    if (strncmp(name, path, skipped) != 0 || name[skipped] != '/')
      break;
    const char *child = name + skipped + 1, *end = strchrnul(child, '/');
    if (*child && !shares_folder(remote, at, end - name))
      failure = add_entry(list, child, end - child, !*end);
  }
  return failure;
}

int path_list_folder(const remote_files *remote, const char *path, path_list *list) {
  int failure = path_is_url(path) ? list_remote(remote, path, list) : list_local(path, list);
  sort_entries(list);
  return failure;
}

static int match_local(const char *pattern, path_list *list) {
  glob_t matches;
  int result = glob(pattern, GLOB_NOSORT, NULL, &matches);
  int failure = result == GLOB_NOSPACE ? ENOMEM : 0;
  for (size_t i = 0; !result && !failure && i < matches.gl_pathc; i++)
    failure = add_entry(list, matches.gl_pathv[i], strlen(matches.gl_pathv[i]), false);
  globfree(&matches);
  return failure;
}

/* The length of as many of the name's parts as the pattern has. */
static size_t matched_length(const char *name, const char *pattern) {
  const char *end = strchrnul(name, '/');
  for (; *end && (pattern = strchr(pattern, '/')); pattern++)
    end = strchrnul(end + 1, '/');
  return end - name;
}

static int match_remote(const remote_files *remote, const char *pattern, path_list *list) {
  for (size_t at = 0; remote && at < remote_files_count(remote); at++) {
    const char *name = remote_files_list(remote)[at]->name;
    size_t length = matched_length(name, pattern);
    if (name[length - 1] == '/' || shares_folder(remote, at, length))
      continue;
    if (add_entry(list, name, length, false))
      return ENOMEM;
    char *added = path_entries(list)[path_count(list) - 1].name;
    if (fnmatch(pattern, added, FNM_PATHNAME | FNM_PERIOD) != 0) {
      free(added);
      list->entries.size -= sizeof(path_entry);
    }
  }
  sort_entries(list);
  return 0;
}

int path_list_matches(const remote_files *remote, const char *pattern, path_list *list) {
  return path_is_url(pattern) ? match_remote(remote, pattern, list) : match_local(pattern, list);
}

void path_list_free(path_list *list) {
  for (size_t i = 0; i < path_count(list); i++)
    free(path_entries(list)[i].name);
  buffer_free(&list->entries);
}
