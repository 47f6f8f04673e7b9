#include "faulty_disk.h"

#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/hash.h"
#include "format/directory.h"

typedef enum { WROTE, MADE, RENAMED, REMOVED } change_kind;

typedef struct {
  change_kind kind;
  ino_t file, directory;
  off_t size;     /* WROTE: what the file had before */
  int descriptor; /* WROTE: one of its own */
  char *path;
  char *from;  /* RENAMED */
  char *saved; /* a link in limbo to the file that was removed or replaced */
} change;

static faulty_disk *disk_of(const io_table *io) {
  return (faulty_disk *)io;
}

/* ---- What is not synced ---- */

static struct stat status_at(const char *path) {
  struct stat status;
  return lstat(path, &status) ? (struct stat){0} : status;
}

static struct stat status_of(io_file file) {
  struct stat status;
  assert_int_equal(fstat(file.descriptor, &status), 0);
  return status;
}

/* NULL unless it is a file. The link also keeps its inode number from being used again. */
static char *save(const char *path) {
  static unsigned count;
  char *saved;
  if (!S_ISREG(status_at(path).st_mode))
    return NULL;
  assert_true(asprintf(&saved, "limbo/%u", count++) > 0);
  assert_int_equal(link(path, saved), 0);
  return saved;
}

static void forget(change *change) {
  if (change->kind == WROTE)
    close(change->descriptor);
  free(change->path);
  free(change->from);
  free(change->saved);
}

/* For a change of the entry at `path`, which was made unless `failure` says otherwise. */
static int note_entry(const io_table *io, int failure, const char *path, change made) {
  short_path folder;
  snprintf(folder.text, sizeof folder.text, "%s", path);
  made.file = status_at(path).st_ino;
  made.directory = status_at(dirname(folder.text)).st_ino;
  made.path = strdup(path);
  if (failure)
    forget(&made);
  else
    assert_ok(buffer_append(&disk_of(io)->unsynced, &made, sizeof made, NULL));
  return failure;
}

static void settle(faulty_disk *disk, ino_t synced) {
  change *changes = (change *)disk->unsynced.data;
  size_t kept = 0;
  for (size_t i = 0; i < disk->unsynced.size / sizeof *changes; i++) {
    if (!synced || synced == (changes[i].kind == WROTE ? changes[i].file : changes[i].directory))
      forget(&changes[i]);
    else
      changes[kept++] = changes[i];
  }
  disk->unsynced.size = kept * sizeof *changes;
}

static void undo(const change *change) {
  if (change->kind == WROTE) {
    off_t size = status_of((io_file){change->descriptor}).st_size;
    assert_int_equal(ftruncate(change->descriptor, MIN(size, change->size)), 0);
    return;
  }
  bool is_there = status_at(change->path).st_ino == change->file;
  if (change->kind == MADE && is_there)
    remove_tree(change->path);
  if (change->kind == RENAMED && is_there)
    assert_int_equal(rename(change->path, change->from), 0);
  /* A later change that survived may have taken the name, or the directory. */
  if (change->saved && link(change->saved, change->path))
    assert_true(errno == EEXIST || errno == ENOENT);
}

void disk_lose_power(faulty_disk *disk, uint64_t seed) {
  const change *changes = (const change *)disk->unsynced.data;
  for (size_t i = disk->unsynced.size / sizeof *changes; i--;)
    if (!seed || hash_bytes(&i, sizeof i, seed) % 2)
      undo(&changes[i]);
  settle(disk, 0);
}

/* ---- Faults ---- */

static bool read_fails(const io_table *io) {
  faulty_disk *disk = disk_of(io);
  bool fails = disk->fault == DISK_FAILS_ONCE && ++disk->steps == disk->at;
  disk->has_struck |= fails;
  return fails;
}

static bool change_fails(const io_table *io) {
  faulty_disk *disk = disk_of(io);
  if (disk->fault != DISK_STOPS)
    return read_fails(io);
  return disk->has_struck = ++disk->steps >= disk->at;
}

static bool is_shard(const char *path) {
  const char *slash = strrchr(path, '/');
  return is_temporary_shard(slash ? slash + 1 : path, "", &(size_t){0});
}

/* ---- The table ---- */

static int open_file(const io_table *io, const char *path, io_file *file, uint64_t *size) {
  return read_fails(io) ? EIO : io_posix.open(io, path, file, size);
}

static int read_bytes(const io_table *io, io_file file, uint64_t offset, void *to, size_t size,
                      size_t *done) {
  return read_fails(io) ? EIO : io_posix.read(io, file, offset, to, size, done);
}

static int close_file(const io_table *io, io_file file) {
  bool was_written = (fcntl(file.descriptor, F_GETFL) & O_ACCMODE) == O_WRONLY;
  int failure = io_posix.close(io, file);
  return was_written && read_fails(io) ? EIO : failure;
}

static int list(const io_table *io, const char *directory,
                int (*visit)(void *context, const char *name), void *context) {
  return read_fails(io) ? EIO : io_posix.list(io, directory, visit, context);
}

static int create(const io_table *io, const char *path, io_file *file) {
  int failure = change_fails(io) ? EIO : io_posix.create(io, path, file);
  disk_of(io)->shards_made += !failure && is_shard(path);
  return note_entry(io, failure, path, (change){.kind = MADE});
}

static int append(const io_table *io, io_file file, const void *data, size_t size) {
  faulty_disk *disk = disk_of(io);
  bool had_stopped = disk->has_struck && disk->fault == DISK_STOPS;
  int failure = change_fails(io) ? EIO : 0;
  size_t written = had_stopped ? 0 : failure ? size / 2 : size;
  if (disk->fault == DISK_FILLS) {
    written = MIN(size, (size_t)disk->at);
    disk->at -= (int64_t)written;
    failure = written < size ? ENOSPC : 0;
    disk->has_struck |= failure != 0;
  }
  struct stat before = status_of(file);
  change wrote = {WROTE, before.st_ino, .size = before.st_size, .descriptor = dup(file.descriptor)};
  assert_ok(buffer_append(&disk->unsynced, &wrote, sizeof wrote, NULL));
  assert_int_equal(io_posix.append(io, file, data, written), 0);
  return failure;
}

static int sync_file(const io_table *io, io_file file) {
  if (change_fails(io))
    return EIO;
  faulty_disk *disk = disk_of(io);
  ino_t synced = status_of(file).st_ino;
  const change *changes = (const change *)disk->unsynced.data;
  for (size_t i = disk->unsynced.size / sizeof *changes; i--;)
    if (changes[i].kind == MADE && changes[i].file == synced) {
      disk->shards_synced += is_shard(changes[i].path);
      break;
    }
  settle(disk, synced);
  return 0;
}

static int rename_file(const io_table *io, const char *from, const char *to) {
  change renamed = {.kind = RENAMED, .from = strdup(from), .saved = save(to)};
  return note_entry(io, change_fails(io) ? EIO : io_posix.rename(io, from, to), to, renamed);
}

static int remove_file(const io_table *io, const char *path) {
  change removed = {.kind = REMOVED, .saved = save(path)};
  if (disk_of(io)->fault == DISK_FILLS && removed.saved)
    disk_of(io)->at += status_at(path).st_size;
  return note_entry(io, change_fails(io) ? EIO : io_posix.remove(io, path), path, removed);
}

static int make_directory(const io_table *io, const char *path) {
  int failure = change_fails(io) ? EIO : io_posix.make_directory(io, path);
  return note_entry(io, failure, path, (change){.kind = MADE});
}

static int sync_directory(const io_table *io, const char *path) {
  struct stat status;
  if (change_fails(io) || stat(path, &status))
    return EIO;
  settle(disk_of(io), status.st_ino);
  return 0;
}

static int lock(const io_table *io, const char *path, io_file *file) {
  bool is_new = !exists(path);
  int failure = change_fails(io) ? EIO : io_posix.lock(io, path, file);
  return is_new ? note_entry(io, failure, path, (change){.kind = MADE}) : failure;
}

void disk_open(faulty_disk *disk) {
  *disk = (faulty_disk){.table = {.open = open_file,
                                  .read = read_bytes,
                                  .will_need = io_posix.will_need,
                                  .close = close_file,
                                  .list = list,
                                  .create = create,
                                  .append = append,
                                  .will_sync = io_posix.will_sync,
                                  .sync = sync_file,
                                  .rename = rename_file,
                                  .remove = remove_file,
                                  .make_directory = make_directory,
                                  .sync_directory = sync_directory,
                                  .lock = lock}};
  assert_int_equal(mkdir("limbo", S_IRWXU), 0);
}

void disk_set_fault(faulty_disk *disk, disk_fault fault, int64_t at) {
  *disk = (faulty_disk){.table = disk->table, .fault = fault, .at = at, .unsynced = disk->unsynced};
}

void disk_close(faulty_disk *disk) {
  settle(disk, 0);
  buffer_free(&disk->unsynced);
  remove_tree("limbo");
}
