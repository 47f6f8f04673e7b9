#include "io/cache/folder.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/threads.h"

#define SUFFIX ".stoker-cache"
#define LEDGER_NAME ".stoker-cache-ledger"

enum {
  KEY_DIGITS = 16,
  PRIVATE = 0600, /* what needed credentials is not for the machine's other users */
  LAYOUT_VERSION = 1,
  LONGEST_LOCK_WAIT_MS = 10000,
  LONGEST_LOCK_PAUSE_MS = 16,
  FULL_SECONDS = 30,
  SPARE_SHARE = 16 /* making room frees this part more, so that it is seldom needed */
};

struct cache_folder {
  char *path;
  uint64_t limit;
  int64_t opened_at;          /* by the clock of files */
  byte_buffer expected;       /* their keys */
  _Atomic int64_t full_until; /* by clock_now */
};

typedef struct {
  uint64_t used, check;
} ledger_content;

/* ---- Files and locks ---- */

static uint64_t key_of(io_identity identity) {
  return hash_bytes(&identity, sizeof identity, LAYOUT_VERSION);
}

static bool path_of(const cache_folder *folder, uint64_t key, char path[PATH_MAX]) {
  return snprintf(path, PATH_MAX, "%s/%016" PRIx64 SUFFIX, folder->path, key) < PATH_MAX;
}

static int open_file(const char *path, bool create) {
  return open(path, O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | (create ? O_CREAT : 0), PRIVATE);
}

int cache_folder_file(const cache_folder *folder, io_identity identity, bool create) {
  char path[PATH_MAX];
  return path_of(folder, key_of(identity), path) ? open_file(path, create) : -1;
}

bool cache_lock(int descriptor, uint64_t offset, uint64_t size) {
  struct flock range = {.l_type = F_WRLCK, .l_start = (off_t)offset, .l_len = (off_t)size};
  for (int pause = 1, total = 0; fcntl(descriptor, F_OFD_SETLK, &range); total += pause) {
    if (errno != EAGAIN && errno != EACCES)
      return true; /* without locks, checksums still keep every byte right */
    if (total > LONGEST_LOCK_WAIT_MS || !io_pause(pause))
      return false;
    pause = MIN(2 * pause, LONGEST_LOCK_PAUSE_MS);
  }
  return true;
}

void cache_unlock_and_close(int descriptor) {
  fcntl(descriptor, F_OFD_SETLK, &(struct flock){.l_type = F_UNLCK});
  close(descriptor);
}

/* ---- Counting, and making room ---- */

typedef struct {
  uint64_t key, size;
  int64_t used_at;
} entry;

static bool read_entry(DIR *stream, const char *name, entry *found) {
  struct stat status;
  if (strspn(name, "0123456789abcdef") != KEY_DIGITS || strcmp(name + KEY_DIGITS, SUFFIX) != 0 ||
      fstatat(dirfd(stream), name, &status, AT_SYMLINK_NOFOLLOW) || !S_ISREG(status.st_mode))
    return false;
  *found = (entry){strtoull(name, NULL, 16), status.st_size,
                   status.st_mtim.tv_sec * NANOSECONDS_PER_SECOND + status.st_mtim.tv_nsec};
  return true;
}

/* Lists the files, and sets the ledger by them. */
static bool count(cache_ledger *ledger, byte_buffer *entries) {
  DIR *stream = opendir(ledger->folder->path);
  if (!stream)
    return false;
  bool is_whole = true;
  uint64_t used = sizeof(ledger_content);
  entry found;
  for (const struct dirent *item; is_whole && (item = readdir(stream));) {
    if (read_entry(stream, item->d_name, &found)) {
      used += found.size;
      is_whole = buffer_append(entries, &found, sizeof found, NULL) == STOKER_OK;
    }
  }
  closedir(stream);
  ledger->used = is_whole ? used : ledger->used;
  return is_whole;
}

static int oldest_first(const void *first, const void *second) {
  int64_t one = ((const entry *)first)->used_at, other = ((const entry *)second)->used_at;
  return (one > other) - (one < other);
}

static bool is_expected(const cache_folder *folder, uint64_t key) {
  for (size_t at = 0; at < folder->expected.size; at += sizeof key)
    if (load_u64(folder->expected.data + at) == key)
      return true;
  return false;
}

/* Counts afresh, and removes files until at most `target` is used, or none may go. */
static bool shrink(cache_ledger *ledger, uint64_t target, int64_t used_before) {
  byte_buffer list = {0};
  bool counted = count(ledger, &list);
  entry *entries = (entry *)list.data;
  size_t total = counted ? list.size / sizeof *entries : 0;
  if (total)
    qsort(entries, total, sizeof *entries, oldest_first);
  char path[PATH_MAX];
  for (size_t i = 0; i < total && ledger->used > target && entries[i].used_at < used_before; i++)
    if (!is_expected(ledger->folder, entries[i].key) &&
        path_of(ledger->folder, entries[i].key, path) && unlink(path) == 0)
      ledger->used -= entries[i].size;
  buffer_free(&list);
  return counted;
}

/* ---- The ledger ---- */

static bool save(const cache_ledger *ledger) {
  ledger_content content = {ledger->used, hash_bytes(&ledger->used, sizeof ledger->used, 0)};
  return pwrite(ledger->descriptor, &content, sizeof content, 0) == sizeof content;
}

static int lock_ledger(cache_folder *folder, cache_ledger *ledger) {
  char path[PATH_MAX];
  if (snprintf(path, sizeof path, "%s/" LEDGER_NAME, folder->path) >= PATH_MAX)
    return ENAMETOOLONG;
  *ledger = (cache_ledger){.folder = folder, .descriptor = open_file(path, true)};
  if (ledger->descriptor < 0)
    return errno;
  if (!cache_lock(ledger->descriptor, 0, 1)) {
    close(ledger->descriptor);
    return EWOULDBLOCK;
  }
  return 0;
}

static bool load(cache_ledger *ledger) {
  ledger_content content;
  if (pread(ledger->descriptor, &content, sizeof content, 0) != sizeof content ||
      content.check != hash_bytes(&content.used, sizeof content.used, 0))
    return shrink(ledger, UINT64_MAX, 0);
  ledger->used = content.used;
  return true;
}

static void mark_full(cache_folder *folder) {
  atomic_store(&folder->full_until, clock_now() + (int64_t)FULL_SECONDS * NANOSECONDS_PER_SECOND);
}

static bool is_full(cache_folder *folder) {
  return clock_now() < atomic_load(&folder->full_until);
}

bool ledger_take(cache_folder *folder, cache_ledger *ledger) {
  if (is_full(folder))
    return false;
  int failure = lock_ledger(folder, ledger);
  if (failure == EWOULDBLOCK && !io_is_given_up())
    mark_full(folder); /* so that a stopped process doesn't hold up every read */
  if (failure)
    return false;
  if (!is_full(folder) && load(ledger))
    return true;
  ledger_drop(ledger);
  return false;
}

static bool fits(const cache_ledger *ledger, uint64_t size) {
  return size <= ledger->folder->limit && ledger->used <= ledger->folder->limit - size;
}

bool ledger_charge(cache_ledger *ledger, uint64_t size) {
  cache_folder *folder = ledger->folder;
  if (!fits(ledger, size) && size <= folder->limit) {
    uint64_t most = folder->limit - size;
    shrink(ledger, most - most / SPARE_SHARE, folder->opened_at);
  }
  bool is_charged = fits(ledger, size);
  if (is_charged)
    ledger->used += size;
  else
    mark_full(folder);
  return save(ledger) && is_charged;
}

void ledger_drop(cache_ledger *ledger) {
  cache_unlock_and_close(ledger->descriptor);
}

/* ---- The folder ---- */

/* The ledger stays too high until the folder seems full. */
void cache_folder_remove(cache_folder *folder, io_identity identity) {
  char path[PATH_MAX];
  if (path_of(folder, key_of(identity), path) && unlink(path) == 0)
    atomic_store(&folder->full_until, 0);
}

int cache_folder_expect(cache_folder *folder, io_identity identity) {
  uint64_t key = key_of(identity);
  return buffer_append(&folder->expected, &key, sizeof key, NULL) == STOKER_OK ? 0 : ENOMEM;
}

static int trim(cache_folder *folder) {
  cache_ledger ledger;
  int failure = lock_ledger(folder, &ledger);
  if (failure)
    return failure;
  struct statvfs disk;
  bool is_default = !folder->limit;
  if (shrink(&ledger, is_default ? UINT64_MAX : folder->limit, INT64_MAX))
    save(&ledger);
  if (is_default && statvfs(folder->path, &disk) == 0)
    folder->limit = ((uint64_t)disk.f_bavail * disk.f_frsize + ledger.used) / 2;
  ledger_drop(&ledger);
  return 0;
}

stoker_status cache_folder_open(const char *path, uint64_t limit, cache_folder **opened,
                                stoker_error *error) {
  TRY(path_refuse_url(path, error));
  cache_folder *folder = malloc(sizeof *folder);
  if (!folder)
    return FAIL_MEMORY(error);
  *folder = (cache_folder){
      .path = path_absolute(path), .limit = limit, .opened_at = clock_read(CLOCK_REALTIME)};
  bool made;
  int failure = folder->path ? io_make_directories(&io_posix, folder->path, &made) : ENOMEM;
  if (!failure)
    failure = trim(folder);
  /* With a full disk or a stuck neighbour, it gives what it has. */
  if (failure && failure != ENOSPC && failure != EDQUOT && failure != EWOULDBLOCK) {
    cache_folder_close(folder);
    return io_status(failure, "use the cache", path, error);
  }
  *opened = folder;
  return STOKER_OK;
}

void cache_folder_close(cache_folder *folder) {
  if (!folder)
    return;
  free(folder->path);
  buffer_free(&folder->expected);
  free(folder);
}
