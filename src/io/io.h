/* The one table of file operations through which data sets are read and written. Each operation
 * gives 0, or an errno value that the caller turns into a message with io_status, on the same
 * thread. Any number of threads may use a table at once, and may read from one file at once. */
#ifndef STOKER_IO_IO_H
#define STOKER_IO_IO_H

#include <errno.h>
#include <stdatomic.h>
#include <stdbool.h>

#include "base/buffer.h"

typedef struct io_table io_table;

typedef union {
  int descriptor;
  void *pointer;
} io_file;

/* What a manifest says of a file that never changes. */
typedef struct {
  uint64_t size, id;
  uint64_t id_at; /* where the file itself holds `id` */
} io_identity;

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
  /* Gives a file a second name. Fails where the file system can't, as across two of them. */
  int (*link)(const io_table *io, const char *from, const char *to);
  /* Removes a file or an empty directory. */
  int (*remove)(const io_table *io, const char *path);
  int (*make_directory)(const io_table *io, const char *path);
  int (*sync_directory)(const io_table *io, const char *path);
  /* Makes an empty file if there is none, and holds it until `lock` is closed or the process ends.
   * EWOULDBLOCK if another does. Its holder may remove it before closing it. */
  int (*lock)(const io_table *io, const char *path, io_file *lock);

  /* Each read is a request, which waits long and costs little: read whole records or runs, and
   * many at once. `will_need` does nothing. Writing fails with EROFS, or is as remote/bucket.h
   * says. */
  bool is_remote;

  /* As `link`, for a file of this size in any table: the server makes a copy, which needs no sync
   * of its own. EXDEV if it can't reach the file. NULL unless the table has such a server. */
  int (*copy)(const io_table *io, const char *from, uint64_t size, const char *to);

  /* Makes or replaces a whole file in one step, with no lock. NULL unless the table writes to a
   * server. */
  int (*put)(const io_table *io, const char *path, byte_span content);

  /* The rest may be NULL, so call them through the functions below. */
  int (*expect)(const io_table *io, const char *path, io_identity identity);
  void (*distrust)(const io_table *io, const char *path);
  void (*release)(const io_table *io);
};

extern const io_table io_posix;

/* Gives the table for a directory's path or URL, and in `name` what to call the directory, both in
 * messages and to that table: a URL loses its password and query. `options` may be NULL. After
 * success the caller frees `name`, and releases the table once no thread uses it. A forked child
 * may go on using a table. */
stoker_status io_connect(const char *path, const stoker_dataset_options *options,
                         const io_table **io, char **name, stoker_error *error);

/* Gives the table that writes to `path`, and refuses a URL that takes no writing. The path is then
 * fit for messages. `local`, unless it is NULL, is the table for what is no URL. Release the table
 * as above. */
stoker_status io_connect_output(const char *path, const io_table *local, const io_table **io,
                                stoker_error *error);

static inline void io_release(const io_table *io) {
  if (io && io->release)
    io->release(io);
}

/* Says what a file must be, before threads share the table. A remote table then opens it without
 * a request, may keep its bytes in a cache, and fails a read that finds it replaced. */
static inline int io_expect(const io_table *io, const char *path, io_identity identity) {
  return io->expect ? io->expect(io, path, identity) : 0;
}

/* Says that bytes of this file failed a check, so that no cache gives them again. */
static inline void io_distrust(const io_table *io, const char *path) {
  if (io->distrust)
    io->distrust(io, path);
}

/* From now on, this thread's remote operations fail with ECANCELED within a tenth of a second of
 * `*flag` becoming true. NULL undoes that. The flag must last until then, or the thread's end. */
void io_give_up_when(const atomic_bool *flag);

/* From now on, this thread calls `must_stop` while it waits for a server, with no lock held, and
 * gives up as above once that has given true. NULL undoes both. */
void io_while_waiting(bool (*must_stop)(void *context), void *context);

/* For tables: whether this thread should give up. Whoever waits asks every GIVE_UP_MS, and where no
 * lock is held uses io_check_in, which first calls the function above. */
enum { GIVE_UP_MS = 50 };
bool io_is_given_up(void);
bool io_check_in(void);

/* For tables, to tidy up after a failure or after giving up: between these, this thread gives up
 * after two seconds, and for nothing else. The failure keeps its explanation. They don't nest. */
void io_begin_grace(void);
void io_end_grace(void);

/* For tables: sleeps. False, and sooner, if this thread should give up. */
bool io_pause(int64_t milliseconds);

/* How many descriptors the process may have, or 16,384 if that is fewer. */
size_t io_descriptor_limit(void);

/* For tables: a failure that no errno value describes. io_explain keeps the cause and the way out
 * for this thread's next io_describe, and gives IO_EXPLAINED. */
enum { IO_EXPLAINED = 4000 };
int io_explain(const char *format, ...) PRINTF_LIKE(1);
const char *io_explanation(void);

/* Whether it begins with the likes of "s3://". */
bool path_is_url(const char *path);

/* Gives "directory/name", which the caller frees, or NULL if memory runs out. */
char *path_join(const char *directory, const char *name);

/* Gives a path that means the same after a change of directory, or NULL if memory runs out. */
char *path_absolute(const char *path);

/* For what must be local: fails for a URL, which would otherwise be taken for a relative path. */
stoker_status path_refuse_url(const char *path, stoker_error *error);

/* Replaces the content of `content` by a whole file. EFBIG if that has over `limit` bytes. */
int io_read_file(const io_table *io, const char *path, size_t limit, byte_buffer *content);

/* Makes a file with no name in `directory` or, for NULL, in TMPDIR. It is one of io_posix. */
int io_open_scratch(const char *directory, io_file *file);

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
