/* Makes one record in memory. All zeros is an empty builder, and one builder serves many records.
 * Builders share nothing, so workers can fill and hash them before a record's place is known. */
#ifndef STOKER_FORMAT_RECORD_BUILDER_H
#define STOKER_FORMAT_RECORD_BUILDER_H

#include <stdbool.h>

#include "base/buffer.h"

typedef struct {
  byte_buffer head, body;
  size_t columns_size;
  size_t section_at; /* in `head`: the section that chunks are being added to */
} record_builder;

/* Forgets the last record. The columns start as zeros. */
stoker_status record_begin(record_builder *builder, const char *key, size_t columns_size,
                           stoker_error *error);

/* Both are valid until the next call that adds something. */
uint8_t *record_columns(record_builder *builder);
byte_span record_built_key(const record_builder *builder);

stoker_status record_add_section(record_builder *builder, const char tag[4], uint16_t field,
                                 bool required, byte_span preamble, stoker_error *error);

/* Appends a chunk to the last section. */
stoker_status record_add_chunk(record_builder *builder, byte_span chunk, stoker_error *error);

/* A point to go back to, when one way of storing a field is given up for another. */
typedef struct {
  size_t head_size, body_size, section_at;
  uint16_t section_count;
} record_mark;

record_mark record_here(const record_builder *builder);
void record_rewind(record_builder *builder, record_mark mark);

/* The length that the record will have once sealed. */
size_t record_size(const record_builder *builder);

/* Ends the head for this place in a shard. The record is then `head` followed by `body`. */
stoker_status record_seal(record_builder *builder, uint32_t salt, uint64_t offset,
                          stoker_error *error);

/* Seals it as record_open_memory expects, and replaces the content of `bytes` by the whole. */
stoker_status record_seal_in_memory(record_builder *builder, byte_buffer *bytes,
                                    stoker_error *error);

void record_builder_free(record_builder *builder);

#endif
