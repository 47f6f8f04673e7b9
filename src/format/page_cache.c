#include "format/page_cache.h"

#include <stdlib.h>

#include "base/bytes.h"
#include "io/io.h"
#include "io/slot_guard.h"

/* Page n can only be in slot n % slot_count, so pages that fit the budget never evict each other.
 */
typedef struct {
  slot_guard guard;
  bool is_filled;
  uint64_t number;
} page_slot;

struct page_cache {
  size_t slot_count, page_size;
  uint8_t *pages;
  page_slot slots[];
};

page_cache *page_cache_create(uint64_t page_count, size_t page_size, size_t budget) {
  size_t slot_count = MAX(MIN(page_count, budget / page_size), 1);
  page_cache *cache = calloc(1, sizeof *cache + slot_count * sizeof *cache->slots);
  if (!cache || !(cache->pages = malloc(slot_count * page_size))) {
    free(cache);
    return NULL;
  }
  cache->slot_count = slot_count;
  cache->page_size = page_size;
  return cache;
}

void page_cache_destroy(page_cache *cache) {
  if (cache)
    free(cache->pages);
  free(cache);
}

static stoker_status serve_uncached(const page_cache *cache, const page_request *request,
                                    stoker_error *error) {
  uint8_t *page = malloc(cache->page_size);
  if (!page)
    return FAIL_MEMORY(error);
  stoker_status status = request->load(request->context, page, error);
  if (status == STOKER_OK)
    status = request->use(request->context, page, error);
  free(page);
  return status;
}

static bool share_if_holds(page_slot *slot, uint64_t number) {
  if (!slot_try_share(&slot->guard))
    return false;
  if (slot->is_filled && slot->number == number)
    return true;
  slot_unshare(&slot->guard);
  return false;
}

bool page_cache_holds(page_cache *cache, uint64_t number) {
  enum { LONGEST_WAIT_MS = 50 };
  page_slot *slot = &cache->slots[number % cache->slot_count];
  for (int waited = 0; !share_if_holds(slot, number); waited++)
    if (slot_is_free(&slot->guard) || waited == LONGEST_WAIT_MS || !io_pause(1))
      return false;
  slot_unshare(&slot->guard);
  return true;
}

stoker_status page_cache_serve(page_cache *cache, const page_request *request,
                               stoker_error *error) {
  size_t place = request->number % cache->slot_count;
  page_slot *slot = &cache->slots[place];
  uint8_t *page = cache->pages + place * cache->page_size;
  stoker_status status = STOKER_OK;
  if (!share_if_holds(slot, request->number)) {
    if (!slot_try_own(&slot->guard))
      return serve_uncached(cache, request, error);
    status = request->load(request->context, page, error);
    slot->number = request->number;
    slot->is_filled = status == STOKER_OK;
    slot_demote(&slot->guard);
  }
  if (status == STOKER_OK)
    status = request->use(request->context, page, error);
  slot_unshare(&slot->guard);
  return status;
}
