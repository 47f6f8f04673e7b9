/* Gets a remote source's items, many at once and in order, so that the threads that encode them
 * don't wait on the server. */
#ifndef STOKER_PACK_FETCHED_ITEMS_H
#define STOKER_PACK_FETCHED_ITEMS_H

#include "pack/source.h"

typedef struct fetched_items fetched_items;

/* It keeps `takers` threads busy, with about `budget` bytes. Stop it also after a failure. */
stoker_status fetched_items_start(const source *source, int takers, size_t budget,
                                  fetched_items **started, stoker_error *error);

/* As the source's `get`, on a cleared item, whose bytes `budget` admits. Each item must be taken
 * once, and none much before those ahead of it. */
stoker_status fetched_items_take(fetched_items *fetched, uint64_t number, const content *budget,
                                 source_item *item, stoker_error *error);

/* Once nobody takes any more. Does nothing to NULL. */
void fetched_items_stop(fetched_items *fetched);

#endif
