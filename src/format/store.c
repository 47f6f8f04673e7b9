#include "format/store.h"

#include <stdlib.h>

#include "format/page_cache.h"
#include "format/shard_reader.h"

enum { INDEX_CACHE_SIZE = 16 << 20 };

struct store {
  atomic_size_t holders;
  manifest manifest;
  shard_commons commons;
  shard_reader *shards;
  page_cache *index_pages;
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
    if (!store->shards[i].path)
      return false;
    records += entry->records;
    *pages += page_count(entry->records);
    store->fingerprint = hash_bytes(&entry->id, sizeof entry->id, store->fingerprint);
  }
  return true;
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
  if (absolute && store->commons.directory && store->commons.files && store->shards &&
      make_readers(store, absolute, &pages)) {
    size_t page_size = index_size(PAGE_RECORDS, sizeof(index_row) + manifest->schema.columns_size);
    store->index_pages = page_cache_create(pages, page_size, INDEX_CACHE_SIZE);
  }
  free(absolute);
  return store->index_pages ? STOKER_OK : FAIL_MEMORY(error);
}

static void destroy(store *store) {
  for (size_t i = 0; store->shards && i < store->manifest.shard_count; i++)
    shard_reader_free(&store->shards[i]);
  free(store->shards);
  page_cache_destroy(store->index_pages);
  class_map_list_free(&store->commons.class_maps);
  file_cache_destroy(store->commons.files);
  free(store->commons.directory);
  manifest_free(&store->manifest);
  free(store);
}

stoker_status store_open_with(const io_table *io, const char *path, store **opened,
                              stoker_error *error) {
  *opened = NULL;
  store *store = calloc(1, sizeof *store);
  if (!store)
    return FAIL_MEMORY(error);
  atomic_init(&store->holders, 1);
  stoker_status status = set_up(store, io, path, error);
  if (status == STOKER_OK)
    *opened = store;
  else
    destroy(store);
  return status;
}

stoker_status store_open(const char *path, store **opened, stoker_error *error) {
  return store_open_with(&io_posix, path, opened, error);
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

static page_request request_for(lookup *at) {
  return (page_request){
      .number = at->shard->first_page + at->page, .load = load_page, .context = at};
}

/* Its messages give the cause alone. */
static stoker_status read_key(store *store, uint64_t record, char key[STOKER_KEY_SIZE],
                              stoker_error *error) {
  key[0] = '\0';
  key_page_place place = {0};
  lookup at = locate(store, record, &place);
  page_request request = request_for(&at);
  request.use = take_key_page_place;
  TRY(page_cache_serve(store->index_pages, &request, error));
  key_page page = {0};
  stoker_status status = shard_read_key_page(at.shard, at.page, place, &page, error);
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
  page_request request = request_for(&at);
  request.use = take_row;
  stoker_status status = page_cache_serve(store->index_pages, &request, error);
  return status == STOKER_OK ? status : store_blame(store, record, status, error);
}

stoker_status store_key(store *store, uint64_t record, char key[STOKER_KEY_SIZE],
                        stoker_error *error) {
  stoker_status status = read_key(store, record, key, error);
  return status == STOKER_OK ? status : store_blame(store, record, status, error);
}

stoker_status store_map_classes(store *store, const store_row *row, size_t field, uint32_t *places,
                                size_t count, stoker_error *error) {
  const shard_reader *shard = locate(store, row->record, NULL).shard;
  return class_map_places(shard->facts->classes, field, places, count, error);
}

void store_will_need(store *store, const store_row *row) {
  (void)store;
  shard_will_need(row->place.shard, row->place.offset, row->place.size);
}

stoker_status store_blame(store *store, uint64_t record, stoker_status status,
                          stoker_error *error) {
  char key[STOKER_KEY_SIZE];
  read_key(store, record, key, NULL);
  name_record(record, (byte_span){(const uint8_t *)key, strlen(key)}, error);
  return shard_blame(locate(store, record, NULL).shard, status, error);
}
