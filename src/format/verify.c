#include "format/verify.h"

#include <inttypes.h>
#include <stdlib.h>

#include "format/json.h"
#include "format/shard_reader.h"

/* Stands for the end of a part that damage has hidden. */
#define UNKNOWN UINT64_MAX

typedef struct {
  const verify_hooks *hooks;
  record_inspector inspector;
  shard_reader *shard;
  bool is_damaged, is_remote;
  hash_stream *id;
  uint64_t hashed_end, records_end, keys_end; /* where each has got to in the shard */
  byte_buffer bytes, index_page;
  key_page keys;
  store_row row;
  record_reader record;
  stoker_error cause;
} checker;

/* Reports `cause` if the status is damage. Gives what must stop the whole check, if anything. */
static stoker_status note(checker *checker, stoker_status status) {
  if (status == STOKER_OK || status == STOKER_ERROR_MEMORY)
    return status;
  checker->is_damaged = true;
  shard_blame(checker->shard, status, &checker->cause);
  /* A network that fails says nothing of the records, and each would wait out its retries. */
  if (status == STOKER_ERROR_IO && checker->is_remote && checker->id)
    return status;
  checker->hooks->report(checker->hooks->context, checker->cause.message);
  return STOKER_OK;
}

/* The same, for damage that touches these records of the shard. */
static stoker_status note_records(checker *checker, stoker_status status, uint64_t first,
                                  uint64_t count) {
  if (status != STOKER_OK)
    name_records(checker->shard->first_record + first, count, &checker->cause);
  return note(checker, status);
}

static stoker_status tell_progress(checker *checker, uint64_t records_done) {
  const verify_hooks *hooks = checker->hooks;
  if (hooks->progress &&
      hooks->progress(hooks->context, checker->shard->first_record + records_done))
    return FAIL(&checker->cause, STOKER_ERROR_CANCELLED, "the check was cancelled");
  return STOKER_OK;
}

/* An intact shard is read once and in order, so its id is hashed along the way. */
static stoker_status read_and_hash(void *context, uint64_t offset, void *to, size_t size,
                                   stoker_error *error) {
  checker *checker = context;
  TRY(shard_read(checker->shard, offset, to, size, error));
  if (offset == checker->hashed_end) {
    hash_stream_add(checker->id, to, size);
    checker->hashed_end += size;
  }
  return STOKER_OK;
}

static stoker_status read_block(checker *checker, uint64_t offset, size_t size) {
  TRY(buffer_reserve(&checker->bytes, size, &checker->cause));
  return read_and_hash(checker, offset, checker->bytes.data, size, &checker->cause);
}

static stoker_status check_header(checker *checker) {
  stoker_error *error = &checker->cause;
  const shard_footer *footer = shard_footer_of(checker->shard);
  shard_header header;
  TRY(shard_read(checker->shard, 0, &header, sizeof header, error));
  uint64_t size = sizeof header + header.description_size + CHECKSUM_SIZE;
  bool fits =
      size <= footer->description_at && check_json_size(header.description_size, NULL) == STOKER_OK;
  if (fits)
    TRY(read_block(checker, 0, size));
  if (!fits || !block_is_intact(checker->bytes.data, size, 0))
    return FAIL(error, STOKER_ERROR_CORRUPT, "the shard's header fails its checksum");
  checker->records_end = size;
  if (header.magic != SHARD_MAGIC || header.version != footer->version ||
      header.salt != footer->salt)
    return FAIL(error, STOKER_ERROR_CORRUPT, "the shard's header and footer disagree");

  byte_span description = {checker->bytes.data + sizeof header, header.description_size};
  const class_map *map;
  stoker_status status =
      class_map_add(&checker->shard->commons->class_maps, description, &map, error);
  if (status != STOKER_OK)
    error_prepend(error, "the shard's early description: ");
  return status;
}

/* `key` is empty if the key page is damaged. */
static stoker_status check_record(checker *checker, size_t row, byte_span key) {
  stoker_error *error = &checker->cause;
  const uint8_t *page = checker->index_page.data;
  uint64_t expected_at = checker->records_end;
  checker->records_end = UNKNOWN;
  record_place *place = &checker->row.place;
  TRY(shard_decode_row(checker->shard, page, row, place, checker->row.columns, error));
  checker->records_end = place->offset + place->size;
  if (expected_at != UNKNOWN && place->offset != expected_at)
    return FAIL(error, STOKER_ERROR_CORRUPT, "it doesn't start where the part before it ends");

  place->read = read_and_hash;
  place->shard = checker;
  TRY((checker->inspector.inspect ? record_open_whole : record_open)(&checker->record, place,
                                                                     error));
  if (memcmp(record_stored_columns(&checker->record),
             shard_stored_columns(checker->shard, page, row), place->columns_size) != 0)
    return FAIL(error, STOKER_ERROR_CORRUPT, "its head and its index row disagree");
  byte_span own_key = record_key(&checker->record);
  if (key.size && (own_key.size != key.size || memcmp(own_key.data, key.data, key.size) != 0))
    return FAIL(error, STOKER_ERROR_CORRUPT, "its head and its key page disagree");
  return record_check_chunks(&checker->record, error);
}

static stoker_status inspect(checker *checker) {
  const record_inspector *inspector = &checker->inspector;
  byte_span bytes = {checker->record.head.data, checker->record.head.size};
  return inspector->inspect
             ? inspector->inspect(inspector->context, &checker->row, bytes, &checker->cause)
             : STOKER_OK;
}

static stoker_status check_key_page(checker *checker, uint64_t number) {
  key_page_place place;
  memcpy(&place, checker->index_page.data, sizeof place);
  uint64_t expected_at = checker->keys_end;
  checker->keys_end = UNKNOWN;
  TRY(shard_read_key_page(checker->shard, number, place, &checker->keys, &checker->cause));
  checker->keys_end = place.offset + place.size;
  if (expected_at != UNKNOWN && place.offset != expected_at)
    return FAIL(&checker->cause, STOKER_ERROR_CORRUPT, "key page %" PRIu64 " is misplaced", number);
  return STOKER_OK;
}

static stoker_status check_page(checker *checker, uint64_t number) {
  uint64_t first = number * PAGE_RECORDS;
  size_t count = records_in_page(checker->shard->entry->records, number);
  stoker_status status =
      shard_read_index_page(checker->shard, number, checker->index_page.data, &checker->cause);
  if (status != STOKER_OK) {
    checker->records_end = checker->keys_end = UNKNOWN;
    return note_records(checker, status, first, count);
  }
  stoker_status key_status = check_key_page(checker, number);
  TRY(note_records(checker, key_status, first, count));

  for (size_t row = 0; row < count; row++) {
    byte_span key = key_status == STOKER_OK ? checker->keys.keys[row] : (byte_span){0};
    checker->row.record = checker->shard->first_record + first + row;
    status = check_record(checker, row, key);
    if (status == STOKER_OK)
      TRY(inspect(checker));
    else
      name_record(checker->row.record, key, &checker->cause);
    TRY(note(checker, status));
    TRY(tell_progress(checker, first + row + 1));
  }
  return STOKER_OK;
}

/* shard_load doesn't read a description that another shard has too. */
static stoker_status check_ending(checker *checker) {
  stoker_error *error = &checker->cause;
  const shard_footer *footer = shard_footer_of(checker->shard);
  TRY(read_block(checker, footer->description_at, footer->description_size));
  if (hash_bytes(checker->bytes.data, footer->description_size, 0) != footer->description_hash)
    return FAIL(error, STOKER_ERROR_CORRUPT, "the shard's description fails its checksum");
  if (checker->is_damaged)
    return STOKER_OK;
  if (checker->records_end != footer->description_at || checker->keys_end != footer->index_at)
    return FAIL(error, STOKER_ERROR_CORRUPT, "the shard has a gap after its records or its keys");
  if (hash_stream_value(checker->id) != footer->id)
    return FAIL(error, STOKER_ERROR_CORRUPT, "the shard's content doesn't match its id");
  return STOKER_OK;
}

static stoker_status check_shard(checker *checker) {
  uint64_t records = checker->shard->entry->records;
  stoker_status status = shard_load(checker->shard, &checker->cause);
  if (status != STOKER_OK)
    return note_records(checker, status, 0, records);
  const shard_footer *footer = shard_footer_of(checker->shard);
  if (!(checker->id = hash_stream_create()))
    return FAIL_MEMORY(&checker->cause);
  TRY(buffer_reserve(&checker->index_page, index_size(PAGE_RECORDS, footer->row_size),
                     &checker->cause));
  checker->records_end = UNKNOWN;
  checker->keys_end = footer->description_at + footer->description_size;

  TRY(note(checker, check_header(checker)));
  for (uint64_t page = 0; page < page_count(records); page++)
    TRY(check_page(checker, page));
  return note(checker, check_ending(checker));
}

stoker_status store_verify_and_inspect(store *store, const verify_hooks *hooks,
                                       record_inspector inspector, stoker_error *error) {
  for (size_t i = 0; i < store_manifest(store)->shard_count; i++) {
    checker checker = {.hooks = hooks,
                       .inspector = inspector,
                       .is_remote = store_io(store)->is_remote,
                       .shard = store_shard(store, i)};
    stoker_status status = check_shard(&checker);
    if (status == STOKER_OK)
      status = tell_progress(&checker, checker.shard->entry->records);
    hash_stream_destroy(checker.id);
    buffer_free(&checker.bytes);
    buffer_free(&checker.index_page);
    buffer_free(&checker.keys.bytes);
    record_reader_free(&checker.record);
    if (status != STOKER_OK)
      return FAIL(error, status, "%s", checker.cause.message);
  }
  return STOKER_OK;
}

stoker_status store_verify(store *store, const verify_hooks *hooks, stoker_error *error) {
  return store_verify_and_inspect(store, hooks, (record_inspector){0}, error);
}
