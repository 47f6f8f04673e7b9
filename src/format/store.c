#include "format/store.h"

#include <stdlib.h>

#include "format/page_runs.h"

enum {
  INDEX_CACHE_SIZE = 16 << 20,
  /* Where a miss costs a request. This holds the index of two million photos. */
  REMOTE_INDEX_CACHE_SIZE = 96 << 20,
  REMOTE_KEY_CACHE_SIZE = 64 << 20,
  /* One who has fetched this many pages singly is likely to want them all. */
  SINGLE_PAGES = 8
};

struct store {
  atomic_size_t holders;
  bool owns_io;
  manifest manifest;
  shard_commons commons;
  shard_reader *shards;
  page_cache *index_pages, *key_runs; /* the second only if it is remote */
  uint64_t pages_in_run;
  bool holds_whole_index;
  atomic_uint index_misses, keys_read;
  uint64_t fingerprint;
};

/* ---- Opening and closing ---- */

/* False if memory runs out. */
static bool make_readers(store *store, const char *absolute, uint64_t *pages) {
  uint64_t records = 0;
  for (size_t i = 0; i < store->manifest.shard_count; i++) {
    const shard_entry *entry = &store->manifest.shards[i];
    store->shards[i] = (shard_reader){.commons = &store->commons,
                                      .entry = entry,
                                      .path = path_join(absolute, entry->name),
                                      .number = i,
                                      .first_record = records,
                                      .first_page = *pages};
    io_identity identity = {.size = entry->bytes,
                            .id = entry->id,
                            .id_at =
                                entry->bytes - sizeof(shard_footer) + offsetof(shard_footer, id)};
    if (!store->shards[i].path || io_expect(store->commons.io, store->shards[i].path, identity))
      return false;
    records += entry->records;
    *pages += page_count(entry->records);
    store->fingerprint = hash_bytes(&entry->id, sizeof entry->id, store->fingerprint);
  }
  return true;
}

/* False if memory runs out. */
static bool make_caches(store *store, uint64_t pages) {
  size_t row_size = sizeof(index_row) + store->manifest.schema.columns_size;
  size_t page_size = index_size(PAGE_RECORDS, row_size);
  size_t budget = store->commons.io->is_remote ? REMOTE_INDEX_CACHE_SIZE : INDEX_CACHE_SIZE;
  store->pages_in_run = PAGE_RUN_SIZE / page_size;
  store->holds_whole_index = pages <= budget / page_size;
  store->index_pages = page_cache_create(pages, page_size, budget);
  if (store->commons.io->is_remote)
    store->key_runs = page_cache_create(pages, PAGE_RUN_SIZE, REMOTE_KEY_CACHE_SIZE);
  return store->index_pages && (store->key_runs || !store->commons.io->is_remote);
}

static stoker_status set_up(store *store, const io_table *io, const char *path,
                            stoker_error *error) {
  TRY(manifest_read(io, path, &store->manifest, error));
  const manifest *manifest = &store->manifest;
  store->commons.class_maps.schema = &manifest->schema;
  store->commons.directory = strdup(path);
  store->commons.files = file_cache_create(io, manifest->shard_count);
  store->shards = calloc(manifest->shard_count + 1, sizeof *store->shards);

  /* Shards are opened later, when the program may be in another directory. */
  char *absolute = path_absolute(path);
  uint64_t pages = 0;
  bool is_made = absolute && store->commons.directory && store->commons.files && store->shards &&
                 make_readers(store, absolute, &pages) && make_caches(store, pages);
  free(absolute);
  return is_made ? STOKER_OK : FAIL_MEMORY(error);
}

static void destroy(store *store) {
  for (size_t i = 0; store->shards && i < store->manifest.shard_count; i++)
    shard_reader_free(&store->shards[i]);
  free(store->shards);
  page_cache_destroy(store->index_pages);
  page_cache_destroy(store->key_runs);
  class_map_list_free(&store->commons.class_maps);
  file_cache_destroy(store->commons.files);
  free(store->commons.directory);
  manifest_free(&store->manifest);
  if (store->owns_io)
    io_release(store->commons.io);
  free(store);
}

stoker_status store_open_with(const io_table *io, const char *path, store **opened,
                              stoker_error *error) {
  *opened = NULL;
  store *store = calloc(1, sizeof *store);
  if (!store)
    return FAIL_MEMORY(error);
  atomic_init(&store->holders, 1);
  store->commons.io = io;
  stoker_status status = set_up(store, io, path, error);
  if (status == STOKER_OK)
    *opened = store;
  else
    destroy(store);
  return status;
}

stoker_status store_connect(const char *path, const stoker_dataset_options *options, store **opened,
                            stoker_error *error) {
  *opened = NULL;
  const io_table *io;
  char *name;
  TRY(io_connect(path, options, &io, &name, error));
  stoker_status status = store_open_with(io, name, opened, error);
  if (status == STOKER_OK)
    (*opened)->owns_io = true;
  else
    io_release(io);
  free(name);
  return status;
}

stoker_status store_open(const char *path, store **opened, stoker_error *error) {
  return store_connect(path, NULL, opened, error);
}

void store_retain(store *store) {
  atomic_fetch_add(&store->holders, 1);
}

void store_release(store *store) {
  if (store && atomic_fetch_sub(&store->holders, 1) == 1)
    destroy(store);
}

const char *store_path(const store *store) {
  return store->commons.directory;
}
const io_table *store_io(const store *store) {
  return store->commons.io;
}
const schema *store_schema(const store *store) {
  return &store->manifest.schema;
}
uint64_t store_size(const store *store) {
  return store->manifest.records;
}
uint64_t store_fingerprint(const store *store) {
  return store->fingerprint;
}
const manifest *store_manifest(const store *store) {
  return &store->manifest;
}
shard_reader *store_shard(store *store, size_t number) {
  return &store->shards[number];
}

/* ---- Finding records ---- */

/* One record's place in the index, and where to put what is found there. */
typedef struct {
  shard_reader *shard;
  uint64_t page;
  size_t row;
  void *result;
} lookup;

static lookup locate(store *store, uint64_t record, void *result) {
  size_t low = 0, high = store->manifest.shard_count;
  while (high - low > 1) {
    size_t middle = low + (high - low) / 2;
    if (store->shards[middle].first_record <= record)
      low = middle;
    else
      high = middle;
  }
  uint64_t within = record - store->shards[low].first_record;
  return (lookup){&store->shards[low], within / PAGE_RECORDS, within % PAGE_RECORDS, result};
}

const shard_reader *store_shard_of(store *store, uint64_t record) {
  return locate(store, record, NULL).shard;
}

static stoker_status load_page(void *context, uint8_t *page, stoker_error *error) {
  const lookup *at = context;
  TRY(shard_load(at->shard, error));
  return shard_read_index_page(at->shard, at->page, page, error);
}

static stoker_status take_row(void *context, const uint8_t *page, stoker_error *error) {
  const lookup *at = context;
  store_row *row = at->result;
  return shard_decode_row(at->shard, page, at->row, &row->place, row->columns, error);
}

static stoker_status take_key_page_place(void *context, const uint8_t *page, stoker_error *error) {
  (void)error;
  const lookup *at = context;
  memcpy(at->result, page, sizeof(key_page_place));
  return STOKER_OK;
}

record_range store_index_run(store *store, uint64_t record) {
  const shard_reader *shard = store_shard_of(store, record);
  uint64_t length = store->pages_in_run * PAGE_RECORDS;
  uint64_t first = record - (record - shard->first_record) % length;
  return (record_range){first, MIN(first + length, shard->first_record + shard->entry->records)};
}

stoker_status store_load_index(store *store, record_range records, stoker_error *error) {
  lookup first = locate(store, records.first, NULL), last = locate(store, records.end - 1, NULL);
  return page_runs_load_index(store->index_pages, first.shard, first.page, last.page + 1, error);
}

bool store_holds_row(store *store, uint64_t record) {
  lookup at = locate(store, record, NULL);
  return page_cache_holds(store->index_pages, at.shard->first_page + at.page);
}

bool store_holds_whole_index(const store *store) {
  return store->holds_whole_index;
}

/* Counts one more, until there have been enough. */
static bool has_had_many(atomic_uint *count) {
  return atomic_load(count) >= SINGLE_PAGES || atomic_fetch_add(count, 1) >= SINGLE_PAGES;
}

static stoker_status use_index_page(store *store, lookup *at,
                                    stoker_status (*use)(void *, const uint8_t *, stoker_error *),
                                    stoker_error *error) {
  page_request request = {at->shard->first_page + at->page, load_page, use, at};
  /* An index of one run comes with the footer, which saves a request. */
  bool is_one_run = page_count(at->shard->entry->records) <= store->pages_in_run;
  if (store->commons.io->is_remote && !page_cache_holds(store->index_pages, request.number) &&
      (is_one_run || has_had_many(&store->index_misses))) {
    uint64_t record = at->shard->first_record + at->page * PAGE_RECORDS;
    TRY(store_load_index(store, store_index_run(store, record), error));
  }
  return page_cache_serve(store->index_pages, &request, error);
}

/* Its messages give the cause alone. */
static stoker_status read_key(store *store, uint64_t record, char key[STOKER_KEY_SIZE],
                              stoker_error *error) {
  key[0] = '\0';
  key_page_place place = {0};
  lookup at = locate(store, record, &place);
  TRY(use_index_page(store, &at, take_key_page_place, error));
  key_page page = {0};
  stoker_status status =
      store->key_runs && has_had_many(&store->keys_read)
          ? page_runs_read_keys(store->key_runs, at.shard, at.page, place, &page, error)
          : shard_read_key_page(at.shard, at.page, place, &page, error);
  if (status == STOKER_OK) {
    memcpy(key, page.keys[at.row].data, page.keys[at.row].size);
    key[page.keys[at.row].size] = '\0';
  }
  buffer_free(&page.bytes);
  return status;
}

stoker_status store_find(store *store, uint64_t record, store_row *row, stoker_error *error) {
  row->record = record;
  lookup at = locate(store, record, row);
  stoker_status status = use_index_page(store, &at, take_row, error);
  return status == STOKER_OK ? status : store_blame(store, record, status, error);
}

stoker_status store_key(store *store, uint64_t record, char key[STOKER_KEY_SIZE],
                        stoker_error *error) {
  stoker_status status = read_key(store, record, key, error);
  return status == STOKER_OK ? status : store_blame(store, record, status, error);
}

stoker_status store_map_classes(store *store, const store_row *row, size_t field, uint32_t *places,
                                size_t count, stoker_error *error) {
  const shard_reader *shard = store_shard_of(store, row->record);
  return class_map_places(shard->facts->classes, field, places, count, error);
}

void store_will_need(store *store, const store_row *row) {
  (void)store;
  shard_will_need(row->place.shard, row->place.offset, row->place.size);
}

stoker_status store_blame(store *store, uint64_t record, stoker_status status,
                          stoker_error *error) {
  char key[STOKER_KEY_SIZE];
  key[0] = '\0';
  /* A server that has just failed every retry would only fail them all again. */
  if (status != STOKER_ERROR_IO || !store->commons.io->is_remote)
    read_key(store, record, key, NULL);
  name_record(record, (byte_span){(const uint8_t *)key, strlen(key)}, error);
  return shard_blame(store_shard_of(store, record), status, error);
}
