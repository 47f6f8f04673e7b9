#include "pack/fetched_items.h"

#include <stdlib.h>

#include "pack/ahead.h"

/* More items may wait than are on their way, so that one slow answer doesn't hold up the rest. */
enum { REQUESTS_PER_TAKER = 32, MOST_REQUESTS = 256, ITEMS_PER_REQUEST = 4 };

struct fetched_items {
  const source *source;
  ahead *ahead;
  size_t depth;
  source_item items[]; /* item n is at n % depth */
};

static stoker_status fetch_item(void *context, uint64_t number, content *budget,
                                stoker_error *error) {
  fetched_items *fetched = context;
  const source *source = fetched->source;
  source_item *item = &fetched->items[number % fetched->depth];
  TRY(item_clear(item, source->fields, source->field_count, budget, error));
  return source->get(source, number, item, error);
}

stoker_status fetched_items_start(const source *source, int takers, size_t budget,
                                  fetched_items **started, stoker_error *error) {
  int requests = MIN(MAX(takers * REQUESTS_PER_TAKER, USUAL_REQUESTS), MOST_REQUESTS);
  size_t depth = (size_t)requests * ITEMS_PER_REQUEST;
  fetched_items *made = *started = calloc(1, sizeof *made + depth * sizeof *made->items);
  if (!made)
    return FAIL_MEMORY(error);
  made->source = source;
  made->depth = depth;
  ahead_plan plan = {fetch_item, made, source->count, requests, depth, MAX(budget, 1)};
  return ahead_start(&plan, &made->ahead, error);
}

stoker_status fetched_items_take(fetched_items *fetched, uint64_t number, const content *budget,
                                 source_item *item, stoker_error *error) {
  stoker_status status = ahead_take(fetched->ahead, number, NULL, error);
  if (status == STOKER_ERROR_CANCELLED)
    return status;
  source_item *ready = &fetched->items[number % fetched->depth];
  size_t field_count = fetched->source->field_count, size = 0;
  for (size_t i = 0; ready->contents && i < field_count; i++)
    size += ready->contents[i].bytes.size;
  TRY(budget->admit(budget->context, size, error));
  item_free(item, field_count);
  *item = *ready;
  *ready = (source_item){0};
  ahead_release(fetched->ahead, number);
  return status;
}

void fetched_items_stop(fetched_items *fetched) {
  if (!fetched)
    return;
  ahead_stop(fetched->ahead);
  for (size_t i = 0; i < fetched->depth; i++)
    item_free(&fetched->items[i], fetched->source->field_count);
  free(fetched);
}
