/* Finds the records of a damaged shard: by its index pages and, where those are lost, by their
 * markers. Failures are as in remains.h. */
#ifndef STOKER_PACK_MEND_SEARCH_H
#define STOKER_PACK_MEND_SEARCH_H

#include "format/record_reader.h"
#include "pack/mend/inventory.h"

#define NOT_KNOWN UINT64_MAX

typedef struct {
  index_row row;
  uint64_t number; /* in the shard, or NOT_KNOWN */
  bool is_indexed;
} found_record;

/* The caller fills in the first part, and zeros the rest. */
typedef struct {
  known_shard *shard; /* gains its last description, if that is found */
  shard_file *file;
  description **descriptions;
  reporter *reporter;
  uint32_t columns_size;

  byte_buffer found; /* of found_record, in order. Their chunks are not checked yet */
  uint64_t records;  /* how many the shard had, or NOT_KNOWN */
  uint64_t index_at; /* or 0 */
  uint32_t salt;
  bool has_salt;
  bool is_foreign; /* the records that no index vouched for were another shard's */
  record_reader reader;
} record_search;

static inline found_record *found_records(const record_search *search) {
  return (found_record *)search->found.data;
}
static inline size_t found_count(const record_search *search) {
  return search->found.size / sizeof(found_record);
}

stoker_status search_records(record_search *search, stoker_error *error);

/* Opens the whole record in the search's reader, and checks all of it. */
stoker_status search_open(record_search *search, const found_record *record, stoker_error *error);

/* The key of a record that doesn't open, from its key page or its head. Empty if both are lost.
 * Valid until the file's next block is read. */
byte_span search_key(record_search *search, const found_record *record);

void record_search_free(record_search *search);

#endif
