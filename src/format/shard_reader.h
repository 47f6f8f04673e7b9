/* Reads and checks the footer, index pages and key pages of one shard. Any number of threads may
 * use a reader at once. Messages give the cause alone, and shard_blame completes them. */
#ifndef STOKER_FORMAT_SHARD_READER_H
#define STOKER_FORMAT_SHARD_READER_H

#include "format/class_map.h"
#include "format/manifest.h"
#include "format/record_reader.h"
#include "format/shard_layout.h"
#include "io/file_cache.h"

/* What the shards of a data set share. */
typedef struct {
  char *directory; /* as the user gave it, for messages */
  const io_table *io;
  file_cache *files;
  class_map_list class_maps;
} shard_commons;

/* What is known of a shard once its footer and description are checked. */
typedef struct {
  shard_footer footer;
  const class_map *classes;
} shard_facts;

typedef struct shard_reader {
  shard_commons *commons;
  const shard_entry *entry;
  char *path;
  size_t number;
  uint64_t first_record, first_page; /* counted through the data set */
  shard_facts *_Atomic facts;
} shard_reader;

/* Reads exactly `size` bytes. `context` is a shard_reader, so that this fits record_place.read. */
stoker_status shard_read(void *context, uint64_t offset, void *to, size_t size,
                         stoker_error *error);

/* Replaces the content of `to`. */
stoker_status shard_read_buffer(shard_reader *shard, uint64_t offset, size_t size, byte_buffer *to,
                                stoker_error *error);

void shard_will_need(shard_reader *shard, uint64_t offset, size_t size);

/* Checks the shard against its entry, the first time. The functions below need that done. */
stoker_status shard_load(shard_reader *shard, stoker_error *error);

/* The same, for a caller who has read the shard's last bytes, as many as a footer has. */
stoker_status shard_load_from(shard_reader *shard, const void *footer, stoker_error *error);

static inline bool shard_is_loaded(const shard_reader *shard) {
  return shard->facts != NULL;
}

static inline const shard_footer *shard_footer_of(const shard_reader *shard) {
  return &shard->facts->footer;
}

/* Where an index page starts. The number after the last gives where the index ends. */
uint64_t shard_index_page_at(const shard_reader *shard, uint64_t number);

stoker_status shard_check_index_page(const shard_reader *shard, uint64_t number,
                                     const uint8_t *page, stoker_error *error);

/* Reads and checks. `page` has room for index_size(PAGE_RECORDS, the row size). */
stoker_status shard_read_index_page(shard_reader *shard, uint64_t number, uint8_t *page,
                                    stoker_error *error);

/* The columns in a row of an index page, with the shard's own class numbers. */
const uint8_t *shard_stored_columns(const shard_reader *shard, const uint8_t *page, size_t row);

/* Gives a row of an index page, with the manifest's class numbers. */
stoker_status shard_decode_row(shard_reader *shard, const uint8_t *page, size_t row,
                               record_place *place, uint8_t *columns, stoker_error *error);

typedef struct {
  byte_buffer bytes;
  byte_span keys[PAGE_RECORDS];
} key_page;

/* Checks the page that `keys->bytes` holds, and finds its keys. */
stoker_status shard_check_key_page(const shard_reader *shard, uint64_t number, key_page_place place,
                                   key_page *keys, stoker_error *error);

bool shard_key_page_fits(const shard_reader *shard, key_page_place place);

/* Reads and checks. `keys` starts as all zeros, or was used before. The caller frees its bytes. */
stoker_status shard_read_key_page(shard_reader *shard, uint64_t number, key_page_place place,
                                  key_page *keys, stoker_error *error);

/* Puts "SHARD: " before the message and, for corruption, the way out after it. Gives `status`. */
stoker_status shard_blame(const shard_reader *shard, stoker_status status, stoker_error *error);

/* Puts "record N (KEY): " before the message. A key that isn't known is empty. */
void name_record(uint64_t record, byte_span key, stoker_error *error);

/* Puts "records N to M: " before the message. */
void name_records(uint64_t first, uint64_t count, stoker_error *error);

void shard_reader_free(shard_reader *shard);

#endif
