/* Where the parts of a shard lie. docs/format.md fixes these numbers, and each struct here is the
 * stored form, byte for byte. */
#ifndef STOKER_FORMAT_SHARD_LAYOUT_H
#define STOKER_FORMAT_SHARD_LAYOUT_H

#include <stdbool.h>

#include "base/bytes.h"
#include "format/record_layout.h"

#define SHARD_MAGIC UINT64_C(0x0A52454B4F545389)

/* The early description and a checksum follow it. */
typedef struct {
  uint64_t magic;
  uint32_t version, salt, number, description_size;
} shard_header;

typedef struct {
  uint64_t records, description_at, index_at, id, description_hash;
  uint32_t description_size, row_size, salt, version;
  uint64_t magic, checksum;
} shard_footer;

/* The start of an index page: where its key page is. Rows and a checksum follow it. */
typedef struct {
  uint64_t offset, size;
} key_page_place;

/* The columns follow it. */
typedef struct {
  uint64_t offset;
  uint32_t size, head_size;
  uint64_t head_checksum;
} index_row;

_Static_assert(sizeof(shard_header) == 24 && sizeof(shard_footer) == 72 &&
                   sizeof(key_page_place) == 16 && sizeof(index_row) == 24,
               "the structs must have no padding");

enum { PAGE_RECORDS = 64, KEY_LENGTH_SIZE = 2 };

static inline uint64_t page_count(uint64_t records) {
  return (records + PAGE_RECORDS - 1) / PAGE_RECORDS;
}

static inline size_t records_in_page(uint64_t records, uint64_t page) {
  return MIN(records - page * PAGE_RECORDS, PAGE_RECORDS);
}

/* The bytes that the index pages of this many records take. */
static inline uint64_t index_size(uint64_t records, size_t row_size) {
  return page_count(records) * (sizeof(key_page_place) + CHECKSUM_SIZE) + records * row_size;
}

/* Whether the block ends with the checksum of what comes before. */
static inline bool block_is_intact(const void *block, size_t size, uint64_t seed) {
  size_t checked = size - CHECKSUM_SIZE;
  return hash_bytes(block, checked, seed) == load_u64((const uint8_t *)block + checked);
}

#endif
