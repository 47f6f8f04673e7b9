/* An open data set: its manifest, a bounded number of open shards, and a bounded cache of index
 * pages. Opening reads the manifest alone. Any number of threads may use a store at once. Record
 * numbers must be below store_size. */
#ifndef STOKER_FORMAT_STORE_H
#define STOKER_FORMAT_STORE_H

#include "format/record_reader.h"
#include "format/schema.h"
#include "io/io.h"

typedef struct store store;

/* A record's index row. */
typedef struct {
  uint64_t record;
  record_place place;
  uint8_t columns[MAX_COLUMNS_SIZE]; /* with the manifest's class numbers */
} store_row;

/* `path` may be a URL. Of the `options`, which may be NULL, it heeds those for URLs. */
stoker_status store_connect(const char *path, const stoker_dataset_options *options, store **opened,
                            stoker_error *error);

/* The same, with the default options. */
stoker_status store_open(const char *path, store **opened, stoker_error *error);

/* The same, through a table that outlives the store. */
stoker_status store_open_with(const io_table *io, const char *path, store **opened,
                              stoker_error *error);

/* A store is counted. The last release closes it. */
void store_retain(store *store);
void store_release(store *store);

/* Fit for messages: a URL has lost its password and query. */
const char *store_path(const store *store);
const io_table *store_io(const store *store);
const schema *store_schema(const store *store);
uint64_t store_size(const store *store);

/* A hash of the shards' ids, in order: the same for every copy of the data set. */
uint64_t store_fingerprint(const store *store);

/* Its messages name their place. `row->place` stays valid while the store is open. */
stoker_status store_find(store *store, uint64_t record, store_row *row, stoker_error *error);

/* Its messages name their place. */
stoker_status store_key(store *store, uint64_t record, char key[STOKER_KEY_SIZE],
                        stoker_error *error);

typedef struct {
  uint64_t first, end;
} record_range;

/* The records around this one, in its shard, whose index rows are worth reading together. */
record_range store_index_run(store *store, uint64_t record);

/* Brings the rows of some records of one such run into the cache, in one read at most. A damaged
 * page is left for store_find to report. Its messages give the cause alone. */
stoker_status store_load_index(store *store, record_range records, stoker_error *error);

/* Whether store_find would read nothing, as things stand. */
bool store_holds_row(store *store, uint64_t record);

/* Whether the cache is large enough never to drop a page. */
bool store_holds_whole_index(const store *store);

/* Turns the value of a `classes` field, in place, from the shard's numbers into the manifest's. Its
 * messages give the cause alone. */
stoker_status store_map_classes(store *store, const store_row *row, size_t field, uint32_t *places,
                                size_t count, stoker_error *error);

/* Hints that the whole record will soon be read, so that a slow disk can start on it. */
void store_will_need(store *store, const store_row *row);

/* Completes the message of an error met inside a record, as "SHARD: record N (KEY): cause", and
 * for corruption adds the way out. Gives `status`. */
stoker_status store_blame(store *store, uint64_t record, stoker_status status, stoker_error *error);

/* For those who go through a data set file by file. Both are valid while the store is open. */
const struct manifest *store_manifest(const store *store);
struct shard_reader *store_shard(store *store, size_t number);

/* The shard that holds a record. It reads nothing. */
const struct shard_reader *store_shard_of(store *store, uint64_t record);

#endif
