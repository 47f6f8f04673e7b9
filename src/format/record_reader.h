/* Reads and checks one record at a time: its head, then only the chunks asked for. All zeros is an
 * unused reader. Each thread needs its own. Messages give the cause alone, and the caller puts the
 * record's name to them with store_blame. */
#ifndef STOKER_FORMAT_RECORD_READER_H
#define STOKER_FORMAT_RECORD_READER_H

#include <stdbool.h>

#include "base/buffer.h"

/* This many bytes after a chunk can be read, so that kernels may check their place afterwards. */
enum { CHUNK_SLACK = 4096 };

/* Where a record is, and what its index row says of it. */
typedef struct {
  /* Reads exactly `size` bytes at `offset` of the shard. */
  stoker_status (*read)(void *shard, uint64_t offset, void *to, size_t size, stoker_error *error);
  void *shard;
  uint64_t offset, head_checksum;
  uint32_t size, head_size, salt, columns_size;
} record_place;

/* Where the last search for a section ended, so that reading many fields in order is one pass. */
typedef struct {
  const uint8_t *next; /* NULL if there was none */
  uint64_t body_offset;
  uint32_t remaining;
  uint32_t fields_end; /* the fields of the sections before are below this, or are the first's */
} section_bookmark;

typedef struct {
  record_place place;
  section_bookmark bookmark;
  byte_buffer head, window;
  uint64_t window_offset; /* in the shard */
  /* Totals over all records, for statistics. The time is that of reading. */
  uint64_t bytes_read;
  int64_t nanoseconds;
} record_reader;

/* Valid until its reader opens another record. */
typedef struct {
  record_reader *reader;
  byte_span preamble;
  uint32_t chunk_count;
  const uint8_t *chunk_table;
  uint64_t body_offset; /* of chunk 0, in the shard */
  uint32_t cursor;      /* a chunk whose offset is known, so that reading in order sums nothing */
  uint64_t cursor_offset;
} section;

/* Reads the head, and checks its checksum, its lengths and that no unknown section is required. */
stoker_status record_open(record_reader *reader, const record_place *place, stoker_error *error);

/* The same, but takes the whole record in one read, so that no chunk needs another. */
stoker_status record_open_whole(record_reader *reader, const record_place *place,
                                stoker_error *error);

/* Opens a record that was sealed with salt 0 at offset 0, and lies whole in `bytes`, which must
 * stay there while it is read. */
stoker_status record_open_memory(record_reader *reader, const byte_span *bytes, size_t columns_size,
                                 stoker_error *error);

/* The columns as stored: class numbers are the shard's own. */
const uint8_t *record_stored_columns(const record_reader *reader);
byte_span record_key(const record_reader *reader);

/* False if the field has no such section in a version that this library knows. */
bool record_find_section(record_reader *reader, const char tag[4], uint16_t field, section *found);

uint32_t section_chunk_size(const section *section, uint32_t index);

/* Gives chunk `index`, checked, and valid until the reader's next read. `last` is the last chunk
 * that the caller will want: those up to it are read along, a bounded number of bytes at a time,
 * but each is checked only when asked for. */
stoker_status section_chunk(section *section, uint32_t index, uint32_t last, byte_span *chunk,
                            stoker_error *error);

/* Reads `count` chunks from `first` on straight into `to`, in one read, and checks them. */
stoker_status section_read_chunks(section *section, uint32_t first, uint32_t count, uint8_t *to,
                                  stoker_error *error);

/* Replaces the content of `joined` by all the chunks, checked. */
stoker_status section_join_chunks(section *section, byte_buffer *joined, stoker_error *error);

/* Replaces the content of `value` by the preamble and then all the chunks, checked. */
stoker_status section_read_value(section *section, byte_buffer *value, stoker_error *error);

/* Checks every chunk of the open record, also those of sections that this library doesn't know. */
stoker_status record_check_chunks(record_reader *reader, stoker_error *error);

void record_reader_free(record_reader *reader);

#endif
