#include "file_tree.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "io/url.h"
#include "pack/text.h"

enum {
  FILE_MODE = 0666,
  DIRECTORY_MODE = 0777,
  COMPARED_SIZE = 64 << 10,
  NAME_SIZE = 48,
  LONGEST_S3_KEY = 1024
};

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

/* ---- In a directory ---- */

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

/* EEXIST if another process has taken the name meanwhile. */
static int rename_if_free(int directory, const char *from, const char *to) {
  if (renameat2(directory, from, directory, to, RENAME_NOREPLACE) == 0)
    return 0;
  if (errno != EINVAL && errno != ENOSYS)
    return errno;
  /* NFS has links in its place, and some file systems have neither. */
  if (linkat(directory, from, directory, to, 0) == 0) {
    unlinkat(directory, from, 0);
    return 0;
  }
  return errno == EEXIST || renameat(directory, from, directory, to) ? errno : 0;
}

/* PUT_WAS_THERE, PUT_DIFFERS, ENOENT or another failure. */
static int compare_file(int directory, const char *name, byte_span content) {
  struct stat there;
  if (fstatat(directory, name, &there, AT_SYMLINK_NOFOLLOW))
    return errno;
  bool is_same = S_ISREG(there.st_mode) && (uint64_t)there.st_size == content.size &&
                 has_content(directory, name, content);
  return is_same ? PUT_WAS_THERE : PUT_DIFFERS;
}

static int put_file(int directory, const char *name, byte_span content, bool overwrite) {
  int found = compare_file(directory, name, content);
  if (found != ENOENT && !(found == PUT_DIFFERS && overwrite))
    return found;
  char temporary[NAME_SIZE];
  int failure = write_temporary(directory, temporary, content);
  if (failure)
    return failure;
  if (overwrite)
    failure = renameat(directory, temporary, directory, name) ? errno : 0;
  else
    failure = rename_if_free(directory, temporary, name);
  if (failure)
    unlinkat(directory, temporary, 0);
  return failure == EEXIST && !overwrite ? compare_file(directory, name, content) : failure;
}

static int put_locally(int root, const char *key, byte_span content, bool overwrite) {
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

/* ---- On a server ---- */

static int put_object(const io_table *io, const char *url, byte_span content, bool overwrite) {
  /* The server's refusal of one name would end the whole run. */
  const char *key = url_split(url).path.text + 1;
  if (strlen(key) > LONGEST_S3_KEY)
    return ENAMETOOLONG;
  if (!text_is_utf8((byte_span){(const uint8_t *)key, strlen(key)}))
    return EILSEQ;
  byte_buffer there = {0};
  int failure = io_read_file(io, url, content.size, &there);
  bool is_same = !failure && there.size == content.size &&
                 (!there.size || memcmp(there.data, content.data, there.size) == 0);
  buffer_free(&there);
  if (is_same)
    return PUT_WAS_THERE;
  if (failure && failure != ENOENT && failure != EFBIG)
    return failure;
  return failure == ENOENT || overwrite ? io->put(io, url, content) : PUT_DIFFERS;
}

/* ---- Either ---- */

stoker_status file_tree_open(file_tree *tree, const char *path, stoker_error *error) {
  *tree = (file_tree){.path = path, .root = -1};
  TRY(io_connect_output(path, NULL, &tree->io, error));
  if (tree->io->put)
    return STOKER_OK;
  bool made;
  int failure = io_make_directories(tree->io, path, &made);
  if (!failure && (tree->root = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC)) < 0)
    failure = errno;
  return io_status(failure, "make the directory", path, error);
}

int file_tree_put(const file_tree *tree, const char *key, byte_span content, bool overwrite) {
  if (!is_plain_path(key))
    return PUT_BAD_KEY;
  if (!tree->io->put)
    return put_locally(tree->root, key, content, overwrite);
  text_span folder = span_without_slashes(span_of(tree->path));
  char *url = text_format("%.*s/%s", SPAN(folder), key);
  int result = url ? put_object(tree->io, url, content, overwrite) : ENOMEM;
  free(url);
  return result;
}

void file_tree_close(file_tree *tree) {
  if (tree->root >= 0)
    close(tree->root);
  io_release(tree->io);
}
