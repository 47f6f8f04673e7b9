/* A data set as users see it: a store, perhaps a choice of its records, and how to read them. */
#ifndef STOKER_LOADER_DATASET_H
#define STOKER_LOADER_DATASET_H

#include <stdatomic.h>

#include "augment/runner.h"
#include "format/store.h"

struct stoker_dataset {
  atomic_int holders;
  store *store;
  int64_t size;
  uint64_t *records; /* a subset's numbers in the store; NULL for all of it */
  uint64_t fingerprint;
  bool ignore_exif;
};

/* Keeps it open until a matching stoker_dataset_close. */
stoker_dataset *dataset_retain(const stoker_dataset *dataset);

/* The store's number for `index`, which is below the size. */
static inline uint64_t dataset_record(const stoker_dataset *dataset, int64_t index) {
  return dataset->records ? dataset->records[index] : (uint64_t)index;
}

static inline stoker_status dataset_find(const stoker_dataset *dataset, int64_t index,
                                         store_row *row, stoker_error *error) {
  return store_find(dataset->store, dataset_record(dataset, index), row, error);
}

static inline const uint8_t *dataset_column(const stoker_dataset *dataset, const store_row *row,
                                            int field) {
  return row->columns + store_schema(dataset->store)->fields[field].column_at;
}

/* plan_draw and plan_run for an image field of a row, with messages that name the record. */
stoker_status dataset_plan(const stoker_dataset *dataset, const store_row *row, int field,
                           const stoker_transform *transform, uint64_t key, plan *plan,
                           stoker_error *error);
stoker_status dataset_run(const stoker_dataset *dataset, const store_row *row, int field,
                          const plan *plan, record_reader *reader, plan_runner *runner,
                          const canvas *out, stoker_error *error);

#endif
