/* Tells whether a data set already holds what a run would pack, by the objects in its manifest's
 * `packs`. */
#ifndef STOKER_PACK_RERUN_H
#define STOKER_PACK_RERUN_H

#include "format/store.h"

/* Makes a run's object from all that decides its records' bytes, but for the items themselves. */
stoker_status run_describe(const stoker_pack_options *options, const schema *fields, int64_t items,
                           struct json_t **run, stoker_error *error);

/* Adds what merging needs to know of a part. `identity` is the whole source's. */
stoker_status run_set_part(struct json_t *run, const stoker_pack_options *options,
                           const schema *fields, uint64_t identity, stoker_error *error);

/* A hash of the object as it is so far. */
stoker_status run_hash(struct json_t *run, uint64_t seed, uint64_t *hash, stoker_error *error);

/* Add the hash of the items, and then how many became records and how many of those were shrunk. */
stoker_status run_set_hash(struct json_t *run, uint64_t hash, stoker_error *error);
stoker_status run_set_counts(struct json_t *run, int64_t records, int64_t shrunk,
                             stoker_error *error);

/* The images that were shrunk, by all the runs that made a data set. */
uint64_t runs_count_shrunk(const struct manifest *manifest);

/* The records of an earlier run that agrees with what is known of this one, or -1. Unless
 * `may_be_part`, they must be all that the data set has. */
int64_t run_find(const store *store, struct json_t *run, bool may_be_part);

bool store_has_all_shards(store *store);

/* The hashes of a data set's keys, to notice records that are appended a second time. */
stoker_status keys_gather(store *store, byte_buffer *hashes, stoker_error *error);
bool keys_have(const byte_buffer *hashes, byte_span key);

#endif
