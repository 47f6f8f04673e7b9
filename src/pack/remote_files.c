#include "pack/remote_files.h"

#include <stdlib.h>

#include "io/remote/object.h"
#include "pack/listing.h"
#include "pack/remote_place.h"

/* ---- Names ---- */

static char *name_at(const url_parts *server, const char *key) {
  char *tidy = path_tidy(key);
  char *name = tidy ? text_format("%.*s://%.*s%s%s", SPAN(server->scheme), SPAN(server->host),
                                  *tidy ? "/" : "", tidy)
                    : NULL;
  free(tidy);
  return name;
}

char *remote_name(const char *url) {
  url_parts parts = url_split(url);
  char *path = strndup(parts.path.text, parts.path.size);
  char *name = path ? name_at(&parts, path) : NULL;
  free(path);
  return name;
}

const char *remote_folder_hint(const char *name) {
  return url_is_http(name) ? " HTTP can't list a folder or match a pattern: give one file, such as "
                             "a zip or tar of the folder, or an s3:// URL, or copy the files here."
                           : "";
}

/* ---- The list ---- */

/* The first file whose name is not before `start` followed by `end`. */
static size_t first_from(const remote_files *files, const char *start, char end) {
  size_t low = 0, length = strlen(start);
  for (size_t high = remote_files_count(files); low < high;) {
    size_t middle = low + (high - low) / 2;
    const char *name = remote_files_list(files)[middle]->name;
    int order = strncmp(name, start, length);
    if (order < 0 || (order == 0 && (uint8_t)name[length] < (uint8_t)end))
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

static bool find_from(const remote_files *files, const char *start, char end, size_t *at) {
  if (!files || (*at = first_from(files, start, end)) == remote_files_count(files))
    return false;
  const char *name = remote_files_list(files)[*at]->name;
  return strncmp(name, start, strlen(start)) == 0 && name[strlen(start)] == end;
}

bool remote_files_find_folder(const remote_files *files, const char *name, size_t *first) {
  return find_from(files, name, '/', first);
}

remote_file *remote_files_find(const remote_files *files, const char *name) {
  size_t at;
  return find_from(files, name, '\0', &at) ? remote_files_list(files)[at] : NULL;
}

/* A folder's own key ends with a slash, which its name keeps. */
int remote_files_append(remote_files *files, remote_place *place, const char *key, uint64_t size) {
  char *name = place->is_namesake ? strdup(place->name) : name_at(&place->site.parts, key);
  if (!name)
    return ENOMEM;
  size_t length = strlen(name), key_size = strlen(key) + 1;
  bool is_folder = remote_key_is_folder(place, key);
  bool has_key = !is_folder && length >= key_size && strcmp(name + length + 1 - key_size, key) == 0;
  remote_file *file = calloc(1, sizeof *file + length + sizeof "/" + (has_key ? 0 : key_size));
  if (file) {
    char *end = stpcpy(stpcpy(file->name, name), is_folder ? "/" : "") + 1;
    file->key = has_key ? end - key_size : memcpy(end, key, key_size);
    file->place = place;
    file->size = size;
  }
  free(name);
  if (file &&
      buffer_append(&files->files, (const void *)&file, sizeof(remote_file *), NULL) == STOKER_OK)
    return 0;
  free(file);
  return ENOMEM;
}

static int compare_files(const void *left, const void *right) {
  return strcmp((*(remote_file *const *)left)->name, (*(remote_file *const *)right)->name);
}

void remote_files_sort_in(remote_files *files, size_t first) {
  remote_file **list = remote_files_list(files);
  remote_files old = {.files = {.data = files->files.data, .size = first * sizeof(remote_file *)}};
  size_t kept = first;
  for (size_t i = first; i < remote_files_count(files); i++) {
    const remote_file *known = remote_files_find(&old, list[i]->name);
    if (known && strcmp(known->key, list[i]->key) == 0)
      free(list[i]);
    else
      list[kept++] = list[i];
  }
  files->files.size = kept * sizeof(remote_file *);
  if (kept)
    qsort((void *)list, kept, sizeof(remote_file *), compare_files);
}

/* ---- Requests ---- */

/* With no `to`, it learns the object's size. */
static int request(remote_place *place, const char *key, remote_object *object, uint64_t offset,
                   byte_buffer *to) {
  site *site = &place->site;
  connection *connection;
  int failure =
      (object->path = site_key_path(site, key)) ? connection_borrow(site, &connection) : ENOMEM;
  if (!failure) {
    byte_buffer start = {0};
    failure = to ? object_read(site, connection, object, offset, scatter_of(to->data, to->size))
                 : object_probe(site, connection, object, &start);
    buffer_free(&start);
    connection_return(connection);
  }
  free(object->path);
  return failure;
}

int remote_file_read(remote_file *file, uint64_t offset, size_t size, byte_buffer *to) {
  to->size = 0;
  if (buffer_reserve(to, size, NULL) != STOKER_OK)
    return ENOMEM;
  to->size = size;
  remote_object object = {.identity.size = file->size};
  int failure = size ? request(file->place, file->key, &object, offset, to) : 0;
  if (failure == ENOENT)
    return io_explain("it was removed from the server after this run began. Pack again.");
  uint64_t first = 0, seen = object.versions[0];
  if (!failure && seen && !atomic_compare_exchange_strong(&file->version, &first, seen) &&
      first != seen)
    return io_explain("it was replaced on the server while it was read. Pack again.");
  return failure;
}

int remote_files_probe(remote_files *files, remote_place *place, const char *key) {
  remote_object object = {0};
  int failure = request(place, key, &object, 0, NULL);
  return failure ? failure : remote_files_append(files, place, key, object.identity.size);
}

void remote_files_free(remote_files *files) {
  for (size_t i = 0; i < remote_files_count(files); i++)
    free(remote_files_list(files)[i]);
  buffer_free(&files->files);
  for (size_t i = 0; i < files->place_count; i++) {
    site_close(&files->places[i]->site);
    free(files->places[i]->name);
    free(files->places[i]);
  }
  files->place_count = 0;
}
