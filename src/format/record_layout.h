/* Where the parts of a record's head lie. docs/format.md fixes these numbers. */
#ifndef STOKER_FORMAT_RECORD_LAYOUT_H
#define STOKER_FORMAT_RECORD_LAYOUT_H

#include "base/hash.h"

#define RECORD_MARKER UINT32_C(0x43455289)

enum { CHECKSUM_SIZE = 8 };

enum {
  HEAD_SALT_AT = 4,
  HEAD_SIZE_AT = 8,
  HEAD_KEY_SIZE_AT = 12,
  HEAD_SECTION_COUNT_AT = 14,
  HEAD_COLUMNS_AT = 16
};

enum {
  SECTION_TAG_SIZE = 4,
  SECTION_FIELD_AT = 4,
  SECTION_VERSION_AT = 6,
  SECTION_FLAGS_AT = 7,
  SECTION_PREAMBLE_SIZE_AT = 8,
  SECTION_CHUNK_COUNT_AT = 12,
  SECTION_PREAMBLE_AT = 16
};

enum { SECTION_VERSION = 1, SECTION_REQUIRED = 1 };

enum { CHUNK_CHECKSUM_AT = 4, CHUNK_ENTRY_SIZE = 12 };

/* `size` counts the checksum too. */
static inline uint64_t head_checksum(const uint8_t *head, size_t size, uint32_t salt,
                                     uint64_t offset) {
  return hash_bytes(head, size - CHECKSUM_SIZE, ((uint64_t)salt << 32) + offset);
}

#endif
