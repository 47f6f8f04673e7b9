#include "loader/dataset.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/hash.h"
#include "base/options.h"
#include "loader/batch_pool.h"

static const stoker_dataset_options default_options = {.struct_size = sizeof default_options};

const char *stoker_version(void) {
  return STOKER_VERSION;
}

void stoker_dataset_options_init(stoker_dataset_options *options, size_t size) {
  options_init(options, size, &default_options, sizeof default_options);
}

/* Takes over the caller's hold on `store`, and `records`, also when it fails. */
static stoker_status make(store *store, uint64_t *records, size_t count, bool ignore_exif,
                          stoker_dataset **made, stoker_error *error) {
  stoker_dataset *dataset = *made = malloc(sizeof *dataset);
  if (!dataset) {
    store_release(store);
    free(records);
    return FAIL_MEMORY(error);
  }
  uint64_t fingerprint = store_fingerprint(store);
  if (records)
    fingerprint = hash_bytes(records, count * sizeof *records, fingerprint);
  *dataset = (stoker_dataset){1, store, (int64_t)count, records, fingerprint, ignore_exif};
  return STOKER_OK;
}

stoker_status stoker_dataset_open(const char *path, const stoker_dataset_options *options,
                                  stoker_dataset **dataset, stoker_error *error) {
  *dataset = NULL;
  stoker_dataset_options known = default_options;
  TRY(options_read(&known, sizeof known, options, error));
  store *store;
  TRY(store_open(path, &store, error));
  return make(store, NULL, store_size(store), known.ignore_exif != 0, dataset, error);
}

static stoker_status check_index(const stoker_dataset *dataset, int64_t index,
                                 stoker_error *error) {
  if (index < 0 || index >= dataset->size)
    return REFUSE(error, "%s has no record %" PRId64 ": it has %" PRId64,
                  store_path(dataset->store), index, dataset->size);
  return STOKER_OK;
}

stoker_status stoker_dataset_subset(const stoker_dataset *dataset, const int64_t *indices,
                                    size_t count, stoker_dataset **subset, stoker_error *error) {
  *subset = NULL;
  for (size_t i = 0; i < count; i++)
    TRY(check_index(dataset, indices[i], error));
  uint64_t *records = calloc(MAX(count, 1), sizeof *records);
  if (!records)
    return FAIL_MEMORY(error);
  for (size_t i = 0; i < count; i++)
    records[i] = dataset_record(dataset, indices[i]);
  store_retain(dataset->store);
  return make(dataset->store, records, count, dataset->ignore_exif, subset, error);
}

stoker_dataset *dataset_retain(const stoker_dataset *dataset) {
  stoker_dataset *held = (stoker_dataset *)dataset;
  atomic_fetch_add(&held->holders, 1);
  return held;
}

void stoker_dataset_close(stoker_dataset *dataset) {
  if (!dataset || atomic_fetch_sub(&dataset->holders, 1) > 1)
    return;
  store_release(dataset->store);
  free(dataset->records);
  free(dataset);
}

int64_t stoker_dataset_size(const stoker_dataset *dataset) {
  return dataset->size;
}

/* The number of the field with this name and type, or -1. */
static int find_field(const stoker_dataset *dataset, const char *name, field_type type) {
  const schema *schema = store_schema(dataset->store);
  int field = schema_find(schema, name);
  return field >= 0 && schema->fields[field].type == type ? field : -1;
}

static const schema_field *class_field(const stoker_dataset *dataset) {
  static const schema_field none;
  int field = find_field(dataset, "label", FIELD_CLASS);
  return field < 0 ? &none : &store_schema(dataset->store)->fields[field];
}

int64_t stoker_dataset_class_count(const stoker_dataset *dataset) {
  return (int64_t)class_field(dataset)->class_count;
}

const char *stoker_dataset_class_name(const stoker_dataset *dataset, int64_t label) {
  const schema_field *field = class_field(dataset);
  return (uint64_t)label < field->class_count ? field->classes[label] : NULL;
}

stoker_status stoker_dataset_labels(const stoker_dataset *dataset, int64_t first, size_t count,
                                    int64_t *labels, stoker_error *error) {
  int field =
      MAX(find_field(dataset, "label", FIELD_CLASS), find_field(dataset, "label", FIELD_INTEGER));
  for (size_t i = 0; i < count; i++) {
    store_row row;
    TRY(check_index(dataset, first + (int64_t)i, error));
    TRY(dataset_find(dataset, first + (int64_t)i, &row, error));
    labels[i] = field < 0 ? -1 : (int64_t)load_u64(dataset_column(dataset, &row, field));
  }
  return STOKER_OK;
}

stoker_status stoker_dataset_key(const stoker_dataset *dataset, int64_t index, char *key,
                                 size_t size, stoker_error *error) {
  TRY(check_index(dataset, index, error));
  char whole[STOKER_KEY_SIZE];
  TRY(store_key(dataset->store, dataset_record(dataset, index), whole, error));
  size_t needed = strlen(whole) + 1;
  if (needed > size)
    return REFUSE(error, "the key needs %zu bytes, not %zu", needed, size);
  memcpy(key, whole, needed);
  return STOKER_OK;
}

static stoker_status blame(const stoker_dataset *dataset, const store_row *row,
                           stoker_status status, stoker_error *error) {
  return status == STOKER_OK ? status : store_blame(dataset->store, row->record, status, error);
}

stoker_status dataset_plan(const stoker_dataset *dataset, const store_row *row, int field,
                           const stoker_transform *transform, uint64_t key, plan *plan,
                           stoker_error *error) {
  image_info image = image_info_load(dataset_column(dataset, row, field));
  return blame(dataset, row, plan_draw(plan, transform, &image, dataset->ignore_exif, key, error),
               error);
}

stoker_status dataset_run(const stoker_dataset *dataset, const store_row *row, int field,
                          const plan *plan, record_reader *reader, plan_runner *runner,
                          const canvas *out, stoker_error *error) {
  image_info image = image_info_load(dataset_column(dataset, row, field));
  stoker_status status = record_open(reader, &row->place, error);
  if (status == STOKER_OK)
    status = plan_run(runner, plan, reader, field, &image, out, error);
  return blame(dataset, row, status, error);
}

stoker_status stoker_dataset_image(const stoker_dataset *dataset, int64_t index,
                                   const stoker_tensor **image, stoker_error *error) {
  static const stoker_transform unchanged;
  *image = NULL;
  TRY(check_index(dataset, index, error));
  int field = find_field(dataset, "image", FIELD_IMAGE);
  if (field < 0)
    return REFUSE(error, "%s has no images", store_path(dataset->store));
  store_row row;
  plan plan;
  TRY(dataset_find(dataset, index, &row, error));
  TRY(dataset_plan(dataset, &row, field, &unchanged, 0, &plan, error));

  canvas out = {NULL, plan_last(&plan)->width, plan_last(&plan)->height, STOKER_LAYOUT_NHWC, NULL};
  stoker_tensor like = {
      .shape = {out.height, out.width, CHANNELS}, .ndim = 3, .dtype = STOKER_DTYPE_UINT8};
  const stoker_tensor *tensor;
  TRY(tensor_create(&like, &tensor, error));
  out.data = tensor->data;

  record_reader reader = {0};
  plan_runner runner = {0};
  stoker_status status = dataset_run(dataset, &row, field, &plan, &reader, &runner, &out, error);
  plan_runner_free(&runner);
  record_reader_free(&reader);
  if (status == STOKER_OK)
    *image = tensor;
  else
    stoker_tensor_release(tensor);
  return status;
}
