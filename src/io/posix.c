/* The table for local files. */
#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "io/io.h"

enum { FILE_MODE = 0666, DIRECTORY_MODE = 0777 };

/* Gives 0 or errno for a call that returns -1 on failure, repeating it after a signal. */
#define ATTEMPT(call) (TEMP_FAILURE_RETRY(call) < 0 ? errno : 0)

static int open_path(const char *path, int flags, io_file *file) {
  return ATTEMPT(file->descriptor = open(path, flags | O_CLOEXEC | O_NOCTTY, FILE_MODE));
}

static int posix_close(const io_table *io, io_file file) {
  (void)io;
  /* Linux frees the descriptor even when close is interrupted. */
  return close(file.descriptor) && errno != EINTR ? errno : 0;
}

static int posix_open(const io_table *io, const char *path, io_file *file, uint64_t *size) {
  /* O_NONBLOCK keeps a FIFO from blocking here. */
  int failure = open_path(path, O_RDONLY | O_NONBLOCK, file);
  if (failure)
    return failure;
  struct stat status;
  if (fstat(file->descriptor, &status) || fcntl(file->descriptor, F_SETFL, 0))
    failure = errno;
  else if (S_ISREG(status.st_mode))
    *size = status.st_size;
  else
    failure = S_ISDIR(status.st_mode) ? EISDIR : ESPIPE;
  if (failure)
    posix_close(io, *file);
  return failure;
}

static int posix_read(const io_table *io, io_file file, uint64_t offset, void *to, size_t size,
                      size_t *done) {
  (void)io;
  for (*done = 0; *done < size;) {
    ssize_t count = TEMP_FAILURE_RETRY(
        pread(file.descriptor, (uint8_t *)to + *done, size - *done, (off_t)(offset + *done)));
    if (count <= 0)
      return count < 0 ? errno : 0;
    *done += count;
  }
  return 0;
}

static void posix_will_need(const io_table *io, io_file file, uint64_t offset, size_t size) {
  (void)io;
  posix_fadvise(file.descriptor, (off_t)offset, (off_t)size, POSIX_FADV_WILLNEED);
}

static int posix_list(const io_table *io, const char *directory,
                      int (*visit)(void *context, const char *name), void *context) {
  (void)io;
  DIR *stream = opendir(directory);
  if (!stream)
    return errno;
  int failure = 0;
  while (!failure) {
    errno = 0;
    const struct dirent *entry = readdir(stream);
    if (!entry) {
      failure = errno;
      break;
    }
    if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
      failure = visit(context, entry->d_name);
  }
  closedir(stream);
  return failure;
}

static int posix_create(const io_table *io, const char *path, io_file *file) {
  (void)io;
  return open_path(path, O_WRONLY | O_CREAT | O_EXCL, file);
}

static int posix_append(const io_table *io, io_file file, const void *data, size_t size) {
  (void)io;
  for (size_t done = 0; done < size;) {
    ssize_t count =
        TEMP_FAILURE_RETRY(write(file.descriptor, (const uint8_t *)data + done, size - done));
    if (count <= 0)
      return count < 0 ? errno : EIO;
    done += count;
  }
  return 0;
}

static void posix_will_sync(const io_table *io, io_file file, uint64_t offset, size_t size) {
  (void)io;
  sync_file_range(file.descriptor, (off_t)offset, (off_t)size, SYNC_FILE_RANGE_WRITE);
}

static int posix_sync(const io_table *io, io_file file) {
  (void)io;
  int failure = ATTEMPT(fsync(file.descriptor));
  /* Some network and FUSE file systems can't sync, above all a directory. */
  return failure == EINVAL || failure == ENOSYS || failure == EOPNOTSUPP ? 0 : failure;
}

static int posix_rename(const io_table *io, const char *from, const char *to) {
  (void)io;
  return ATTEMPT(rename(from, to));
}

static int posix_link(const io_table *io, const char *from, const char *to) {
  (void)io;
  return ATTEMPT(linkat(AT_FDCWD, from, AT_FDCWD, to, AT_SYMLINK_FOLLOW));
}

static int posix_remove(const io_table *io, const char *path) {
  (void)io;
  return ATTEMPT(remove(path));
}

static int posix_make_directory(const io_table *io, const char *path) {
  (void)io;
  return ATTEMPT(mkdir(path, DIRECTORY_MODE));
}

static int posix_sync_directory(const io_table *io, const char *path) {
  io_file directory;
  int failure = open_path(path, O_RDONLY | O_DIRECTORY, &directory);
  if (failure)
    return failure;
  failure = posix_sync(io, directory);
  posix_close(io, directory);
  return failure;
}

static bool is_at(int descriptor, const char *path) {
  struct stat held, named;
  return !fstat(descriptor, &held) && !stat(path, &named) && held.st_dev == named.st_dev &&
         held.st_ino == named.st_ino;
}

static int posix_lock(const io_table *io, const char *path, io_file *lock) {
  int failure = open_path(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_NONBLOCK, lock);
  if (failure)
    return failure;
  failure = ATTEMPT(flock(lock->descriptor, LOCK_EX | LOCK_NB));
  /* A file system without locks, such as Lustre by default, must still take a data set. */
  if (failure == ENOSYS || failure == ENOLCK || failure == EOPNOTSUPP)
    failure = 0;
  /* The last holder may have removed the file between the two calls above. */
  if (!failure && !is_at(lock->descriptor, path))
    failure = EWOULDBLOCK;
  if (failure)
    posix_close(io, *lock);
  return failure;
}

const io_table io_posix = {
    .open = posix_open,
    .read = posix_read,
    .will_need = posix_will_need,
    .close = posix_close,
    .list = posix_list,
    .create = posix_create,
    .append = posix_append,
    .will_sync = posix_will_sync,
    .sync = posix_sync,
    .rename = posix_rename,
    .link = posix_link,
    .remove = posix_remove,
    .make_directory = posix_make_directory,
    .sync_directory = posix_sync_directory,
    .lock = posix_lock,
};
