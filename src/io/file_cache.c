#include "io/file_cache.h"

#include <stdlib.h>
#include <time.h>

#include "io/slot_guard.h"

enum { OPEN_ATTEMPTS = 1000, PAUSE_NANOSECONDS = 1000000 };

/* File n can only be in slot n % slot_count. For shuffled and for sequential reading alike, that
 * misses no more often than evicting the least recently used would. */
typedef struct {
  _Alignas(64) slot_guard guard;
  atomic_bool is_stale; /* its file is lent no more, and goes when the next one comes */
  bool is_open;
  file_loan held;
} file_slot;

struct file_cache {
  const io_table *io;
  size_t slot_count, process_limit;
  file_slot slots[];
};

static atomic_size_t files_in_all_caches;

file_cache *file_cache_create(const io_table *io, size_t file_count) {
  size_t limit = io_descriptor_limit();
  size_t slot_count = MAX(MIN(file_count, limit / 4), 1);
  size_t size = sizeof(file_cache) + slot_count * sizeof(file_slot);
  file_cache *cache = aligned_alloc(_Alignof(file_cache), size);
  if (!cache)
    return NULL;
  memset(cache, 0, size);
  cache->io = io;
  cache->slot_count = slot_count;
  cache->process_limit = limit / 2;
  return cache;
}

/* False if there was no file to close. */
static bool close_idle_files(file_cache *cache) {
  bool closed = false;
  for (file_slot *slot = cache->slots; slot < cache->slots + cache->slot_count; slot++) {
    if (!slot_try_own(&slot->guard))
      continue;
    if (slot->is_open) {
      cache->io->close(cache->io, slot->held.file);
      atomic_fetch_sub(&files_in_all_caches, 1);
      slot->is_open = false;
      closed = true;
    }
    slot_disown(&slot->guard);
  }
  return closed;
}

void file_cache_destroy(file_cache *cache) {
  if (cache)
    close_idle_files(cache);
  free(cache);
}

/* The trainer, or many threads at once, may have taken the last descriptor. */
static int open_patiently(file_cache *cache, const char *path, file_loan *loan) {
  for (int attempt = 1;; attempt++) {
    int failure = cache->io->open(cache->io, path, &loan->file, &loan->size);
    if ((failure != EMFILE && failure != ENFILE) || attempt == OPEN_ATTEMPTS)
      return failure;
    if (!close_idle_files(cache))
      nanosleep(&(struct timespec){.tv_nsec = PAUSE_NANOSECONDS}, NULL);
  }
}

int file_cache_borrow(file_cache *cache, size_t number, const char *path, file_loan *loan) {
  file_slot *slot = &cache->slots[number % cache->slot_count];
  if (slot_try_share(&slot->guard)) {
    if (slot->is_open && slot->held.number == number && !atomic_load(&slot->is_stale)) {
      *loan = slot->held;
      return 0;
    }
    slot_unshare(&slot->guard);
  }
  *loan = (file_loan){.io = cache->io, .number = number};
  return open_patiently(cache, path, loan);
}

static bool claim_descriptor(const file_cache *cache) {
  if (atomic_fetch_add(&files_in_all_caches, 1) < cache->process_limit)
    return true;
  atomic_fetch_sub(&files_in_all_caches, 1);
  return false;
}

void file_cache_return(file_cache *cache, const file_loan *loan, bool keep) {
  file_slot *slot = &cache->slots[loan->number % cache->slot_count];
  if (loan->is_cached) {
    slot_unshare(&slot->guard);
    return;
  }
  io_file spare = loan->file;
  bool has_spare = true;
  if (keep && slot_try_own(&slot->guard)) {
    if (slot->is_open || claim_descriptor(cache)) {
      spare = slot->held.file;
      has_spare = slot->is_open;
      slot->held = *loan;
      slot->held.is_cached = slot->is_open = true;
      atomic_store(&slot->is_stale, false);
    }
    slot_disown(&slot->guard);
  }
  if (has_spare)
    cache->io->close(cache->io, spare);
}

void file_cache_forget(file_cache *cache, size_t number) {
  atomic_store(&cache->slots[number % cache->slot_count].is_stale, true);
}
