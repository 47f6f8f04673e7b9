#include "pack/mend/search.h"

#include "format/json.h"

/* A disk loses whole sectors, so the scan gives up on no more than one at a time. */
enum { SECTOR_SIZE = 4096, HASHED_PIECE = 256 << 10 };

static uint64_t end_of(const found_record *record) {
  return record->row.offset + record->row.size;
}

static uint32_t row_size(const record_search *search) {
  return sizeof(index_row) + search->columns_size;
}

static size_t key_at(const record_search *search) {
  return HEAD_COLUMNS_AT + (size_t)search->columns_size;
}

#define DAMAGED(error, cause) FAIL(error, STOKER_ERROR_CORRUPT, cause)

/* ---- By markers ---- */

/* The record's length, which only its chunk tables tell. */
static uint64_t measure(const record_search *search, byte_span head) {
  uint64_t size = head.size, end = head.size - CHECKSUM_SIZE;
  uint64_t at = key_at(search) + load_u16(head.data + HEAD_KEY_SIZE_AT);
  while (at + SECTION_PREAMBLE_AT <= end) {
    uint32_t chunks = load_u32(head.data + at + SECTION_CHUNK_COUNT_AT);
    at += SECTION_PREAMBLE_AT + (uint64_t)load_u32(head.data + at + SECTION_PREAMBLE_SIZE_AT);
    for (; chunks && at + CHUNK_ENTRY_SIZE <= end; chunks--, at += CHUNK_ENTRY_SIZE)
      size += load_u32(head.data + at);
  }
  return size;
}

/* Leaves the head in the file's block. Its checksum is seeded by its place, so a record that lies
 * inside another's bytes doesn't pass. */
static stoker_status read_head(record_search *search, uint64_t at, index_row *row,
                               stoker_error *error) {
  uint8_t start[HEAD_COLUMNS_AT];
  TRY(shard_file_read(search->file, at, start, sizeof start, error));
  uint32_t salt = load_u32(start + HEAD_SALT_AT), size = load_u32(start + HEAD_SIZE_AT);
  if (load_u32(start) != RECORD_MARKER || (search->has_salt && salt != search->salt) ||
      size < key_at(search) + load_u16(start + HEAD_KEY_SIZE_AT) + CHECKSUM_SIZE)
    return DAMAGED(error, "its head is lost");
  TRY(shard_file_block(search->file, at, size, error));
  byte_span head = {search->file->block.data, size};
  uint64_t checksum = head_checksum(head.data, size, salt, at), length = measure(search, head);
  if (checksum != load_u64(head.data + size - CHECKSUM_SIZE) || length > UINT32_MAX)
    return DAMAGED(error, "its head fails its checksum");
  *row = (index_row){at, length, size, checksum};
  search->salt = salt;
  search->has_salt = true;
  return STOKER_OK;
}

/* Moves on from `at` to the next byte that may begin a marker, or to the sector's end. */
static stoker_status skip_ahead(record_search *search, uint64_t *at, uint64_t to,
                                stoker_error *error) {
  uint8_t sector[SECTOR_SIZE];
  uint64_t from = *at + 1, end = MIN(round_up(from + 1, SECTOR_SIZE), to);
  stoker_status status = shard_file_read(search->file, from, sector, end - from, error);
  const uint8_t *next = status == STOKER_OK ? memchr(sector, RECORD_MARKER & 0xFF, end - from) : 0;
  *at = next ? from + (next - sector) : end;
  return unless_damage(status);
}

static stoker_status scan(record_search *search, uint64_t from, uint64_t to, stoker_error *error) {
  to = MIN(to, search->file->size);
  for (uint64_t at = from; at < to;) {
    found_record record = {.number = NOT_KNOWN};
    stoker_status status = read_head(search, at, &record.row, error);
    TRY(unless_damage(status));
    if (status == STOKER_OK) {
      TRY(buffer_append(&search->found, &record, sizeof record, error));
      at = end_of(&record);
    } else {
      TRY(skip_ahead(search, &at, to, error));
    }
    TRY(report_progress_if_due(search->reporter, error));
  }
  return STOKER_OK;
}

/* A place in the shard, and the number of the record that starts there. */
typedef struct {
  uint64_t offset, number;
} landmark;

/* Finds the records between two landmarks, and numbers those that no gap parts from one. */
static stoker_status scan_between(record_search *search, landmark from, landmark to,
                                  stoker_error *error) {
  size_t first = found_count(search);
  if (from.number == to.number)
    return STOKER_OK;
  TRY(scan(search, from.offset, to.offset, error));
  found_record *records = found_records(search);
  size_t end = found_count(search);
  if (end - first > to.number - from.number) {
    search->is_foreign = true;
    search->found.size = first * sizeof *records;
    return STOKER_OK;
  }
  bool are_all = end - first == to.number - from.number;
  for (size_t i = first; i < end && (are_all || records[i].row.offset == from.offset); i++) {
    records[i].number = from.number++;
    from.offset = end_of(&records[i]);
  }
  for (size_t i = end; i > first && to.number != NOT_KNOWN &&
                       end_of(&records[i - 1]) == to.offset && records[i - 1].number == NOT_KNOWN;
       i--) {
    records[i - 1].number = --to.number;
    to.offset = records[i - 1].row.offset;
  }
  return STOKER_OK;
}

/* ---- By the index ---- */

static stoker_status read_page(record_search *search, uint64_t at, uint64_t size,
                               stoker_error *error) {
  TRY(shard_file_block(search->file, at, size, error));
  return size >= CHECKSUM_SIZE &&
                 block_is_intact(search->file->block.data, size, search->shard->entry.id + at)
             ? STOKER_OK
             : DAMAGED(error, "a page fails its checksum");
}

static stoker_status read_index_page(record_search *search, uint64_t page, stoker_error *error) {
  return read_page(search, search->index_at + index_size(page * PAGE_RECORDS, row_size(search)),
                   index_size(records_in_page(search->records, page), row_size(search)), error);
}

/* Without a footer, a head that the index vouches for tells the salt better than a header, which
 * may have strayed from another shard. */
static stoker_status learn_salt(record_search *search, const found_record *records, size_t count,
                                stoker_error *error) {
  for (size_t i = 0; i < count; i++) {
    record_search trial = {.file = search->file, .columns_size = search->columns_size};
    index_row own;
    stoker_status status = read_head(&trial, records[i].row.offset, &own, error);
    TRY(unless_damage(status));
    if (status == STOKER_OK && own.head_checksum == records[i].row.head_checksum) {
      search->salt = trial.salt;
      search->has_salt = true;
      check_header_salt(&search->shard->ends, trial.salt);
      break;
    }
  }
  return STOKER_OK;
}

/* Takes the page's records, after scanning for those between `next` and them. */
static stoker_status take_page(record_search *search, uint64_t page, landmark *next,
                               stoker_error *error) {
  TRY(read_index_page(search, page, error));
  found_record records[PAGE_RECORDS] = {0};
  size_t count = records_in_page(search->records, page);
  const uint8_t *row = search->file->block.data + sizeof(key_page_place);
  for (size_t i = 0; i < count; i++, row += row_size(search)) {
    records[i] = (found_record){.number = page * PAGE_RECORDS + i, .is_indexed = true};
    memcpy(&records[i].row, row, sizeof(index_row));
    if (records[i].row.offset > search->index_at ||
        records[i].row.size > search->index_at - records[i].row.offset)
      return DAMAGED(error, "an index row points outside the shard's records");
  }
  if (!search->shard->ends.footer.magic && next->number == 0) {
    TRY(learn_salt(search, records, count, error));
    next->offset = first_record_at(&search->shard->ends);
  }
  TRY(scan_between(search, *next, (landmark){records[0].row.offset, records[0].number}, error));
  *next = (landmark){end_of(&records[count - 1]), records[0].number + count};
  return buffer_append(&search->found, records, count * sizeof *records, error);
}

/* The manifest tells where the index is, even with the footer lost. */
static void lay_out(record_search *search) {
  const shard_entry *entry = &search->shard->entry;
  const shard_ends *ends = &search->shard->ends;
  search->records = entry->records ? entry->records : NOT_KNOWN;
  search->has_salt = ends->footer.magic || ends->header.magic;
  search->salt = ends->footer.magic ? ends->footer.salt : ends->header.salt;
  if (ends->footer.magic) {
    search->records = ends->footer.records;
    search->index_at = ends->footer.index_at;
  } else if (entry->records && entry->records < entry->bytes / row_size(search)) {
    uint64_t tail = index_size(entry->records, row_size(search)) + sizeof(shard_footer);
    search->index_at = entry->bytes > tail ? entry->bytes - tail : 0;
  }
}

/* ---- What the id proves ---- */

static stoker_status matches_id(record_search *search, uint64_t end, bool *matches,
                                stoker_error *error) {
  hash_stream *id = hash_stream_create();
  stoker_status status = id ? STOKER_OK : FAIL_MEMORY(error);
  for (uint64_t at = 0; status == STOKER_OK && at < end; at += HASHED_PIECE) {
    if ((status = shard_file_block(search->file, at, MIN(end - at, HASHED_PIECE), error)))
      break;
    hash_stream_add(id, search->file->block.data, search->file->block.size);
    status = report_progress_if_due(search->reporter, error);
  }
  *matches = status == STOKER_OK && hash_stream_value(id) == search->shard->entry.id;
  hash_stream_destroy(id);
  return status;
}

/* Leaves the text of the JSON object at `at` in the file's block. */
static stoker_status read_description(record_search *search, uint64_t at, stoker_error *error) {
  shard_file *file = search->file;
  TRY(shard_file_block(file, at, 1, error));
  if (file->block.data[0] != '{')
    return DAMAGED(error, "no description follows the last record");
  TRY(shard_file_block(file, at, MIN(file->size - at, MAX_JSON_SIZE), error));
  json_t *object;
  TRY(parse_json_start((byte_span){file->block.data, file->block.size}, &object, &file->block.size,
                       error));
  json_decref(object);
  return file->block.size ? STOKER_OK : DAMAGED(error, "the description is not JSON");
}

/* With a header and a description that are intact, and nothing but intact records between them, a
 * wrong id shows records of another shard that have the same salt and places. */
static stoker_status drop_if_foreign(record_search *search, stoker_error *error) {
  found_record *records = found_records(search);
  uint64_t next = first_record_at(&search->shard->ends);
  for (size_t i = 0; i < found_count(search); next = end_of(&records[i++])) {
    if (records[i].row.offset != next)
      return STOKER_OK;
    TRY(search_open(search, &records[i], error));
  }
  size_t kept = 0;
  for (size_t i = 0; i < found_count(search); i++)
    if (records[i].is_indexed)
      records[kept++] = records[i];
  search->is_foreign |= kept < found_count(search);
  search->found.size = kept * sizeof *records;
  return STOKER_OK;
}

/* What follows the last record tells whether it is the last, and may be the lost description. */
static stoker_status check_ending(record_search *search, stoker_error *error) {
  const found_record *last = &found_records(search)[found_count(search) - 1];
  uint64_t at = end_of(last);
  TRY(read_description(search, at, error));
  if (search->records == NOT_KNOWN && last->number != NOT_KNOWN)
    search->records = last->number + 1;
  const byte_buffer *block = &search->file->block;
  size_t size = block->size;
  const description *same =
      description_find(*search->descriptions, hash_bytes(block->data, size, 0));
  shard_ends *ends = &search->shard->ends;
  if (same && !ends->footer.magic)
    ends->last = same;
  bool matches;
  TRY(matches_id(search, at + size, &matches, error));
  if (!matches)
    return same && same == ends->last ? drop_if_foreign(search, error) : STOKER_OK;
  TRY(shard_file_block(search->file, at, size, error));
  return description_add(search->descriptions, (byte_span){block->data, size}, &ends->last, error);
}

stoker_status search_records(record_search *search, stoker_error *error) {
  const shard_ends *ends = &search->shard->ends;
  lay_out(search);
  landmark next = {first_record_at(ends), 0};
  bool is_indexed = search->index_at;
  for (uint64_t page = 0; search->index_at && page < page_count(search->records); page++) {
    if (search->index_at + index_size(page * PAGE_RECORDS, row_size(search)) > search->file->size) {
      is_indexed = false;
      break;
    }
    stoker_status status = take_page(search, page, &next, error);
    TRY(unless_damage(status));
    is_indexed &= status == STOKER_OK;
  }
  landmark end = {ends->footer.magic ? ends->footer.description_at : NOT_KNOWN, search->records};
  TRY(scan_between(search, next, end, error));
  if (found_count(search) == 0 || (is_indexed && ends->last))
    return STOKER_OK;
  return unless_damage(check_ending(search, error));
}

/* ---- Using what was found ---- */

stoker_status search_open(record_search *search, const found_record *record, stoker_error *error) {
  if (end_of(record) > search->file->size)
    return DAMAGED(error, "the shard is cut short");
  index_row own;
  if (!search->has_salt)
    TRY(read_head(search, record->row.offset, &own, error));
  record_place place = {.read = shard_file_read,
                        .shard = search->file,
                        .offset = record->row.offset,
                        .head_checksum = record->row.head_checksum,
                        .size = record->row.size,
                        .head_size = record->row.head_size,
                        .salt = search->salt,
                        .columns_size = search->columns_size};
  TRY(record_open_whole(&search->reader, &place, error));
  byte_span key = record_key(&search->reader);
  if (memchr(key.data, 0, key.size))
    return DAMAGED(error, "its key has a zero byte");
  return record_check_chunks(&search->reader, error);
}

static byte_span key_in_page(record_search *search, uint64_t number) {
  const byte_buffer *block = &search->file->block;
  key_page_place place;
  if (read_index_page(search, number / PAGE_RECORDS, NULL) != STOKER_OK)
    return (byte_span){0};
  memcpy(&place, block->data, sizeof place);
  if (read_page(search, place.offset, place.size, NULL) != STOKER_OK)
    return (byte_span){0};
  size_t at = 0, end = block->size - CHECKSUM_SIZE;
  for (uint64_t row = 0; row < number % PAGE_RECORDS && at < end; row++)
    at += KEY_LENGTH_SIZE + load_u16(block->data + at);
  if (at >= end || at + KEY_LENGTH_SIZE + load_u16(block->data + at) > end)
    return (byte_span){0};
  return (byte_span){block->data + at + KEY_LENGTH_SIZE, load_u16(block->data + at)};
}

byte_span search_key(record_search *search, const found_record *record) {
  byte_span key = record->is_indexed ? key_in_page(search, record->number) : (byte_span){0};
  index_row own;
  if (key.size || read_head(search, record->row.offset, &own, NULL) != STOKER_OK ||
      own.head_checksum != record->row.head_checksum)
    return key;
  const uint8_t *head = search->file->block.data;
  return (byte_span){head + key_at(search), load_u16(head + HEAD_KEY_SIZE_AT)};
}

void record_search_free(record_search *search) {
  buffer_free(&search->found);
  record_reader_free(&search->reader);
}
