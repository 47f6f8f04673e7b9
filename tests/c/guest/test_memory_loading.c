/* Each allocation in opening and loading fails in turn. */
#include <stdio.h>

#include "base/hash.h"
#include "loader/dlpack_abi.h"
#include "loader/tensor.h"
#include "sweep.h"
#include "variety.h"

enum { TRIALS = 60, SIDE = 16 };

static void digest_tensor(const stoker_tensor *tensor, uint64_t *digest) {
  size_t size = 0;
  assert_ok(tensor_size(tensor, &size, &last_error));
  *digest = hash_bytes(tensor->data, size, *digest);
}

/* ---- Data sets ---- */

static stoker_status read_record(const stoker_dataset *dataset, int64_t index, uint64_t *digest) {
  char key[STOKER_KEY_SIZE];
  int64_t label;
  TRY(stoker_dataset_key(dataset, index, key, sizeof key, &last_error));
  TRY(stoker_dataset_integers(dataset, "label", index, 1, &label, &last_error));
  *digest = hash_bytes(key, strlen(key), *digest + label);
  const stoker_field *field;
  for (size_t i = 0; (field = stoker_dataset_field(dataset, i)); i++) {
    const stoker_tensor *value;
    TRY(stoker_dataset_value(dataset, field->name, index, &value, &last_error));
    digest_tensor(value, digest);
    stoker_tensor_release(value);
  }
  return STOKER_OK;
}

static stoker_status read_subset(const void *path, uint64_t *digest) {
  static const int64_t chosen[VARIETY_RECORDS] = {7, 6, 5, 4, 3, 2, 1, 0};
  stoker_dataset *dataset, *subset;
  TRY(stoker_dataset_open(path, NULL, &dataset, &last_error));
  stoker_status status =
      stoker_dataset_subset(dataset, chosen, COUNT_OF(chosen), &subset, &last_error);
  stoker_dataset_close(dataset);
  for (int64_t i = 0; i < VARIETY_RECORDS && status == STOKER_OK; i++)
    status = read_record(subset, i, digest);
  stoker_dataset_close(subset);
  return status;
}

static void write_variety(const char *out, stoker_store store) {
  stoker_pack_options options;
  stoker_pack_options_init(&options, sizeof options);
  options.store = store;
  assert_ok(variety_write(out, &options));
}

static void test_reading_records_survives_any_failed_allocation(void **state) {
  (void)state;
  write_variety("fast", STOKER_STORE_FAST);
  write_variety("original", STOKER_STORE_ORIGINAL);
  sweep_allocations((swept_work){"reading fast", read_subset, "fast", .trials = TRIALS});
  sweep_allocations((swept_work){"reading original", read_subset, "original", .trials = TRIALS});
}

/* ---- Loaders ---- */

static stoker_status add_steps(stoker_transform *all, stoker_transform *some) {
  static const double degrees[] = {-30, 30}, range[] = {0.5, 1}, half[] = {0.5};
  stoker_error *error = &last_error;
  TRY(stoker_transform_gaussian_blur(some, 3, 3, range, error));
  TRY(stoker_transform_color_jitter(some, range, range, range, NULL, error));
  TRY(stoker_transform_random_resized_crop(all, SIDE, SIDE, 0.3, 1, 1, 1, STOKER_FILTER_BICUBIC,
                                           error));
  TRY(stoker_transform_random_rotation(all, degrees, 0, NULL, STOKER_FILTER_BILINEAR, NULL, error));
  TRY(stoker_transform_rand_augment(all, 2, 9, 31, STOKER_FILTER_NEAREST, NULL, error));
  TRY(stoker_transform_random_apply(all, some, 0.7, error));
  TRY(stoker_transform_normalize(all, half, half, 1, error));
  TRY(stoker_transform_random_erasing(all, 1, range, range, NULL, 0, error));
  return stoker_transform_mix(all, 0, 1, error);
}

static stoker_status make_loader(const stoker_dataset *dataset, stoker_loader_options options,
                                 stoker_loader **loader) {
  stoker_transform *all = NULL, *some = NULL;
  stoker_status status = stoker_transform_create(&all, &last_error);
  if (status == STOKER_OK)
    status = stoker_transform_create(&some, &last_error);
  if (status == STOKER_OK)
    status = add_steps(all, some);
  options.transform = all;
  if (status == STOKER_OK)
    status = stoker_loader_create(dataset, &options, loader, &last_error);
  stoker_transform_destroy(all);
  stoker_transform_destroy(some);
  return status;
}

static stoker_status export_tensor(const stoker_tensor *tensor) {
  void *managed;
  TRY(stoker_tensor_to_dlpack(tensor, 0, &managed, &last_error));
  ((dlpack_legacy *)managed)->deleter(managed);
  return STOKER_OK;
}

/* A batch that fails must come intact when it is asked for again. */
static stoker_status take_batch(stoker_loader *loader, uint64_t *digest) {
  stoker_batch *batch;
  stoker_status status = stoker_loader_next(loader, -1, &batch, &last_error);
  if (status == STOKER_ERROR_MEMORY)
    status = stoker_loader_next(loader, -1, &batch, &last_error);
  TRY(status);
  for (size_t i = 0; stoker_batch_field(batch, i); i++) {
    digest_tensor(stoker_batch_field(batch, i), digest);
    if (stoker_batch_lengths(batch, i))
      digest_tensor(stoker_batch_lengths(batch, i), digest);
  }
  status = export_tensor(stoker_batch_field(batch, 0));
  stoker_batch_release(batch);
  return status;
}

static stoker_status train(stoker_loader *loader, uint64_t *digest) {
  const char *text;
  TRY(take_batch(loader, digest));
  TRY(stoker_loader_save(loader, &text, &last_error));
  char saved[4096];
  snprintf(saved, sizeof saved, "%s", text);
  TRY(stoker_loader_set_epoch(loader, 5, &last_error));
  TRY(stoker_loader_restore(loader, saved, &last_error));
  while (stoker_loader_remaining(loader))
    TRY(take_batch(loader, digest));
  TRY(stoker_loader_stats(loader, &text, &last_error));
  const char *skipped = strstr(text, "\"skipped\":");
  assert_non_null(skipped);
  *digest = hash_bytes(skipped, strcspn(skipped, ","), hash_bytes(saved, strlen(saved), *digest));
  return STOKER_OK;
}

static stoker_status train_on(stoker_dataset *dataset, const stoker_loader_options *options,
                              uint64_t *digest) {
  stoker_loader *loader = NULL;
  stoker_status status = make_loader(dataset, *options, &loader);
  stoker_dataset_close(dataset);
  if (status == STOKER_OK)
    status = train(loader, digest);
  stoker_loader_close(loader);
  return status;
}

static stoker_status train_on_files(const void *options, uint64_t *digest) {
  stoker_dataset *dataset;
  TRY(stoker_dataset_open("set", NULL, &dataset, &last_error));
  return train_on(dataset, options, digest);
}

static stoker_status train_on_arrays(const void *options, uint64_t *digest) {
  static const uint8_t pixels[VARIETY_RECORDS][SIDE][SIDE] = {{{1, 2, 3}}, {{4}, {5}}};
  const stoker_field field = {"image", STOKER_FIELD_IMAGE, .channels = 3};
  const stoker_array array = {pixels, {sizeof *pixels, SIDE, 1, 1}, SIDE, SIDE, 1, 8};
  stoker_dataset *dataset;
  TRY(stoker_dataset_from_arrays(&field, &array, 1, VARIETY_RECORDS, NULL, &dataset, &last_error));
  return train_on(dataset, options, digest);
}

/* One thread and one batch ahead, so that the allocations come in nearly one order. */
static stoker_loader_options training_options(stoker_shuffle shuffle) {
  static const char *const fields[] = {"image", "mask", "label", "tags", "age", "caption"};
  stoker_loader_options options;
  stoker_loader_options_init(&options, sizeof options);
  options.fields = fields;
  options.field_count = COUNT_OF(fields);
  options.batch_size = 3;
  options.shuffle = shuffle;
  options.prefetch = options.threads = 1;
  return options;
}

static void test_training_survives_any_failed_allocation(void **state) {
  (void)state;
  write_variety("set", STOKER_STORE_FAST);
  stoker_loader_options options = training_options(STOKER_SHUFFLE_RECORDS);
  sweep_allocations((swept_work){"shuffling", train_on_files, &options, .trials = TRIALS});
  options.field_count = 1;
  options.weights = (const double[VARIETY_RECORDS]){1, 2, 3};
  sweep_allocations((swept_work){"arrays", train_on_arrays, &options, .trials = TRIALS});
}

static void test_block_shuffling_survives_any_failed_allocation(void **state) {
  (void)state;
  write_variety("set", STOKER_STORE_FAST);
  stoker_loader_options options = training_options(STOKER_SHUFFLE_BLOCKS);
  sweep_allocations((swept_work){"blocks", train_on_files, &options, .trials = TRIALS});
}

static void test_a_failed_allocation_is_never_skipped_as_corruption(void **state) {
  (void)state;
  write_variety("set", STOKER_STORE_ORIGINAL);
  store *store;
  store_row row;
  assert_ok(store_open("set", &store, &last_error));
  assert_ok(store_find(store, 0, &row, &last_error));
  flip_byte(shard_path("set", 0).text, row.place.offset);
  store_release(store);
  stoker_loader_options options = training_options(STOKER_SHUFFLE_NONE);
  options.on_error = STOKER_ON_ERROR_SKIP;
  options.timeout = 3600;
  sweep_allocations((swept_work){"skipping", train_on_files, &options, .trials = TRIALS});
}

int main(void) {
  const struct CMUnitTest tests[] = {
      scratch_test(test_reading_records_survives_any_failed_allocation),
      scratch_test(test_training_survives_any_failed_allocation),
      scratch_test(test_block_shuffling_survives_any_failed_allocation),
      scratch_test(test_a_failed_allocation_is_never_skipped_as_corruption),
  };
  return cmocka_run_group_tests(tests, variety_make_files, variety_free_files);
}
