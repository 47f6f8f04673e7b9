/* A data set as users see it: a store or the caller's arrays, perhaps a choice of their records,
 * and how to read the images. */
#ifndef STOKER_LOADER_DATASET_H
#define STOKER_LOADER_DATASET_H

#include <stdatomic.h>

#include "format/store.h"

struct stoker_dataset {
  atomic_int holders;
  stoker_dataset *whole; /* for a subset: the data set that owns the next four */

  const schema *schema;
  store *store;         /* NULL for arrays */
  stoker_array *arrays; /* one for each field */
  schema array_schema;

  int64_t size;
  uint64_t *records; /* a subset's numbers in the whole */
  uint64_t fingerprint;
  stoker_dataset_options options;
};

/* Makes one with no fields yet, held once. `options` may be NULL. */
stoker_status dataset_create(const stoker_dataset_options *options, stoker_dataset **dataset,
                             stoker_error *error);

/* Keeps it open until a matching stoker_dataset_close. */
stoker_dataset *dataset_retain(const stoker_dataset *dataset);

static inline bool dataset_is_remote(const stoker_dataset *dataset) {
  return dataset->store && store_io(dataset->store)->is_remote;
}

/* For messages. */
const char *dataset_name(const stoker_dataset *dataset);

/* The mean, with what the shards hold beside the records. The order of block shuffling depends on
 * its exact value, and so do saved loader states. */
uint64_t dataset_record_size(const stoker_dataset *dataset);

/* These two fail with STOKER_ERROR_ARGUMENT if there is no such record or field. */
stoker_status dataset_check_index(const stoker_dataset *dataset, int64_t index,
                                  stoker_error *error);
stoker_status dataset_find_field(const stoker_dataset *dataset, const char *name, int *field,
                                 stoker_error *error);

/* The number in the whole for `index`, which is below the size. */
static inline uint64_t dataset_record(const stoker_dataset *dataset, int64_t index) {
  return dataset->records ? dataset->records[index] : (uint64_t)index;
}

/* For arrays, it sets only `row->record`. */
static inline stoker_status dataset_find(const stoker_dataset *dataset, int64_t index,
                                         store_row *row, stoker_error *error) {
  row->record = dataset_record(dataset, index);
  return dataset->store ? store_find(dataset->store, row->record, row, error) : STOKER_OK;
}

/* A field's column in a store, or the start of its value in arrays. */
static inline const uint8_t *dataset_column(const stoker_dataset *dataset, const store_row *row,
                                            int field) {
  if (dataset->store)
    return row->columns + dataset->schema->fields[field].column_at;
  const stoker_array *array = &dataset->arrays[field];
  return (const uint8_t *)array->data + (int64_t)row->record * array->strides[0];
}

/* Of a class or integer field. */
static inline int64_t dataset_integer(const stoker_dataset *dataset, const store_row *row,
                                      int field) {
  return (int64_t)load_u64(dataset_column(dataset, row, field));
}

/* Unless `status` is STOKER_OK, puts the record's name before the message. Gives `status`. */
stoker_status dataset_blame(const stoker_dataset *dataset, const store_row *row,
                            stoker_status status, stoker_error *error);

#endif
