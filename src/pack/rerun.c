#include "pack/rerun.h"

#include <stdlib.h>

#include "base/hash.h"
#include "format/json.h"
#include "format/shard_reader.h"
#include "pack/options.h"

stoker_status run_describe(const stoker_pack_options *options, const schema *fields, int64_t items,
                           json_t **run, stoker_error *error) {
  byte_buffer description = {0};
  stoker_status status = schema_describe(fields, &description, error);
  uint64_t hash = hash_bytes(description.data, description.size, 0);
  buffer_free(&description);
  TRY(status);
  *run = json_pack("{ss, sI, so, si, si, so, sI}",                                          //
                   "store", pack_store_name(options->store),                                //
                   "shard_size", (json_int_t)options->shard_size,                           //
                   "shuffle", options->shuffle ? hash_to_json(options->seed) : json_null(), //
                   "max_side", options->max_side, "quality", options->quality,              //
                   "fields", hash_to_json(hash), "files", (json_int_t)items);
  return *run ? STOKER_OK : FAIL_MEMORY(error);
}

stoker_status run_hash(json_t *run, uint64_t seed, uint64_t *hash, stoker_error *error) {
  byte_buffer text = {0};
  stoker_status status = append_json(&text, json_incref(run), error);
  *hash = hash_bytes(text.data, text.size, seed);
  buffer_free(&text);
  return status;
}

stoker_status run_set_part(json_t *run, const stoker_pack_options *options, const schema *fields,
                           uint64_t identity, stoker_error *error) {
  /* The count of files is the one member in which the parts differ. */
  json_t *shared = json_copy(run);
  stoker_status status = json_object_set_new(shared, "files", json_integer(options->part_count))
                             ? FAIL_MEMORY(error)
                             : run_hash(shared, identity, &identity, error);
  json_decref(shared);
  TRY(status);
  json_t *part = json_pack("{si, si, so, s[]}", "number", options->part, "count",
                           options->part_count, "of", hash_to_json(identity), "ordered");
  if (json_object_set_new(run, "part", part))
    return FAIL_MEMORY(error);
  for (size_t i = 0; i < fields->field_count; i++)
    if (json_array_append_new(json_object_get(part, "ordered"),
                              json_integer((json_int_t)fields->fields[i].class_count)))
      return FAIL_MEMORY(error);
  return STOKER_OK;
}

stoker_status run_set_hash(json_t *run, uint64_t hash, stoker_error *error) {
  return json_object_set_new(run, "source", hash_to_json(hash)) ? FAIL_MEMORY(error) : STOKER_OK;
}

stoker_status run_set_counts(json_t *run, int64_t records, int64_t shrunk, stoker_error *error) {
  bool failed = json_object_set_new(run, "records", json_integer(records)) ||
                json_object_set_new(run, "shrunk", json_integer(shrunk));
  return failed ? FAIL_MEMORY(error) : STOKER_OK;
}

uint64_t runs_count_shrunk(const manifest *manifest) {
  uint64_t total = 0, shrunk;
  for (size_t i = 0; i < json_array_size(manifest->packs); i++)
    if (member_count(json_array_get(manifest->packs, i), "shrunk", manifest->records - total,
                     &shrunk))
      total += shrunk;
  return total;
}

static bool agrees(json_t *run, const json_t *earlier) {
  const char *name;
  json_t *value;
  json_object_foreach(run, name, value) {
    if (!json_equal(value, json_object_get(earlier, name)))
      return false;
  }
  return true;
}

int64_t run_find(const store *store, json_t *run, bool may_be_part) {
  const manifest *manifest = store_manifest(store);
  for (size_t i = 0; i < json_array_size(manifest->packs); i++) {
    const json_t *earlier = json_array_get(manifest->packs, i);
    uint64_t records;
    if (agrees(run, earlier) && member_count(earlier, "records", manifest->records, &records) &&
        (may_be_part || records == manifest->records))
      return (int64_t)records;
  }
  return -1;
}

bool store_has_all_shards(store *store) {
  for (size_t i = 0; i < store_manifest(store)->shard_count; i++)
    if (shard_load(store_shard(store, i), NULL) != STOKER_OK)
      return false;
  return true;
}

static int compare_hashes(const void *left, const void *right) {
  uint64_t a = load_u64(left), b = load_u64(right);
  return (a > b) - (a < b);
}

stoker_status keys_gather(store *store, byte_buffer *hashes, stoker_error *error) {
  char key[STOKER_KEY_SIZE];
  for (uint64_t record = 0; record < store_size(store); record++) {
    TRY(store_key(store, record, key, error));
    uint64_t hash = hash_bytes(key, strlen(key), 0);
    TRY(buffer_append(hashes, &hash, sizeof hash, error));
  }
  if (hashes->size)
    qsort(hashes->data, hashes->size / sizeof(uint64_t), sizeof(uint64_t), compare_hashes);
  return STOKER_OK;
}

bool keys_have(const byte_buffer *hashes, byte_span key) {
  if (hashes->size == 0)
    return false;
  uint64_t hash = hash_bytes(key.data, key.size, 0);
  return bsearch(&hash, hashes->data, hashes->size / sizeof hash, sizeof hash, compare_hashes);
}
