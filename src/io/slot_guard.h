/* Guards one slot of a cache: shared by many threads, or owned by one. Nobody needs to wait for it,
 * since a thread that is refused can do without the cache. So a slow read stalls no other thread,
 * and a forked child can't inherit a lock that nobody will release. Zero is a free guard. */
#ifndef STOKER_IO_SLOT_GUARD_H
#define STOKER_IO_SLOT_GUARD_H

#include <stdatomic.h>
#include <stdbool.h>

typedef atomic_int slot_guard; /* the number of sharers, or SLOT_OWNED */

enum { SLOT_OWNED = -1 };

static inline bool slot_is_free(slot_guard *guard) {
  return atomic_load(guard) == 0;
}

static inline bool slot_try_share(slot_guard *guard) {
  int sharers = atomic_load(guard);
  while (sharers != SLOT_OWNED)
    if (atomic_compare_exchange_weak(guard, &sharers, sharers + 1))
      return true;
  return false;
}

static inline void slot_unshare(slot_guard *guard) {
  atomic_fetch_sub(guard, 1);
}

static inline bool slot_try_own(slot_guard *guard) {
  int sharers = 0;
  return atomic_compare_exchange_strong(guard, &sharers, SLOT_OWNED);
}

/* The owner becomes the only sharer. */
static inline void slot_demote(slot_guard *guard) {
  atomic_store(guard, 1);
}

static inline void slot_disown(slot_guard *guard) {
  atomic_store(guard, 0);
}

#endif
