#include "format/page_runs.h"

/* ---- Index pages ---- */

typedef struct {
  const shard_reader *shard;
  const byte_buffer *bytes;
  uint64_t first; /* the page that those start with */
  uint64_t page;
} index_run;

static stoker_status copy_page(void *context, uint8_t *page, stoker_error *error) {
  const index_run *run = context;
  uint64_t at = shard_index_page_at(run->shard, run->page);
  memcpy(page, run->bytes->data + (at - shard_index_page_at(run->shard, run->first)),
         shard_index_page_at(run->shard, run->page + 1) - at);
  return shard_check_index_page(run->shard, run->page, page, error);
}

static stoker_status take_nothing(void *context, const uint8_t *page, stoker_error *error) {
  (void)context, (void)page, (void)error;
  return STOKER_OK;
}

/* The footer follows the index, whose size the manifest tells, so one read may bring both. */
static stoker_status read_pages(shard_reader *shard, uint64_t first, uint64_t end,
                                byte_buffer *bytes, stoker_error *error) {
  const shard_entry *entry = shard->entry;
  if (!shard_is_loaded(shard) && end == page_count(entry->records)) {
    size_t row_size = sizeof(index_row) + shard->commons->class_maps.schema->columns_size;
    uint64_t size = index_size(entry->records - first * PAGE_RECORDS, row_size);
    uint64_t with_footer = size + sizeof(shard_footer);
    if (with_footer <= entry->bytes) {
      TRY(shard_read_buffer(shard, entry->bytes - with_footer, with_footer, bytes, error));
      return shard_load_from(shard, bytes->data + size, error);
    }
  }
  TRY(shard_load(shard, error));
  uint64_t at = shard_index_page_at(shard, first);
  return shard_read_buffer(shard, at, shard_index_page_at(shard, end) - at, bytes, error);
}

stoker_status page_runs_load_index(page_cache *pages, shard_reader *shard, uint64_t first,
                                   uint64_t end, stoker_error *error) {
  while (first < end && page_cache_holds(pages, shard->first_page + first))
    first++;
  while (first < end && page_cache_holds(pages, shard->first_page + end - 1))
    end--;
  if (first == end)
    return STOKER_OK;
  byte_buffer bytes = {0};
  stoker_status status = read_pages(shard, first, end, &bytes, error);
  index_run run = {shard, &bytes, .first = first, .page = first};
  for (; status == STOKER_OK && run.page < end; run.page++) {
    page_request request = {shard->first_page + run.page, copy_page, take_nothing, &run};
    (void)page_cache_serve(pages, &request, NULL);
  }
  buffer_free(&bytes);
  return status;
}

/* ---- Key pages ---- */

/* Runs are counted from the description, after which the key pages lie. */
typedef struct {
  shard_reader *shard;
  uint64_t offset; /* of the run */
  key_page_place place;
  byte_buffer *taken;
} key_run;

static stoker_status load_keys(void *context, uint8_t *bytes, stoker_error *error) {
  const key_run *run = context;
  uint64_t left = shard_footer_of(run->shard)->index_at - run->offset;
  return shard_read(run->shard, run->offset, bytes, MIN(left, PAGE_RUN_SIZE), error);
}

static stoker_status take_keys(void *context, const uint8_t *bytes, stoker_error *error) {
  const key_run *run = context;
  size_t at = run->place.offset + run->taken->size - run->offset;
  size_t size = MIN(run->place.size - run->taken->size, PAGE_RUN_SIZE - at);
  return buffer_append(run->taken, bytes + at, size, error);
}

stoker_status page_runs_read_keys(page_cache *runs, shard_reader *shard, uint64_t number,
                                  key_page_place place, key_page *keys, stoker_error *error) {
  enum { SHARD_SHIFT = 32 };
  uint64_t start = shard_footer_of(shard)->description_at;
  if (place.offset >= start && shard_key_page_fits(shard, place)) {
    keys->bytes.size = 0;
    for (uint64_t i = (place.offset - start) / PAGE_RUN_SIZE; keys->bytes.size < place.size; i++) {
      key_run run = {shard, start + i * PAGE_RUN_SIZE, place, &keys->bytes};
      /* Both halves have the shard, so that the cache's slots are used evenly. */
      uint64_t name = (shard->number << SHARD_SHIFT) + shard->number + i;
      TRY(page_cache_serve(runs, &(page_request){name, load_keys, take_keys, &run}, error));
    }
    if (shard_check_key_page(shard, number, place, keys, NULL) == STOKER_OK)
      return STOKER_OK;
  }
  /* Runs are kept unchecked, so a fault is looked for afresh. */
  return shard_read_key_page(shard, number, place, keys, error);
}
