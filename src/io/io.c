#include "io/io.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

char *path_join(const char *directory, const char *name) {
  size_t length = strlen(directory);
  const char *slash = length && directory[length - 1] != '/' ? "/" : "";
  char *path;
  return asprintf(&path, "%s%s%s", directory, slash, name) < 0 ? NULL : path;
}

char *path_absolute(const char *path) {
  char *here = path[0] == '/' ? NULL : getcwd(NULL, 0);
  char *absolute = here ? path_join(here, path) : strdup(path);
  free(here);
  return absolute;
}

stoker_status path_refuse_url(const char *path, stoker_error *error) {
  size_t scheme = strspn(path, "abcdefghijklmnopqrstuvwxyz0123456789+");
  if (scheme == 0 || strncmp(path + scheme, "://", strlen("://")) != 0)
    return STOKER_OK;
  error_write(error,
              ": URLs are not supported yet. Use a local path, and copy or mount the files there.");
  error_prepend(error, "%s", path);
  return STOKER_ERROR_IO;
}

int io_read_file(const io_table *io, const char *path, size_t limit, byte_buffer *content) {
  content->size = 0;
  io_file file;
  uint64_t size;
  int failure = io->open(io, path, &file, &size);
  if (failure)
    return failure;
  if (size > limit)
    failure = EFBIG;
  else if (buffer_reserve(content, size, NULL) != STOKER_OK)
    failure = ENOMEM;
  else
    failure = io->read(io, file, 0, content->data, size, &content->size);
  io->close(io, file);
  return failure;
}

int io_make_directories(const io_table *io, const char *path, bool *made) {
  int failure = io->make_directory(io, path);
  if (failure == ENOENT && *path) {
    char *parent = strdup(path);
    if (!parent)
      return ENOMEM;
    int cause = 0;
    for (char *slash = parent; (slash = strchr(slash + 1, '/')) && slash[strspn(slash, "/")];) {
      *slash = '\0';
      int result = io->make_directory(io, parent);
      cause = cause || result == EEXIST ? cause : result;
      *slash = '/';
    }
    free(parent);
    failure = io->make_directory(io, path);
    failure = failure == ENOENT && cause ? cause : failure;
  }
  *made = !failure;
  return failure == EEXIST ? 0 : failure;
}

static const char *way_out(int failure) {
  switch (failure) {
  case ENOSPC:
  case EDQUOT:
    return " Free some room, or choose another disk.";
  case EMFILE:
    return " Raise the limit with `ulimit -n`.";
  case EACCES:
    return " Check its permissions.";
  default:
    return "";
  }
}

void io_describe(stoker_error *error, int failure, const char *action, const char *path) {
  error_write(error, ": %s.%s", strerror(failure), way_out(failure));
  error_prepend(error, "can't %s %s", action, path);
}
