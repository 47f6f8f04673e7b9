#include "format/shard_reader.h"

#include <inttypes.h>
#include <stdlib.h>

#include "format/json.h"

enum {
  MAX_KEY_PAGE_SIZE = PAGE_RECORDS * (KEY_LENGTH_SIZE + STOKER_KEY_SIZE - 1) + CHECKSUM_SIZE,
  LONGEST_KEY_SHOWN = 300
};

static stoker_status read_lent(const shard_reader *shard, const file_loan *loan, uint64_t offset,
                               void *to, size_t size, stoker_error *error) {
  uint64_t expected = shard->entry->bytes;
  if (loan->size != expected)
    return FAIL(error, STOKER_ERROR_CORRUPT,
                "the shard %s: it has %" PRIu64 " bytes, and the manifest says %" PRIu64,
                loan->size < expected ? "is truncated" : "has the wrong size", loan->size,
                expected);
  size_t done;
  TRY(io_status(loan->io->read(loan->io, loan->file, offset, to, size, &done), "read", "the shard",
                error));
  if (done < size)
    return FAIL(error, STOKER_ERROR_CORRUPT, "the shard was truncated after it was opened");
  return STOKER_OK;
}

stoker_status shard_read(void *context, uint64_t offset, void *to, size_t size,
                         stoker_error *error) {
  const shard_reader *shard = context;
  file_loan loan;
  int failure = file_cache_borrow(shard->commons->files, shard->number, shard->path, &loan);
  if (failure == ENOENT)
    return FAIL(error, STOKER_ERROR_IO,
                "the shard is missing. Copy it again or, if the data set was overwritten since it "
                "was opened, open it again.");
  TRY(io_status(failure, "open", "the shard", error));
  stoker_status status = read_lent(shard, &loan, offset, to, size, error);
  /* A shard that is still being copied must be opened afresh by the next try. */
  file_cache_return(shard->commons->files, &loan, status == STOKER_OK);
  return status;
}

stoker_status shard_read_buffer(shard_reader *shard, uint64_t offset, size_t size, byte_buffer *to,
                                stoker_error *error) {
  to->size = 0;
  TRY(buffer_reserve(to, size, error));
  TRY(shard_read(shard, offset, to->data, size, error));
  to->size = size;
  return STOKER_OK;
}

void shard_will_need(shard_reader *shard, uint64_t offset, size_t size) {
  file_loan loan;
  if (file_cache_borrow(shard->commons->files, shard->number, shard->path, &loan))
    return;
  loan.io->will_need(loan.io, loan.file, offset, size);
  file_cache_return(shard->commons->files, &loan, loan.size == shard->entry->bytes);
}

static bool parts_fit(const shard_footer *footer, uint64_t footer_at, uint32_t columns_size) {
  return footer->row_size == sizeof(index_row) + columns_size &&
         footer->records <= footer_at / footer->row_size && footer->index_at <= footer_at &&
         footer_at - footer->index_at == index_size(footer->records, footer->row_size) &&
         footer->description_at <= footer->index_at &&
         footer->description_size <= footer->index_at - footer->description_at;
}

static stoker_status check_footer(const shard_reader *shard, const shard_footer *footer,
                                  stoker_error *error) {
  uint64_t at = shard->entry->bytes - sizeof *footer;
  if (footer->magic != SHARD_MAGIC || !block_is_intact(footer, sizeof *footer, at))
    return FAIL(error, STOKER_ERROR_CORRUPT, "the shard's footer fails its checksum");
  if (footer->version > FORMAT_VERSION) {
    describe_newer_format(footer->version, error);
    return STOKER_ERROR_UNSUPPORTED;
  }
  if (footer->id != shard->entry->id || footer->records != shard->entry->records)
    return FAIL(error, STOKER_ERROR_CORRUPT, "the shard is not the one that the manifest names");
  if (footer->version == 0 ||
      !parts_fit(footer, at, shard->commons->class_maps.schema->columns_size))
    return FAIL(error, STOKER_ERROR_CORRUPT, "the shard's footer is malformed");
  return STOKER_OK;
}

static stoker_status read_description(shard_reader *shard, shard_facts *facts, byte_buffer *text,
                                      stoker_error *error) {
  const shard_footer *footer = &facts->footer;
  TRY(check_json_size(footer->description_size, error));
  TRY(shard_read_buffer(shard, footer->description_at, footer->description_size, text, error));
  if (hash_bytes(text->data, text->size, 0) != footer->description_hash)
    return FAIL(error, STOKER_ERROR_CORRUPT, "the shard's description fails its checksum");
  stoker_status status = class_map_add(&shard->commons->class_maps,
                                       (byte_span){text->data, text->size}, &facts->classes, error);
  if (status != STOKER_OK)
    error_prepend(error, "the shard's description: ");
  return status;
}

stoker_status shard_load_from(shard_reader *shard, const void *footer, stoker_error *error) {
  shard_facts facts;
  memcpy(&facts.footer, footer, sizeof facts.footer);
  TRY(check_footer(shard, &facts.footer, error));
  facts.classes = class_map_find(&shard->commons->class_maps, facts.footer.description_hash);
  if (!facts.classes) {
    byte_buffer text = {0};
    stoker_status status = read_description(shard, &facts, &text, error);
    buffer_free(&text);
    TRY(status);
  }
  shard_facts *kept = malloc(sizeof *kept), *none = NULL;
  if (!kept)
    return FAIL_MEMORY(error);
  *kept = facts;
  if (!atomic_compare_exchange_strong(&shard->facts, &none, kept))
    free(kept);
  return STOKER_OK;
}

stoker_status shard_load(shard_reader *shard, stoker_error *error) {
  if (shard_is_loaded(shard))
    return STOKER_OK;
  shard_footer footer;
  if (shard->entry->bytes < sizeof footer)
    return FAIL(error, STOKER_ERROR_CORRUPT, "the manifest gives the shard an impossible size");
  TRY(shard_read(shard, shard->entry->bytes - sizeof footer, &footer, sizeof footer, error));
  return shard_load_from(shard, &footer, error);
}

uint64_t shard_index_page_at(const shard_reader *shard, uint64_t number) {
  const shard_footer *footer = shard_footer_of(shard);
  return footer->index_at +
         index_size(MIN(number * PAGE_RECORDS, footer->records), footer->row_size);
}

stoker_status shard_check_index_page(const shard_reader *shard, uint64_t number,
                                     const uint8_t *page, stoker_error *error) {
  uint64_t at = shard_index_page_at(shard, number);
  if (!block_is_intact(page, shard_index_page_at(shard, number + 1) - at,
                       shard_footer_of(shard)->id + at))
    return FAIL(error, STOKER_ERROR_CORRUPT, "index page %" PRIu64 " fails its checksum", number);
  return STOKER_OK;
}

stoker_status shard_read_index_page(shard_reader *shard, uint64_t number, uint8_t *page,
                                    stoker_error *error) {
  uint64_t at = shard_index_page_at(shard, number);
  TRY(shard_read(shard, at, page, shard_index_page_at(shard, number + 1) - at, error));
  return shard_check_index_page(shard, number, page, error);
}

const uint8_t *shard_stored_columns(const shard_reader *shard, const uint8_t *page, size_t row) {
  return page + sizeof(key_page_place) + row * shard_footer_of(shard)->row_size + sizeof(index_row);
}

stoker_status shard_decode_row(shard_reader *shard, const uint8_t *page, size_t row,
                               record_place *place, uint8_t *columns, stoker_error *error) {
  const shard_footer *footer = shard_footer_of(shard);
  const uint8_t *stored_columns = shard_stored_columns(shard, page, row);
  index_row stored;
  memcpy(&stored, stored_columns - sizeof stored, sizeof stored);
  if (stored.offset > footer->description_at ||
      stored.size > footer->description_at - stored.offset || stored.head_size > stored.size)
    return FAIL(error, STOKER_ERROR_CORRUPT, "its index row points outside the shard's records");
  *place = (record_place){.read = shard_read,
                          .shard = shard,
                          .offset = stored.offset,
                          .head_checksum = stored.head_checksum,
                          .size = stored.size,
                          .head_size = stored.head_size,
                          .salt = footer->salt,
                          .columns_size = footer->row_size - sizeof stored};
  memcpy(columns, stored_columns, place->columns_size);
  return class_map_apply(shard->facts->classes, columns, error);
}

static bool split_keys(key_page *page, size_t count) {
  const uint8_t *next = page->bytes.data, *end = next + page->bytes.size - CHECKSUM_SIZE;
  for (size_t i = 0; i < count; i++) {
    if (end - next < KEY_LENGTH_SIZE)
      return false;
    size_t size = load_u16(next);
    next += KEY_LENGTH_SIZE;
    if (size == 0 || size >= STOKER_KEY_SIZE || size > (size_t)(end - next) ||
        memchr(next, 0, size))
      return false;
    page->keys[i] = (byte_span){next, size};
    next += size;
  }
  return next == end;
}

bool shard_key_page_fits(const shard_reader *shard, key_page_place place) {
  uint64_t index_at = shard_footer_of(shard)->index_at;
  return place.size >= CHECKSUM_SIZE && place.size <= MAX_KEY_PAGE_SIZE &&
         place.offset <= index_at && place.size <= index_at - place.offset;
}

stoker_status shard_check_key_page(const shard_reader *shard, uint64_t number, key_page_place place,
                                   key_page *keys, stoker_error *error) {
  const shard_footer *footer = shard_footer_of(shard);
  if (!block_is_intact(keys->bytes.data, place.size, footer->id + place.offset))
    return FAIL(error, STOKER_ERROR_CORRUPT, "key page %" PRIu64 " fails its checksum", number);
  if (!split_keys(keys, records_in_page(footer->records, number)))
    return FAIL(error, STOKER_ERROR_CORRUPT, "key page %" PRIu64 " is malformed", number);
  return STOKER_OK;
}

stoker_status shard_read_key_page(shard_reader *shard, uint64_t number, key_page_place place,
                                  key_page *keys, stoker_error *error) {
  if (!shard_key_page_fits(shard, place))
    return FAIL(error, STOKER_ERROR_CORRUPT, "key page %" PRIu64 " is misplaced", number);
  TRY(shard_read_buffer(shard, place.offset, place.size, &keys->bytes, error));
  return shard_check_key_page(shard, number, place, keys, error);
}

stoker_status shard_blame(const shard_reader *shard, stoker_status status, stoker_error *error) {
  /* A good copy may be renamed over the file that is open. */
  if (status == STOKER_ERROR_CORRUPT || status == STOKER_ERROR_IO)
    file_cache_forget(shard->commons->files, shard->number);
  if (status == STOKER_ERROR_CORRUPT)
    io_distrust(shard->commons->io, shard->path);
  if (error && status == STOKER_ERROR_CORRUPT) {
    stoker_error cause = *error;
    size_t length = strlen(cause.message);
    error_write(error,
                "%s%s Copy the shard again, or run `stoker repair` to keep the other records.",
                cause.message, length && cause.message[length - 1] == '.' ? "" : ".");
  }
  const char *directory = shard->commons->directory;
  error_prepend(error, "%s%s%s: ", directory, directory[strlen(directory) - 1] == '/' ? "" : "/",
                shard->entry->name);
  return status;
}

void name_record(uint64_t record, byte_span key, stoker_error *error) {
  if (key.size)
    error_prepend(error, "record %" PRIu64 " (%.*s%s): ", record,
                  (int)MIN(key.size, LONGEST_KEY_SHOWN), (const char *)key.data,
                  key.size > LONGEST_KEY_SHOWN ? "..." : "");
  else
    error_prepend(error, "record %" PRIu64 ": ", record);
}

void name_records(uint64_t first, uint64_t count, stoker_error *error) {
  if (count == 1)
    name_record(first, (byte_span){0}, error);
  else
    error_prepend(error, "records %" PRIu64 " to %" PRIu64 ": ", first, first + count - 1);
}

void shard_reader_free(shard_reader *shard) {
  free(shard->path);
  free(shard->facts);
}
