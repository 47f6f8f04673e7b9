#include "format/record_reader.h"

#include <ctype.h>

#include "base/threads.h"
#include "format/record_layout.h"

/* Copying a record of up to SMALL_RECORD costs less than a second read. A window stays in the
 * processor's cache between being read, checked and decoded. */
enum { SMALL_RECORD = 16 << 10, WINDOW_SIZE = 256 << 10 };

static const char KNOWN_TAGS[][SECTION_TAG_SIZE + 1] = {"DATA", "JMET", "PMET", "SIZE"};

#define MALFORMED(error, cause) FAIL(error, STOKER_ERROR_CORRUPT, "its head is malformed: " cause)

/* ---- Sections ---- */

/* Goes through the sections of a head. */
typedef struct {
  record_reader *reader;
  const uint8_t *next, *end;
  uint64_t body_offset; /* of the next section */
  uint32_t remaining;
} section_walk;

static section_walk walk_begin(record_reader *reader) {
  const record_place *place = &reader->place;
  byte_span key = record_key(reader);
  return (section_walk){
      reader, key.data + key.size, reader->head.data + place->head_size - CHECKSUM_SIZE,
      place->offset + place->head_size, load_u16(reader->head.data + HEAD_SECTION_COUNT_AT)};
}

/* Gives the next section and its entry in the head. NULL after the last, or if it doesn't fit. */
static const uint8_t *walk_next(section_walk *walk, section *found) {
  const uint8_t *entry = walk->next;
  size_t room = walk->end - entry;
  if (walk->remaining == 0 || room < SECTION_PREAMBLE_AT)
    return NULL;
  uint32_t preamble_size = load_u32(entry + SECTION_PREAMBLE_SIZE_AT);
  uint32_t chunk_count = load_u32(entry + SECTION_CHUNK_COUNT_AT);
  uint64_t size = (uint64_t)chunk_count * CHUNK_ENTRY_SIZE + preamble_size + SECTION_PREAMBLE_AT;
  if (size > room)
    return NULL;
  *found = (section){.reader = walk->reader,
                     .preamble = {entry + SECTION_PREAMBLE_AT, preamble_size},
                     .chunk_count = chunk_count,
                     .chunk_table = entry + SECTION_PREAMBLE_AT + preamble_size,
                     .body_offset = walk->body_offset,
                     .cursor_offset = walk->body_offset};
  for (uint32_t i = 0; i < chunk_count; i++)
    walk->body_offset += section_chunk_size(found, i);
  walk->next += size;
  walk->remaining--;
  return entry;
}

static bool is_known(const uint8_t *entry) {
  for (size_t i = 0; i < COUNT_OF(KNOWN_TAGS); i++)
    if (load_u32(entry) == load_u32(KNOWN_TAGS[i]))
      return entry[SECTION_VERSION_AT] == SECTION_VERSION;
  return false;
}

static stoker_status refuse_section(const uint8_t *entry, stoker_error *error) {
  char tag[SECTION_TAG_SIZE + 1] = {0};
  for (int i = 0; i < SECTION_TAG_SIZE; i++)
    tag[i] = (char)(isascii(entry[i]) && isprint(entry[i]) ? entry[i] : '?');
  return FAIL(error, STOKER_ERROR_UNSUPPORTED,
              "it requires version %d of the section %s, which Stoker " STOKER_VERSION
              " doesn't know. Upgrade Stoker.",
              entry[SECTION_VERSION_AT], tag);
}

static stoker_status check_sections(record_reader *reader, stoker_error *error) {
  section_walk walk = walk_begin(reader);
  section found;
  for (const uint8_t *entry; (entry = walk_next(&walk, &found));)
    if ((entry[SECTION_FLAGS_AT] & SECTION_REQUIRED) && !is_known(entry))
      return refuse_section(entry, error);
  if (walk.remaining || walk.next != walk.end)
    return MALFORMED(error, "the sections don't fill it");
  if (walk.body_offset - reader->place.offset != reader->place.size)
    return MALFORMED(error, "the chunks don't add up to the record");
  return STOKER_OK;
}

bool record_find_section(record_reader *reader, const char tag[4], uint16_t field, section *found) {
  section_walk walk = walk_begin(reader);
  section_bookmark *mark = &reader->bookmark;
  /* The packer puts the first image first, and all other fields in their order. */
  uint16_t first_field = walk.remaining ? load_u16(walk.next + SECTION_FIELD_AT) : 0;
  if (mark->next && field >= mark->fields_end && field != first_field)
    walk = (section_walk){reader, mark->next, walk.end, mark->body_offset, mark->remaining};
  else
    mark->fields_end = 0;
  for (const uint8_t *entry; (entry = walk_next(&walk, found));) {
    uint32_t own = load_u16(entry + SECTION_FIELD_AT);
    *mark =
        (section_bookmark){walk.next, walk.body_offset, walk.remaining,
                           own == first_field ? mark->fields_end : MAX(mark->fields_end, own + 1)};
    if (load_u32(entry) == load_u32(tag) && own == field &&
        entry[SECTION_VERSION_AT] == SECTION_VERSION)
      return true;
  }
  return false;
}

/* ---- The head ---- */

static stoker_status read_bytes(record_reader *reader, uint64_t offset, void *to, size_t size,
                                stoker_error *error) {
  reader->bytes_read += size;
  return reader->place.read(reader->place.shard, offset, to, size, error);
}

/* Leaves `buffer` empty if the read fails. */
static stoker_status fill(record_reader *reader, byte_buffer *buffer, uint64_t offset, size_t size,
                          stoker_error *error) {
  buffer->size = 0;
  TRY(buffer_reserve(buffer, size + CHUNK_SLACK, error));
  TRY(read_bytes(reader, offset, buffer->data, size, error));
  buffer->size = size;
  return STOKER_OK;
}

static stoker_status read_head(record_reader *reader, bool is_whole, stoker_error *error) {
  const record_place *place = &reader->place;
  uint64_t fixed_size = (uint64_t)HEAD_COLUMNS_AT + place->columns_size + CHECKSUM_SIZE;
  if (place->head_size < fixed_size || place->head_size > place->size)
    return MALFORMED(error, "its length is impossible");
  size_t size = is_whole ? place->size : place->head_size;
  TRY(fill(reader, &reader->head, place->offset, size, error));

  const uint8_t *head = reader->head.data;
  uint64_t checksum = head_checksum(head, place->head_size, place->salt, place->offset);
  if (checksum != place->head_checksum ||
      checksum != load_u64(head + place->head_size - CHECKSUM_SIZE))
    return FAIL(error, STOKER_ERROR_CORRUPT, "its head fails its checksum");
  if (load_u32(head) != RECORD_MARKER || load_u32(head + HEAD_SALT_AT) != place->salt ||
      load_u32(head + HEAD_SIZE_AT) != place->head_size)
    return MALFORMED(error, "its marker, salt or length is wrong");
  size_t key_size = record_key(reader).size;
  if (key_size == 0 || key_size >= STOKER_KEY_SIZE || key_size > place->head_size - fixed_size)
    return MALFORMED(error, "the key's length is impossible");
  return check_sections(reader, error);
}

static stoker_status open_record(record_reader *reader, const record_place *place, bool is_whole,
                                 stoker_error *error) {
  int64_t start = clock_now();
  reader->place = *place;
  reader->bookmark.next = NULL;
  reader->window.size = 0;
  stoker_status status = read_head(reader, is_whole, error);
  reader->nanoseconds += clock_now() - start;
  return status;
}

stoker_status record_open(record_reader *reader, const record_place *place, stoker_error *error) {
  return open_record(reader, place, place->size <= SMALL_RECORD, error);
}

stoker_status record_open_whole(record_reader *reader, const record_place *place,
                                stoker_error *error) {
  return open_record(reader, place, true, error);
}

static stoker_status read_memory(void *context, uint64_t offset, void *to, size_t size,
                                 stoker_error *error) {
  const byte_span *bytes = context;
  if (offset > bytes->size || size > bytes->size - offset)
    return FAIL(error, STOKER_ERROR_CORRUPT, "it is cut short");
  memcpy(to, bytes->data + offset, size);
  return STOKER_OK;
}

stoker_status record_open_memory(record_reader *reader, const byte_span *bytes, size_t columns_size,
                                 stoker_error *error) {
  bool possible = bytes->size >= HEAD_COLUMNS_AT && bytes->size <= UINT32_MAX;
  uint32_t head_size = possible ? load_u32(bytes->data + HEAD_SIZE_AT) : 0;
  if (head_size < CHECKSUM_SIZE || head_size > bytes->size)
    return MALFORMED(error, "its length is impossible");
  record_place place = {.read = read_memory,
                        .shard = (void *)bytes,
                        .head_checksum = load_u64(bytes->data + head_size - CHECKSUM_SIZE),
                        .size = bytes->size,
                        .head_size = head_size,
                        .columns_size = columns_size};
  return record_open(reader, &place, error);
}

const uint8_t *record_stored_columns(const record_reader *reader) {
  return reader->head.data + HEAD_COLUMNS_AT;
}

byte_span record_key(const record_reader *reader) {
  return (byte_span){record_stored_columns(reader) + reader->place.columns_size,
                     load_u16(reader->head.data + HEAD_KEY_SIZE_AT)};
}

/* ---- Chunks ---- */

uint32_t section_chunk_size(const section *section, uint32_t index) {
  return load_u32(section->chunk_table + (size_t)index * CHUNK_ENTRY_SIZE);
}

static uint64_t seek_chunk(section *section, uint32_t index) {
  while (section->cursor < index)
    section->cursor_offset += section_chunk_size(section, section->cursor++);
  while (section->cursor > index)
    section->cursor_offset -= section_chunk_size(section, --section->cursor);
  return section->cursor_offset;
}

static stoker_status check_range(const section *section, uint32_t first, uint32_t count,
                                 stoker_error *error) {
  if (first > section->chunk_count || count > section->chunk_count - first)
    return MALFORMED(error, "a section has too few chunks");
  return STOKER_OK;
}

static stoker_status check_chunk(const section *section, uint32_t index, const uint8_t *data,
                                 stoker_error *error) {
  const uint8_t *entry = section->chunk_table + (size_t)index * CHUNK_ENTRY_SIZE;
  if (hash_bytes(data, load_u32(entry), 0) != load_u64(entry + CHUNK_CHECKSUM_AT))
    return FAIL(error, STOKER_ERROR_CORRUPT, "chunk %u fails its checksum", index);
  return STOKER_OK;
}

/* Those bytes of the shard, if they came with the head or the last window. */
static const uint8_t *already_read(const record_reader *reader, uint64_t offset, size_t size) {
  if (reader->head.size == reader->place.size)
    return reader->head.data + (offset - reader->place.offset);
  if (reader->window.size && offset >= reader->window_offset &&
      offset - reader->window_offset + size <= reader->window.size)
    return reader->window.data + (offset - reader->window_offset);
  return NULL;
}

/* Reads chunk `index`, at `offset`, and as many of those up to `last` as a window holds. */
static stoker_status fill_window(section *section, uint32_t index, uint32_t last, uint64_t offset,
                                 stoker_error *error) {
  int64_t start = clock_now();
  record_reader *reader = section->reader;
  size_t size = section_chunk_size(section, index);
  last = MIN(last, section->chunk_count - 1);
  while (index < last && size + section_chunk_size(section, index + 1) <= WINDOW_SIZE)
    size += section_chunk_size(section, ++index);
  reader->window_offset = offset;
  stoker_status status = fill(reader, &reader->window, offset, size, error);
  reader->nanoseconds += clock_now() - start;
  return status;
}

stoker_status section_chunk(section *section, uint32_t index, uint32_t last, byte_span *chunk,
                            stoker_error *error) {
  TRY(check_range(section, index, 1, error));
  uint64_t offset = seek_chunk(section, index);
  size_t size = section_chunk_size(section, index);
  *chunk = (byte_span){already_read(section->reader, offset, size), size};
  if (!chunk->data) {
    TRY(fill_window(section, index, last, offset, error));
    chunk->data = section->reader->window.data;
  }
  return check_chunk(section, index, chunk->data, error);
}

static size_t run_size(const section *section, uint32_t first, uint32_t count) {
  size_t size = 0;
  for (uint32_t i = first; i < first + count; i++)
    size += section_chunk_size(section, i);
  return size;
}

static stoker_status fetch_run(section *section, uint32_t first, uint32_t count, uint8_t *to,
                               stoker_error *error) {
  TRY(check_range(section, first, count, error));
  uint64_t offset = seek_chunk(section, first);
  size_t size = run_size(section, first, count);
  const uint8_t *held = already_read(section->reader, offset, size);
  if (size && held)
    memcpy(to, held, size);
  else if (size)
    TRY(read_bytes(section->reader, offset, to, size, error));
  for (uint32_t i = first; i < first + count; to += section_chunk_size(section, i++))
    TRY(check_chunk(section, i, to, error));
  return STOKER_OK;
}

stoker_status section_read_chunks(section *section, uint32_t first, uint32_t count, uint8_t *to,
                                  stoker_error *error) {
  int64_t start = clock_now();
  stoker_status status = fetch_run(section, first, count, to, error);
  section->reader->nanoseconds += clock_now() - start;
  return status;
}

static stoker_status join(section *section, byte_span start, byte_buffer *joined,
                          stoker_error *error) {
  size_t size = start.size + run_size(section, 0, section->chunk_count);
  joined->size = 0;
  TRY(buffer_reserve(joined, size + CHUNK_SLACK, error));
  TRY(section_read_chunks(section, 0, section->chunk_count, joined->data + start.size, error));
  if (start.size)
    memcpy(joined->data, start.data, start.size);
  joined->size = size;
  return STOKER_OK;
}

stoker_status section_join_chunks(section *section, byte_buffer *joined, stoker_error *error) {
  return join(section, (byte_span){0}, joined, error);
}

stoker_status section_read_value(section *section, byte_buffer *value, stoker_error *error) {
  return join(section, section->preamble, value, error);
}

stoker_status record_check_chunks(record_reader *reader, stoker_error *error) {
  section_walk walk = walk_begin(reader);
  section found;
  byte_span chunk;
  while (walk_next(&walk, &found))
    for (uint32_t i = 0; i < found.chunk_count; i++)
      TRY(section_chunk(&found, i, UINT32_MAX, &chunk, error));
  return STOKER_OK;
}

void record_reader_free(record_reader *reader) {
  buffer_free(&reader->head);
  buffer_free(&reader->window);
  *reader = (record_reader){0};
}
