#include "file_tree.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "io/io.h"

enum { FILE_MODE = 0666, DIRECTORY_MODE = 0777, COMPARED_SIZE = 64 << 10, NAME_SIZE = 48 };

static bool is_plain_path(const char *key) {
  for (const char *name = key;; name++) {
    size_t length = strcspn(name, "/");
    if (length <= 2 && strspn(name, ".") >= length)
      return false;
    name += length;
    if (!*name)
      return true;
  }
}

/* Replaces `directory` by a folder in it. */
static int descend(int *directory, const char *name) {
  int flags = O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;
  int child = openat(*directory, name, flags);
  if (child < 0 && errno == ENOENT &&
      (!mkdirat(*directory, name, DIRECTORY_MODE) || errno == EEXIST))
    child = openat(*directory, name, flags);
  if (child < 0)
    return errno == ENOTDIR || errno == ELOOP ? PUT_BLOCKED : errno;
  close(*directory);
  *directory = child;
  return 0;
}

static bool has_content(int directory, const char *name, byte_span content) {
  io_file file = {openat(directory, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC)};
  if (file.descriptor < 0)
    return false;
  uint8_t part[COMPARED_SIZE];
  bool is_same = true;
  for (size_t at = 0, done = 0; is_same && at < content.size; at += done)
    is_same =
        !io_posix.read(&io_posix, file, at, part, MIN(sizeof part, content.size - at), &done) &&
        done && memcmp(part, content.data + at, done) == 0;
  close(file.descriptor);
  return is_same;
}

/* Leaves no file if it fails. */
static int write_temporary(int directory, char name[NAME_SIZE], byte_span content) {
  io_file file = {-1};
  for (unsigned attempt = 0; file.descriptor < 0; attempt++) {
    snprintf(name, NAME_SIZE, ".stoker-unpack-%d-%u", (int)getpid(), attempt);
    file.descriptor = openat(directory, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, FILE_MODE);
    if (file.descriptor < 0 && errno != EEXIST)
      return errno;
  }
  int failure = io_posix.append(&io_posix, file, content.data, content.size);
  int closing = io_posix.close(&io_posix, file);
  if (failure || closing)
    unlinkat(directory, name, 0);
  return failure ? failure : closing;
}

static int put_file(int directory, const char *name, byte_span content, bool overwrite) {
  struct stat there;
  if (fstatat(directory, name, &there, AT_SYMLINK_NOFOLLOW) == 0) {
    if (S_ISREG(there.st_mode) && (uint64_t)there.st_size == content.size &&
        has_content(directory, name, content))
      return PUT_WAS_THERE;
    if (!overwrite)
      return PUT_DIFFERS;
  }
  char temporary[NAME_SIZE];
  int failure = write_temporary(directory, temporary, content);
  if (!failure && renameat(directory, temporary, directory, name)) {
    failure = errno;
    unlinkat(directory, temporary, 0);
  }
  return failure;
}

int file_tree_put(int root, const char *key, byte_span content, bool overwrite) {
  if (!is_plain_path(key))
    return PUT_BAD_KEY;
  int directory = fcntl(root, F_DUPFD_CLOEXEC, 0);
  if (directory < 0)
    return errno;
  char *path = strdup(key), *name = path;
  int result = path ? 0 : ENOMEM;
  for (char *slash; !result && (slash = strchr(name, '/')); name = slash + 1) {
    *slash = '\0';
    result = descend(&directory, name);
  }
  if (!result)
    result = put_file(directory, name, content, overwrite);
  free(path);
  close(directory);
  return result;
}
