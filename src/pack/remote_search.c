#include "pack/remote_search.h"

#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "io/io.h"
#include "io/remote/listing.h"
#include "pack/file_names.h"
#include "pack/listing.h"
#include "pack/remote_place.h"

typedef struct {
  remote_files *files;
  remote_place *place;
  size_t first;  /* where its files start in the list */
  char *pattern; /* tidy. NULL while every listed key counts */
} search;

static bool has_found(const search *search) {
  return remote_files_count(search->files) > search->first;
}

static const remote_file *last_found(const search *search) {
  return remote_files_list(search->files)[remote_files_count(search->files) - 1];
}

/* ---- Folders and patterns ---- */

static int add_if_wanted(void *context, const char *key, uint64_t size) {
  const search *search = context;
  if (search->pattern) {
    char *tidy = path_tidy(key);
    if (!tidy)
      return ENOMEM;
    int result = fnmatch(search->pattern, tidy, FNM_PATHNAME | FNM_LEADING_DIR);
    free(tidy);
    if (result == FNM_NOMATCH)
      return 0;
  }
  return remote_files_append(search->files, search->place, key, size);
}

/* Lists the keys that start with `length` bytes of `key`, and then `end`. ENOENT if it adds none.
 */
static int add_listed(search *search, const char *key, size_t length, const char *end) {
  char *prefix = text_format("%.*s%s", (int)length, key, end);
  size_t before = remote_files_count(search->files);
  int failure = prefix ? list_objects(&search->place->site, prefix, add_if_wanted, search) : ENOMEM;
  free(prefix);
  return failure || remote_files_count(search->files) > before ? failure : ENOENT;
}

/* With a slash at its end, a pattern matches only folders. */
static int add_matches(search *search, const char *key) {
  char *tidy = path_tidy(key);
  search->pattern = tidy ? text_format("%s%s", tidy, key_ends_as_folder(key) ? "/*" : "") : NULL;
  free(tidy);
  return search->pattern ? add_listed(search, key, strcspn(key, "*?[\\"), "") : ENOMEM;
}

static int add_folder_or_pattern(search *search, char *key) {
  size_t length = span_without_slashes(span_of(key)).size;
  int failure = add_listed(search, key, length, length ? "/" : "");
  return failure == ENOENT && strpbrk(key, "*?[") ? add_matches(search, key) : failure;
}

/* A marker may have a few bytes. But where an image's key leads on to others, SeaweedFS lists the
 * image as their marker. */
static bool is_image_as_marker(const remote_file *file) {
  char name[NAME_MAX + 1];
  size_t length = strlen(file->name) - 1, kept = MIN(length, NAME_MAX);
  if (file->name[length] != '/')
    return false;
  snprintf(name, sizeof name, "%.*s", (int)kept, file->name + length - kept);
  return name_claims_image(name);
}

/* Keys can be what no folder on a disk could hold. Some tools mark a folder by an empty file. */
static int check_names(const remote_files *files) {
  remote_file **list = remote_files_list(files);
  for (size_t i = 0, inner; i < remote_files_count(files); i++) {
    const remote_file *file = list[i];
    bool is_repeated =
        i && strcmp(list[i - 1]->name, file->name) == 0 && (list[i - 1]->size || file->size);
    if (is_repeated || (file->size && (is_image_as_marker(file) ||
                                       remote_files_find_folder(files, file->name, &inner))))
      return io_explain("%s would be two files, or a file and a folder. Rename or remove one.",
                        file->name);
  }
  return 0;
}

/* ---- What a key stands for ---- */

/* As "data.zip" in "data.zip/train". Over HTTP, the path inside it is encoded as the rest is. */
static int add_outer_archive(search *search, char *key) {
  remote_place *place = search->place;
  int failure = ENOENT;
  for (char *slash; failure == ENOENT && (slash = strrchr(key, '/'));) {
    *slash = '\0';
    if (name_claims_container(key))
      failure = remote_files_probe(search->files, place, key);
    if (!failure && !last_found(search)->size) /* a folder, on some servers */
      failure = ENOENT;
  }
  if (!failure && !place->site.credentials)
    url_decode(place->name + strlen(last_found(search)->name));
  return failure;
}

/* Tries another meaning of a key. If nothing is there, the earlier outcome stands. */
static int try_also(int (*add)(search *search, char *key), search *search, char *key, int earlier) {
  stoker_error cause;
  error_write(&cause, "%s", io_explanation());
  int failure = add(search, key);
  if (failure != ENOENT)
    return failure;
  return earlier == IO_EXPLAINED ? io_explain("%s", cause.message) : earlier;
}

/* A server may deny a key that it lacks, as S3 does to those who may not list. */
static bool may_be_absent(int failure) {
  return failure == ENOENT || failure == IO_EXPLAINED;
}

/* The file is tried first, since that needs no right to list. Some servers give an empty one for a
 * folder. */
static int add_key(search *search, char *key) {
  remote_place *place = search->place;
  int failure =
      remote_key_is_folder(place, key) ? ENOENT : remote_files_probe(search->files, place, key);
  if (place->site.credentials && (failure ? may_be_absent(failure) : !last_found(search)->size))
    failure = try_also(add_folder_or_pattern, search, key, failure);
  return may_be_absent(failure) && !has_found(search)
             ? try_also(add_outer_archive, search, key, failure)
             : failure;
}

/* ---- URLs ---- */

static bool has_namesake(const remote_files *files, const remote_place *place) {
  for (remote_place *const *other = files->places; *other != place; other++)
    if (strcmp((*other)->name, place->name) == 0 &&
        strcmp((*other)->site.parts.query.text, place->site.parts.query.text) != 0)
      return true;
  return false;
}

static stoker_status open_place(remote_files *files, const char *url, remote_place **opened,
                                stoker_error *error) {
  remote_place *place = *opened = calloc(1, sizeof *place);
  if (!place)
    return FAIL_MEMORY(error);
  files->places[files->place_count++] = place;
  stoker_status status = site_open(&place->site, url, &(stoker_dataset_options){0}, error);
  char *name = place->name = status == STOKER_OK ? remote_name(url) : url_public_name(url);
  if (!name)
    return FAIL_MEMORY(error);
  if (status != STOKER_OK) {
    error_prepend(error, "%s: ", name);
  } else if ((place->is_namesake = has_namesake(files, place))) {
    place->name = text_format("%s#%zu", name, files->place_count);
    free(name);
  }
  return place->name ? status : FAIL_MEMORY(error);
}

static bool is_listed_already(const remote_files *files, const remote_place *place) {
  for (remote_place *const *other = files->places; *other != place; other++) {
    size_t length = strlen((*other)->name), first;
    if (strncmp(place->name, (*other)->name, length) == 0 &&
        (!place->name[length] ||
         (place->name[length] == '/' && remote_files_find_folder(files, (*other)->name, &first))))
      return true;
  }
  return false;
}

/* Files go by their names, which have no query. Only a whole URL gets a name of its own for one. */
static int check_query(const search *search, bool is_in_archive) {
  const remote_files *files = search->files;
  remote_files earlier = {
      .files = {.data = files->files.data, .size = search->first * sizeof(remote_file *)}};
  const remote_file *known = remote_files_find(&earlier, last_found(search)->name);
  const char *query = search->place->site.parts.query.text;
  if ((known && strcmp(known->place->site.parts.query.text, query) != 0) ||
      (is_in_archive && search->place->is_namesake))
    return io_explain("another URL names this archive with another query, and may mean another "
                      "file. Give both the same query, or copy one of the files here.");
  return 0;
}

static const char *absence_hint(const remote_place *place) {
  return place->site.credentials && !url_has_plain_path(place->site.url)
             ? " A folder's name in it is empty, \".\" or \"..\". Leave that out."
             : remote_folder_hint(place->name);
}

stoker_status remote_search_url(remote_files *files, const char **path, stoker_error *error) {
  if (!*path || !path_is_url(*path))
    return STOKER_OK;
  search search = {.files = files, .first = remote_files_count(files)};
  TRY(open_place(files, *path, &search.place, error));
  *path = search.place->name;
  if (is_listed_already(files, search.place))
    return STOKER_OK;
  text_span inner = url_split(search.place->site.url).path;
  char *key = inner.size ? strndup(inner.text + 1, inner.size - 1) : strdup("");
  if (!key)
    return FAIL_MEMORY(error);
  bool is_like_folder = key_ends_as_folder(key) || strchr(key, '*');
  size_t length = strlen(key);
  int failure = add_key(&search, key);
  if (!failure && !search.place->site.credentials)
    failure = check_query(&search, strlen(key) < length);
  free(key);
  free(search.pattern);
  remote_files_sort_in(files, search.first);
  if (failure == IO_EXPLAINED && is_like_folder)
    io_explain("%s%s", io_explanation(), remote_folder_hint(*path));
  if (failure == ENOENT)
    io_explain("there is nothing there. Check the URL.%s", absence_hint(search.place));
  if (!failure && search.place->site.credentials)
    failure = check_names(files);
  return io_status(failure, "read", *path, error);
}

stoker_status remote_search_beside(remote_files *files, const remote_file *neighbour,
                                   const char *name, stoker_error *error) {
  const char *slash = strrchr(neighbour->key, '/');
  char *key =
      text_format("%.*s%s", slash ? (int)(slash + 1 - neighbour->key) : 0, neighbour->key, name);
  size_t first = remote_files_count(files);
  int failure = key ? remote_files_probe(files, neighbour->place, key) : ENOMEM;
  free(key);
  remote_files_sort_in(files, first);
  if (failure == ENOENT)
    return STOKER_OK;
  stoker_error action;
  error_write(&action, "look for %s beside", name);
  return io_status(failure, action.message, neighbour->name, error);
}
