/* Reads many index pages or key pages at once, into a cache, for storage where each read costs a
 * seek or a request. Any number of threads may. Messages give the cause alone. */
#ifndef STOKER_FORMAT_PAGE_RUNS_H
#define STOKER_FORMAT_PAGE_RUNS_H

#include "format/page_cache.h"
#include "format/shard_reader.h"

enum { PAGE_RUN_SIZE = 256 << 10 };

/* Reads those of the shard's pages from `first` up to `end` that the cache lacks, and keeps the
 * intact ones. A damaged page is no failure. */
stoker_status page_runs_load_index(page_cache *pages, shard_reader *shard, uint64_t first,
                                   uint64_t end, stoker_error *error);

/* As shard_read_key_page, through a cache whose pages have PAGE_RUN_SIZE bytes. */
stoker_status page_runs_read_keys(page_cache *runs, shard_reader *shard, uint64_t number,
                                  key_page_place place, key_page *keys, stoker_error *error);

#endif
