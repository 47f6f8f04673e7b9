/* The one table of file operations through which data sets are read and written. Each operation
 * gives 0, or an errno value that the caller turns into a message. Any number of threads may use a
 * table at once, and may read from one file at once. */
#ifndef STOKER_IO_IO_H
#define STOKER_IO_IO_H

#include <errno.h>
#include <stdbool.h>

#include "base/buffer.h"

typedef struct io_table io_table;

typedef union {
  int descriptor;
  void *pointer;
} io_file;

struct io_table {
  /* Opens a regular file for reading. Anything else fails without blocking. */
  int (*open)(const io_table *io, const char *path, io_file *file, uint64_t *size);
  /* `done` is less than `size` only where the file ends. */
  int (*read)(const io_table *io, io_file file, uint64_t offset, void *to, size_t size,
              size_t *done);
  void (*will_need)(const io_table *io, io_file file, uint64_t offset, size_t size);
  int (*close)(const io_table *io, io_file file);

  /* Calls `visit` with the name of each entry but "." and "..", until it gives nonzero. That value
   * is then the result. */
  int (*list)(const io_table *io, const char *directory,
              int (*visit)(void *context, const char *name), void *context);

  /* Makes a file that must not exist yet. */
  int (*create)(const io_table *io, const char *path, io_file *file);
  int (*append)(const io_table *io, io_file file, const void *data, size_t size);
  /* Starts these bytes on their way to the disk, so that `sync` has less to wait for. */
  void (*will_sync)(const io_table *io, io_file file, uint64_t offset, size_t size);
  int (*sync)(const io_table *io, io_file file);
  int (*rename)(const io_table *io, const char *from, const char *to);
  /* Removes a file or an empty directory. */
  int (*remove)(const io_table *io, const char *path);
  int (*make_directory)(const io_table *io, const char *path);
  int (*sync_directory)(const io_table *io, const char *path);
  /* Makes an empty file if there is none, and holds it until `lock` is closed or the process ends.
   * EWOULDBLOCK if another does. Its holder may remove it before closing it. */
  int (*lock)(const io_table *io, const char *path, io_file *lock);
};

extern const io_table io_posix;

/* Gives "directory/name", which the caller frees, or NULL if memory runs out. */
char *path_join(const char *directory, const char *name);

/* Gives a path that means the same after a change of directory, or NULL if memory runs out. */
char *path_absolute(const char *path);

/* Fails for the likes of "s3://bucket", which would otherwise be taken for a relative path. */
stoker_status path_refuse_url(const char *path, stoker_error *error);

/* Replaces the content of `content` by a whole file. EFBIG if that has over `limit` bytes. */
int io_read_file(const io_table *io, const char *path, size_t limit, byte_buffer *content);

/* Makes a directory and the parents that it lacks. `made` says whether the last one is new. */
int io_make_directories(const io_table *io, const char *path, bool *made);

/* Writes "can't ACTION PATH: cause", with the way out where there is one. */
void io_describe(stoker_error *error, int failure, const char *action, const char *path);

/* STOKER_OK if `failure` is 0, and else the status for it, with io_describe's message. */
static inline stoker_status io_status(int failure, const char *action, const char *path,
                                      stoker_error *error) {
  if (!failure)
    return STOKER_OK;
  io_describe(error, failure, action, path);
  return failure == ENOMEM ? STOKER_ERROR_MEMORY : STOKER_ERROR_IO;
}

#endif
