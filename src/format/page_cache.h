/* A bounded cache of numbered pages. Any number of threads may use it at once, and none waits for
 * another. Its memory is touched only as pages come in. */
#ifndef STOKER_FORMAT_PAGE_CACHE_H
#define STOKER_FORMAT_PAGE_CACHE_H

#include <stdbool.h>

#include "base/error.h"

typedef struct page_cache page_cache;

/* NULL if memory runs out. */
page_cache *page_cache_create(uint64_t page_count, size_t page_size, size_t budget);
void page_cache_destroy(page_cache *cache);

typedef struct {
  uint64_t number;
  /* Reads the page, if the cache lacks it. A page that fails is not kept. */
  stoker_status (*load)(void *context, uint8_t *page, stoker_error *error);
  /* Takes what it needs from the page, which is valid only during the call. */
  stoker_status (*use)(void *context, const uint8_t *page, stoker_error *error);
  void *context;
} page_request;

/* Another thread may change the answer at once. It waits a little for one that is in the page's
 * place, since a no makes the caller fetch many pages. */
bool page_cache_holds(page_cache *cache, uint64_t number);

stoker_status page_cache_serve(page_cache *cache, const page_request *request, stoker_error *error);

#endif
