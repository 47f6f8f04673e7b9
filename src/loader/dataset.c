#include "loader/dataset.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/hash.h"
#include "base/options.h"
#include "format/manifest.h"
#include "loader/index_ahead.h"

static const stoker_dataset_options default_options = {.struct_size = sizeof default_options};

const char *stoker_version(void) {
  return STOKER_VERSION;
}

void stoker_dataset_options_init(stoker_dataset_options *options, size_t size) {
  options_init(options, size, &default_options, sizeof default_options);
}

stoker_status dataset_create(const stoker_dataset_options *options, stoker_dataset **dataset,
                             stoker_error *error) {
  stoker_dataset_options known = default_options;
  TRY(options_read(&known, sizeof known, options, error));
  if (known.channels < 0 || known.channels == 2 || known.channels > 4)
    return REFUSE(error, "channels must be 1, 3 or 4, not %" PRId64, known.channels);
  if ((known.value_min || known.value_max) &&
      (known.value_min < 0 || known.value_min >= known.value_max || known.value_max > UINT16_MAX))
    return REFUSE(error, "value_range must rise within 0 to 65535, not be (%d, %d)",
                  known.value_min, known.value_max);
  *dataset = malloc(sizeof **dataset);
  if (!*dataset)
    return FAIL_MEMORY(error);
  **dataset = (stoker_dataset){.holders = 1, .options = known};
  return STOKER_OK;
}

stoker_status stoker_dataset_open(const char *path, const stoker_dataset_options *options,
                                  stoker_dataset **dataset, stoker_error *error) {
  *dataset = NULL;
  stoker_dataset *made;
  TRY(dataset_create(options, &made, error));
  stoker_status status = store_connect(path, &made->options, &made->store, error);
  made->options.cache = NULL; /* the caller's string need not last */
  if (status != STOKER_OK) {
    stoker_dataset_close(made);
    return status;
  }
  made->schema = store_schema(made->store);
  made->size = (int64_t)store_size(made->store);
  made->fingerprint = store_fingerprint(made->store);
  *dataset = made;
  return STOKER_OK;
}

stoker_status stoker_dataset_subset(const stoker_dataset *dataset, const int64_t *indices,
                                    size_t count, stoker_dataset **subset, stoker_error *error) {
  *subset = NULL;
  for (size_t i = 0; i < count; i++)
    TRY(dataset_check_index(dataset, indices[i], error));
  stoker_dataset *made = malloc(sizeof *made);
  uint64_t *records = calloc(MAX(count, 1), sizeof *records);
  if (!made || !records) {
    free(made);
    free(records);
    return FAIL_MEMORY(error);
  }
  for (size_t i = 0; i < count; i++)
    records[i] = dataset_record(dataset, indices[i]);
  stoker_dataset *whole = dataset_retain(dataset->whole ? dataset->whole : dataset);
  *made = (stoker_dataset){.holders = 1,
                           .whole = whole,
                           .schema = whole->schema,
                           .store = whole->store,
                           .arrays = whole->arrays,
                           .size = (int64_t)count,
                           .records = records,
                           .fingerprint =
                               hash_bytes(records, count * sizeof *records, whole->fingerprint),
                           .options = whole->options};
  *subset = made;
  return STOKER_OK;
}

stoker_dataset *dataset_retain(const stoker_dataset *dataset) {
  stoker_dataset *held = (stoker_dataset *)dataset;
  atomic_fetch_add(&held->holders, 1);
  return held;
}

void stoker_dataset_close(stoker_dataset *dataset) {
  while (dataset && atomic_fetch_sub(&dataset->holders, 1) == 1) {
    stoker_dataset *whole = dataset->whole;
    if (!whole) {
      store_release(dataset->store);
      schema_free(&dataset->array_schema);
      free(dataset->arrays);
    }
    free(dataset->records);
    free(dataset);
    dataset = whole;
  }
}

const char *dataset_name(const stoker_dataset *dataset) {
  return dataset->store ? store_path(dataset->store) : "the data set of arrays";
}

uint64_t dataset_record_size(const stoker_dataset *dataset) {
  if (dataset->store)
    return store_manifest(dataset->store)->bytes / MAX(store_size(dataset->store), 1);
  uint64_t size = 0;
  for (size_t i = 0; i < dataset->schema->field_count; i++) {
    const stoker_array *array = &dataset->arrays[i];
    size += (uint64_t)array->height * array->width * array->channels * array->bits / 8;
  }
  return size;
}

stoker_status dataset_blame(const stoker_dataset *dataset, const store_row *row,
                            stoker_status status, stoker_error *error) {
  if (status == STOKER_OK)
    return status;
  if (dataset->store)
    return store_blame(dataset->store, row->record, status, error);
  error_prepend(error, "record %" PRIu64 " of the arrays: ", row->record);
  return status;
}

int64_t stoker_dataset_size(const stoker_dataset *dataset) {
  return dataset->size;
}

uint64_t stoker_dataset_fingerprint(const stoker_dataset *dataset) {
  return dataset->fingerprint;
}

stoker_status dataset_check_index(const stoker_dataset *dataset, int64_t index,
                                  stoker_error *error) {
  if (index < 0 || index >= dataset->size)
    return REFUSE(error, "%s has no record %" PRId64 ": it has %" PRId64, dataset_name(dataset),
                  index, dataset->size);
  return STOKER_OK;
}

const stoker_field *stoker_dataset_field(const stoker_dataset *dataset, size_t field) {
  return field < dataset->schema->field_count ? &dataset->schema->fields[field].view : NULL;
}

stoker_status dataset_find_field(const stoker_dataset *dataset, const char *name, int *field,
                                 stoker_error *error) {
  const schema *schema = dataset->schema;
  *field = schema_find(schema, name);
  if (*field >= 0 && schema->fields[*field].type == FIELD_OTHER)
    return FAIL(error, STOKER_ERROR_UNSUPPORTED,
                "%s: this version can't read field \"%s\". Upgrade Stoker, or leave it out.",
                dataset_name(dataset), name);
  if (*field >= 0)
    return STOKER_OK;
  char known[512] = "";
  for (size_t i = 0; i < schema->field_count; i++)
    snprintf(known + strlen(known), sizeof known - strlen(known), "%s%s", i ? ", " : "",
             schema->fields[i].name);
  return REFUSE(error, "%s has no field \"%s\". It has: %s. A loader also gives: index, valid.",
                dataset_name(dataset), name, known);
}

stoker_status stoker_dataset_integers(const stoker_dataset *dataset, const char *field,
                                      int64_t first, size_t count, int64_t *values,
                                      stoker_error *error) {
  int number;
  TRY(dataset_find_field(dataset, field, &number, error));
  field_type type = dataset->schema->fields[number].type;
  if (type != FIELD_CLASS && type != FIELD_INTEGER)
    return REFUSE(error, "field \"%s\" of %s is not a class or an integer", field,
                  dataset_name(dataset));
  int64_t fetched_until = first;
  for (size_t i = 0; i < count; i++) {
    store_row row;
    int64_t index = first + (int64_t)i;
    TRY(dataset_check_index(dataset, index, error));
    if (index == fetched_until) {
      size_t left = MIN(count - i, (size_t)(dataset->size - index));
      fetched_until = index_ahead(dataset, index, index + (int64_t)left);
    }
    TRY(dataset_find(dataset, index, &row, error));
    values[i] = dataset_integer(dataset, &row, number);
  }
  return STOKER_OK;
}

stoker_status stoker_dataset_key(const stoker_dataset *dataset, int64_t index, char *key,
                                 size_t size, stoker_error *error) {
  TRY(dataset_check_index(dataset, index, error));
  char whole[STOKER_KEY_SIZE];
  if (dataset->store)
    TRY(store_key(dataset->store, dataset_record(dataset, index), whole, error));
  else
    snprintf(whole, sizeof whole, "%" PRIu64, dataset_record(dataset, index));
  size_t needed = strlen(whole) + 1;
  if (needed > size)
    return REFUSE(error, "the key needs %zu bytes, not %zu", needed, size);
  memcpy(key, whole, needed);
  return STOKER_OK;
}
