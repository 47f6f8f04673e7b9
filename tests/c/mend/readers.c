#include "readers.h"

#include <stdio.h>

#include "base/hash.h"
#include "format/element.h"

enum { SIDE = 4 };

static void assert_names_place(stoker_status status, const specimen_shard *shard, size_t record) {
  char number[32];
  snprintf(number, sizeof number, "record %zu", record);
  assert_fails(status, STOKER_ERROR_CORRUPT, shard->path.text);
  assert_contains(last_error.message, number);
}

static uint64_t hash_tensor(const stoker_tensor *tensor, uint64_t hash) {
  size_t size = element_size(tensor->dtype);
  for (int i = 0; i < tensor->ndim; i++)
    size *= tensor->shape[i];
  hash = hash_bytes(tensor->shape, tensor->ndim * sizeof *tensor->shape, hash);
  return hash_bytes(tensor->data, size, hash);
}

static stoker_status hash_values(const stoker_dataset *dataset, int64_t record, uint64_t *result) {
  char key[STOKER_KEY_SIZE];
  TRY(stoker_dataset_key(dataset, record, key, sizeof key, &last_error));
  uint64_t hash = hash_bytes(key, strlen(key), 0);
  const stoker_field *field;
  for (size_t i = 0; (field = stoker_dataset_field(dataset, i)); i++) {
    const stoker_tensor *value;
    TRY(stoker_dataset_value(dataset, field->name, record, &value, &last_error));
    if (value) {
      hash = hash_tensor(value, hash + i);
      stoker_tensor_release(value);
    }
  }
  *result = hash;
  return STOKER_OK;
}

static stoker_status make_loader(const stoker_dataset *dataset, const specimen_shard *shard,
                                 stoker_loader **loader) {
  static const char *const pictures[] = {"image", "mask", "count"}, *const numbers[] = {"square"};
  bool has_images = stoker_dataset_field(dataset, 1);
  int64_t records[MOST_RECORDS];
  for (size_t i = shard->first; i < shard->end; i++)
    records[i - shard->first] = (int64_t)i;
  stoker_dataset *subset;
  TRY(stoker_dataset_subset(dataset, records, shard->end - shard->first, &subset, &last_error));
  stoker_transform *resize;
  assert_ok(stoker_transform_create(&resize, &last_error));
  assert_ok(stoker_transform_resize(resize, SIDE, SIDE, STOKER_FILTER_BILINEAR, &last_error));
  stoker_loader_options options;
  stoker_loader_options_init(&options, sizeof options);
  options.transform = has_images ? resize : NULL;
  options.fields = has_images ? pictures : numbers;
  options.field_count = has_images ? COUNT_OF(pictures) : COUNT_OF(numbers);
  options.batch_size = options.threads = 1;
  stoker_status status = stoker_loader_create(subset, &options, loader, &last_error);
  stoker_transform_destroy(resize);
  stoker_dataset_close(subset);
  return status;
}

static void load_samples(const stoker_dataset *dataset, const specimen_shard *shard,
                         readings *readings) {
  stoker_loader *loader;
  stoker_status status = make_loader(dataset, shard, &loader);
  if (status != STOKER_OK) {
    assert_fails(status, STOKER_ERROR_CORRUPT, shard->path.text);
    return;
  }
  for (size_t record = shard->first; record < shard->end; record++) {
    stoker_batch *batch;
    if ((status = stoker_loader_next(loader, -1, &batch, &last_error)) != STOKER_OK) {
      assert_names_place(status, shard, record);
      break;
    }
    for (size_t i = 0; stoker_batch_field(batch, i); i++)
      readings->samples[record] =
          hash_tensor(stoker_batch_field(batch, i), readings->samples[record]);
    stoker_batch_release(batch);
  }
  stoker_loader_close(loader);
}

void read_shard(const stoker_dataset *dataset, const specimen_shard *shard, readings *readings) {
  memset(readings, 0, sizeof *readings);
  for (size_t record = shard->first; record < shard->end; record++) {
    stoker_status status = hash_values(dataset, (int64_t)record, &readings->values[record]);
    if (status != STOKER_OK)
      assert_names_place(status, shard, record);
  }
  load_samples(dataset, shard, readings);
}

bool assert_right_or_refused(const stoker_dataset *dataset, const specimen_shard *shard,
                             const readings *expected) {
  readings found;
  read_shard(dataset, shard, &found);
  bool was_refused = false;
  for (size_t i = shard->first; i < shard->end; i++) {
    assert_true(expected->values[i] && expected->samples[i]);
    assert_true(!found.values[i] || found.values[i] == expected->values[i]);
    assert_true(!found.samples[i] || found.samples[i] == expected->samples[i]);
    was_refused |= !found.values[i] || !found.samples[i];
  }
  return was_refused;
}
