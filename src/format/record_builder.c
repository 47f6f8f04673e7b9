#include "format/record_builder.h"

#include "format/record_layout.h"

/* Until it is sealed, a head gives its length as zero. */
static bool is_sealed(const record_builder *builder) {
  return load_u32(builder->head.data + HEAD_SIZE_AT) != 0;
}

static uint16_t section_count(const record_builder *builder) {
  return load_u16(builder->head.data + HEAD_SECTION_COUNT_AT);
}

static stoker_status check_room(const record_builder *builder, size_t entry_size, size_t size,
                                stoker_error *error) {
  if (size > UINT32_MAX || (uint64_t)record_size(builder) + entry_size + size > UINT32_MAX)
    return FAIL(error, STOKER_ERROR_SOURCE, "it needs more than the 4 GiB that a record can hold");
  return STOKER_OK;
}

/* The last section's chunk table runs to the end of the head. */
static void count_chunks(record_builder *builder) {
  uint8_t *entry = builder->head.data + builder->section_at;
  size_t table_at =
      builder->section_at + SECTION_PREAMBLE_AT + load_u32(entry + SECTION_PREAMBLE_SIZE_AT);
  store_u32(entry + SECTION_CHUNK_COUNT_AT, (builder->head.size - table_at) / CHUNK_ENTRY_SIZE);
}

stoker_status record_begin(record_builder *builder, const char *key, size_t columns_size,
                           stoker_error *error) {
  size_t key_size = strlen(key);
  if (key_size == 0 || key_size >= STOKER_KEY_SIZE)
    return REFUSE(error, "a key must have 1 to %d bytes, and this one has %zu", STOKER_KEY_SIZE - 1,
                  key_size);
  builder->head.size = builder->body.size = builder->section_at = 0;
  builder->columns_size = columns_size;
  size_t key_at = HEAD_COLUMNS_AT + columns_size;
  TRY(buffer_reserve(&builder->head, key_at, error));
  TRY(buffer_reserve(&builder->body, 0, error));
  memset(builder->head.data, 0, key_at);
  store_u32(builder->head.data, RECORD_MARKER);
  store_u16(builder->head.data + HEAD_KEY_SIZE_AT, key_size);
  builder->head.size = key_at;
  return buffer_append(&builder->head, key, key_size, error);
}

uint8_t *record_columns(record_builder *builder) {
  return builder->head.data + HEAD_COLUMNS_AT;
}

byte_span record_built_key(const record_builder *builder) {
  return (byte_span){builder->head.data + HEAD_COLUMNS_AT + builder->columns_size,
                     load_u16(builder->head.data + HEAD_KEY_SIZE_AT)};
}

stoker_status record_add_section(record_builder *builder, const char tag[4], uint16_t field,
                                 bool required, byte_span preamble, stoker_error *error) {
  if (section_count(builder) == UINT16_MAX)
    return REFUSE(error, "a record can't have over %d sections", UINT16_MAX);
  TRY(check_room(builder, SECTION_PREAMBLE_AT, preamble.size, error));

  uint8_t entry[SECTION_PREAMBLE_AT] = {0};
  store_u32(entry, load_u32(tag));
  store_u16(entry + SECTION_FIELD_AT, field);
  entry[SECTION_VERSION_AT] = SECTION_VERSION;
  entry[SECTION_FLAGS_AT] = required ? SECTION_REQUIRED : 0;
  store_u32(entry + SECTION_PREAMBLE_SIZE_AT, preamble.size);

  size_t at = builder->head.size;
  TRY(buffer_reserve(&builder->head, at + sizeof entry + preamble.size, error));
  TRY(buffer_append(&builder->head, entry, sizeof entry, error));
  TRY(buffer_append(&builder->head, preamble.data, preamble.size, error));
  builder->section_at = at;
  store_u16(builder->head.data + HEAD_SECTION_COUNT_AT, section_count(builder) + 1);
  return STOKER_OK;
}

stoker_status record_add_chunk(record_builder *builder, byte_span chunk, stoker_error *error) {
  if (section_count(builder) == 0)
    return REFUSE(error, "a chunk needs a section to belong to");
  TRY(check_room(builder, CHUNK_ENTRY_SIZE, chunk.size, error));

  uint8_t entry[CHUNK_ENTRY_SIZE];
  store_u32(entry, chunk.size);
  store_u64(entry + CHUNK_CHECKSUM_AT, hash_bytes(chunk.data, chunk.size, 0));
  TRY(buffer_reserve(&builder->head, builder->head.size + sizeof entry, error));
  TRY(buffer_append(&builder->body, chunk.data, chunk.size, error));
  TRY(buffer_append(&builder->head, entry, sizeof entry, error));
  count_chunks(builder);
  return STOKER_OK;
}

record_mark record_here(const record_builder *builder) {
  return (record_mark){builder->head.size, builder->body.size, builder->section_at,
                       section_count(builder)};
}

void record_rewind(record_builder *builder, record_mark mark) {
  builder->head.size = mark.head_size;
  builder->body.size = mark.body_size;
  builder->section_at = mark.section_at;
  store_u32(builder->head.data + HEAD_SIZE_AT, 0);
  store_u16(builder->head.data + HEAD_SECTION_COUNT_AT, mark.section_count);
  if (mark.section_count)
    count_chunks(builder);
}

size_t record_size(const record_builder *builder) {
  return builder->head.size + (is_sealed(builder) ? 0 : CHECKSUM_SIZE) + builder->body.size;
}

stoker_status record_seal(record_builder *builder, uint32_t salt, uint64_t offset,
                          stoker_error *error) {
  byte_buffer *head = &builder->head;
  size_t size = record_size(builder) - builder->body.size;
  TRY(buffer_reserve(head, size, error));
  head->size = size;
  store_u32(head->data + HEAD_SALT_AT, salt);
  store_u32(head->data + HEAD_SIZE_AT, size);
  store_u64(head->data + size - CHECKSUM_SIZE, head_checksum(head->data, size, salt, offset));
  return STOKER_OK;
}

stoker_status record_seal_in_memory(record_builder *builder, byte_buffer *bytes,
                                    stoker_error *error) {
  TRY(record_seal(builder, 0, 0, error));
  bytes->size = 0;
  TRY(buffer_append(bytes, builder->head.data, builder->head.size, error));
  return buffer_append(bytes, builder->body.data, builder->body.size, error);
}

void record_builder_free(record_builder *builder) {
  buffer_free(&builder->head);
  buffer_free(&builder->body);
  *builder = (record_builder){0};
}
