/* All that can go wrong in decoding on a GPU: its options, its records, its memory and its driver.
 */
#include <stdio.h>

#include "cuda/driver.h"
#include "format/store_writer.h"
#include "records.h"

enum { DAMAGED_RECORDS = 10, MALFORMED = 5, FEW_ROWS = 5 };

static void expect_refusal(stoker_loader_options options, stoker_status status, const char *cause) {
  stoker_loader *loader;
  assert_int_equal(stoker_loader_create(mixed->dataset, &options, &loader, &last_error), status);
  expect_says(last_error.message, cause);
}

static void test_wrong_options_are_refused(void **state) {
  (void)state;
  stoker_loader_options options = gpu_options(training);
  options.device = STOKER_DEVICE_CPU;
  expect_refusal(options, STOKER_ERROR_ARGUMENT, "needs device=\"cuda\"");
  options = gpu_options(training);
  options.gpu_scratch--;
  expect_refusal(options, STOKER_ERROR_ARGUMENT, "gpu_scratch must be");
  options.gpu_scratch = UINT64_MAX;
  expect_refusal(options, STOKER_ERROR_ARGUMENT, "gpu_scratch must be");
  options.decode = (stoker_decode)3;
  expect_refusal(options, STOKER_ERROR_ARGUMENT, "decode is not");
}

static void test_a_gpu_that_fails_the_check_is_not_used_for_decoding(void **state) {
  (void)state;
  for (int i = 0; i < 2; i++) {
    stand_in_set_kernels(i ? STAND_IN_KERNELS_REFUSE : STAND_IN_KERNELS_ERR);
    const char *reason = i ? "can't load the kernels" : "differs from the CPU's";
    stoker_loader_options options = gpu_options(training);
    expect_refusal(options, STOKER_ERROR_DEVICE, reason);
    options.decode = STOKER_DECODE_AUTO;
    assert_int_equal(expect_cpu_bytes(mixed, options), 0);
    stoker_loader *loader = make_loader(mixed, &options);
    expect_stats(loader, "\"decode\":\"cpu\"");
    expect_stats(loader, reason);
    assert_true(stand_in_device_bytes() < SMALL_SCRATCH);
    stoker_loader_close(loader);
  }
}

static void test_a_full_gpu_is_a_clear_error(void **state) {
  (void)state;
  stoker_loader_options options = gpu_options(training);
  options.decode = STOKER_DECODE_AUTO;
  stand_in_limit_memory(SMALL_SCRATCH - 1, SIZE_MAX);
  expect_refusal(options, STOKER_ERROR_MEMORY, "the GPU is out of memory");
  expect_says(last_error.message, "gpu_scratch");

  stand_in_limit_memory(SMALL_SCRATCH + 12000, SIZE_MAX); /* enough for the check, but no batch */
  stoker_loader *loader = make_loader(mixed, &options);
  stoker_batch *batch;
  assert_int_equal(stoker_loader_next(loader, -1, &batch, &last_error), STOKER_ERROR_MEMORY);
  expect_says(last_error.message, "the GPU is out of memory");
  stoker_loader_close(loader);
}

static void test_staging_need_not_be_pinned(void **state) {
  (void)state;
  stand_in_limit_memory(SIZE_MAX, 0);
  assert_true(expect_cpu_bytes(mixed, gpu_options(training)) > 0);
}

static void cut_later_bands(byte_buffer *band, uint32_t number, void *first) {
  band->size -= number >= *(uint32_t *)first;
}

/* From record MALFORMED on, ever earlier bands are cut short. */
static void write_malformed_set(const char *path) {
  schema schema;
  store_writer *writer;
  const stoker_field image = {.name = "image", .type = STOKER_FIELD_IMAGE};
  expect_ok(schema_from_fields(&image, 1, &schema, &last_error));
  store_writer_options options = {&io_posix, &schema, .shard_size = 1 << 20};
  expect_ok(store_writer_open(path, &options, &writer, &last_error));
  byte_buffer file = test_jpeg_make(&(test_jpeg){40, 90, .seed = 1});
  test_record *sound = record_of_file(test_span(file));
  record_builder builder = {0};
  for (uint32_t i = 0; i < DAMAGED_RECORDS; i++) {
    uint32_t first_bad = i < MALFORMED ? UINT32_MAX : DAMAGED_RECORDS - 1 - i;
    char key[16];
    snprintf(key, sizeof key, "photo-%u", i);
    expect_ok(record_begin(&builder, key, schema.columns_size, &last_error));
    memcpy(record_columns(&builder) + schema.fields[0].column_at, &sound->info, sizeof sound->info);
    record_add_damaged(&builder, sound, cut_later_bands, &first_bad);
    expect_ok(store_writer_add(writer, &builder, &last_error));
  }
  expect_ok(store_writer_commit(writer, &schema, NULL, &last_error));
  store_writer_close(writer);
  record_builder_free(&builder);
  record_free(sound);
  buffer_free(&file);
  schema_free(&schema);
}

static void test_a_malformed_tile_fails_its_batch_with_the_cpus_message(void **state) {
  (void)state;
  fixture malformed;
  snprintf(malformed.path, sizeof malformed.path, "%s/malformed.stoker", mixed->directory);
  write_malformed_set(malformed.path);
  expect_ok(stoker_dataset_open(malformed.path, NULL, &malformed.dataset, &last_error));
  stoker_error on_cpu = {""};
  for (int threads = 0; threads <= 3; threads++) {
    stoker_loader_options options = gpu_options(NULL);
    options.batch_size = MALFORMED - 1;
    options.threads = threads;
    options.decode = threads ? STOKER_DECODE_GPU : STOKER_DECODE_CPU;
    stoker_loader *loader = make_loader(&malformed, &options);
    stoker_batch *batch = next_batch(loader);
    stoker_batch_release(batch);
    for (int attempt = 0; attempt < 2; attempt++) {
      assert_int_equal(stoker_loader_next(loader, -1, &batch, &last_error), STOKER_ERROR_CORRUPT);
      if (!threads)
        on_cpu = last_error;
      assert_string_equal(last_error.message, on_cpu.message);
    }
    stoker_loader_close(loader);
  }
  expect_says(on_cpu.message, "record 5 (photo-5): band 4 of its tiles is malformed");
  stoker_dataset_close(malformed.dataset);
}

static void test_the_gpu_skips_malformed_tiles_as_the_cpu_does(void **state) {
  (void)state;
  static const char *const fields[] = {"index", "image", "valid"};
  fixture malformed;
  snprintf(malformed.path, sizeof malformed.path, "%s/skipped.stoker", mixed->directory);
  write_malformed_set(malformed.path);
  expect_ok(stoker_dataset_open(malformed.path, NULL, &malformed.dataset, &last_error));
  stoker_transform *mixing = training_transform();
  expect_ok(stoker_transform_mix(mixing, 0, 1, &last_error));
  /* With views, the first may be on its way to the GPU when the second turns out malformed. */
  enum { VIEWS = 3 };
  const stoker_transform *const views[VIEWS] = {training, training, NULL};
  for (int trial = 0; trial < 9; trial++) {
    stoker_loader_options options = gpu_options(trial % 3 == 1 ? mixing : NULL);
    options.views = trial % 3 == 2 ? views : NULL;
    options.view_count = VIEWS;
    options.fields = fields;
    options.field_count = COUNT_OF(fields);
    options.on_error = STOKER_ON_ERROR_SKIP;
    options.shuffle = STOKER_SHUFFLE_RECORDS;
    options.seed = trial;
    options.batch_size = FEW_ROWS + trial % 2;
    options.threads = 1 + trial / 3;
    assert_true(expect_cpu_bytes(&malformed, options) >= DAMAGED_RECORDS);
  }

  stoker_loader_options options = gpu_options(NULL);
  options.on_error = STOKER_ON_ERROR_SKIP;
  options.batch_size = DAMAGED_RECORDS;
  stoker_loader *loader = make_loader(&malformed, &options);
  stoker_batch_release(next_batch(loader));
  expect_stats(loader, "\"skipped\":5,");
  expect_says(stoker_loader_warning(loader), "record 5 (photo-5): band 4 of its tiles");
  stoker_loader_close(loader);
  stoker_transform_destroy(mixing);
  stoker_dataset_close(malformed.dataset);
}

static void fail_call(long nth) {
  stand_in_fail_call(nth, nth % 2 ? CUDA_ERROR_UNKNOWN : CUDA_ERROR_OUT_OF_MEMORY);
}

static void expect_driver_error(stoker_status status, long nth) {
  assert_int_equal(status, nth % 2 ? STOKER_ERROR_DEVICE : STOKER_ERROR_MEMORY);
  expect_says(last_error.message, " cu");
}

static void test_a_failure_of_any_call_at_start_up_comes_back_clean(void **state) {
  stoker_loader_options options = gpu_options(training);
  long calls = 0, failures = 0;
  for (long nth = 0; nth <= calls; nth++) {
    reset_driver(state);
    /* So the check ends at its first case. The others make the same calls. */
    stand_in_set_kernels(STAND_IN_KERNELS_SKIP);
    fail_call(nth);
    stoker_loader *loader;
    stoker_status status = stoker_loader_create(mixed->dataset, &options, &loader, &last_error);
    if (!strstr(last_error.message, "differs from the CPU's")) {
      expect_driver_error(status, nth);
      failures++;
    }
    calls = nth ? calls : stand_in_calls(NULL);
    check_driver(state);
  }
  assert_true(failures > calls / 3);
}

static void test_a_batch_that_the_driver_fails_comes_intact_when_tried_again(void **state) {
  (void)state;
  enum { CALLS = 120 }; /* more than those of two batches */
  stoker_loader_options options = gpu_options(training);
  options.batch_size = FEW_ROWS;
  options.threads = options.prefetch = 1;
  stoker_loader *loader = make_loader(mixed, &options);
  stoker_loader *reference = make_reference(mixed, options);
  long failures = 0;
  for (long nth = 1; nth <= CALLS; nth++) {
    expect_ok(stoker_loader_set_epoch(loader, 2 * nth, &last_error));
    expect_ok(stoker_loader_set_epoch(reference, 2 * nth, &last_error));
    stoker_batch *batch, *expected;
    fail_call(nth);
    stoker_status status = stoker_loader_batch(loader, 1, -1, &batch, &last_error);
    fail_call(0);
    if (status != STOKER_OK) {
      expect_driver_error(status, nth);
      failures++;
      expect_ok(stoker_loader_batch(loader, 1, -1, &batch, &last_error));
    }
    expect_ok(stoker_loader_batch(reference, 1, -1, &expected, &last_error));
    expect_same_images(queue_copy_of(batch, LEGACY_STREAM), LEGACY_STREAM, expected);
    stoker_batch_release(batch);
  }
  assert_true(failures > 0);
  stoker_loader_close(loader);
  stoker_loader_close(reference);
}

static void test_closing_after_the_driver_has_shut_down_is_quiet(void **state) {
  stoker_loader_options options = gpu_options(training);
  stoker_loader *loader = make_loader(mixed, &options);
  stoker_batch_release(next_batch(loader));
  stand_in_shut_down();
  stoker_loader_close(loader);
  assert_null(stand_in_violation());
  reset_driver(state);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      DRIVER_TEST(test_wrong_options_are_refused),
      DRIVER_TEST(test_a_gpu_that_fails_the_check_is_not_used_for_decoding),
      DRIVER_TEST(test_a_full_gpu_is_a_clear_error),
      DRIVER_TEST(test_staging_need_not_be_pinned),
      DRIVER_TEST(test_a_malformed_tile_fails_its_batch_with_the_cpus_message),
      DRIVER_TEST(test_the_gpu_skips_malformed_tiles_as_the_cpu_does),
      DRIVER_TEST(test_a_failure_of_any_call_at_start_up_comes_back_clean),
      DRIVER_TEST(test_a_batch_that_the_driver_fails_comes_intact_when_tried_again),
      DRIVER_TEST(test_closing_after_the_driver_has_shut_down_is_quiet),
  };
  return cmocka_run_group_tests(tests, make_inputs, free_inputs);
}
