/* Loaders that decode on the stand-in's GPU. */
#include "cuda/symbols.h"
#include "records.h"

static void test_mixed_batches_equal_the_cpus_in_every_dtype_and_layout(void **state) {
  (void)state;
  stoker_transform *normalized = training_transform();
  const double mean[] = {0.485, 0.456, 0.406}, std[] = {0.229, 0.224, 0.225};
  expect_ok(stoker_transform_normalize(normalized, mean, std, 3, &last_error));
  for (stoker_dtype dtype = STOKER_DTYPE_UINT8; dtype <= STOKER_DTYPE_BFLOAT16; dtype++)
    for (stoker_layout layout = STOKER_LAYOUT_NHWC; layout <= STOKER_LAYOUT_NCHW; layout++) {
      stoker_loader_options options =
          gpu_options(dtype == STOKER_DTYPE_UINT8 ? training : normalized);
      options.dtype = dtype;
      options.layout = layout;
      options.shuffle = STOKER_SHUFFLE_RECORDS;
      options.threads = (int32_t)dtype;
      assert_true(expect_cpu_bytes(mixed, options) >= TILED);
    }
  stoker_transform_destroy(normalized);
}

static void test_other_fields_join_the_images_on_the_second_gpu(void **state) {
  (void)state;
  static const char *const fields[] = {"label", "image", "index", "image", "valid"};
  stoker_loader_options options = gpu_options(training);
  options.fields = fields;
  options.field_count = COUNT_OF(fields);
  options.device_index = 1;
  assert_true(expect_cpu_bytes(mixed, options) >= 2 * TILED);
}

static void append_erasing(stoker_transform *transform, double mean) {
  const double scale[] = {0.2, 0.6}, ratio[] = {0.5, 2}, std = 0.25;
  expect_ok(stoker_transform_normalize(transform, &mean, &std, 1, &last_error));
  expect_ok(stoker_transform_random_erasing(transform, 0.8, scale, ratio, NULL, 0, &last_error));
}

static void test_batches_are_erased_and_mixed_as_on_the_cpu(void **state) {
  (void)state;
  static const char *const fields[] = {"image", "label"};
  for (stoker_dtype dtype = STOKER_DTYPE_UINT8; dtype <= STOKER_DTYPE_BFLOAT16; dtype++) {
    stoker_transform *recipe = training_transform();
    expect_ok(stoker_transform_trivial_augment_wide(recipe, 31, STOKER_FILTER_BILINEAR, NULL,
                                                    &last_error));
    if (dtype != STOKER_DTYPE_UINT8)
      append_erasing(recipe, 0.5);
    expect_ok(stoker_transform_mix(recipe, 1, 1, &last_error));
    stoker_loader_options options = gpu_options(recipe);
    options.fields = fields;
    options.field_count = COUNT_OF(fields);
    options.dtype = dtype;
    options.layout = dtype % 2;
    options.batch_size = dtype % 2 ? 4 : RECORDS - 1;
    assert_true(expect_cpu_bytes(mixed, options) >= TILED);
    stoker_transform_destroy(recipe);
  }
}

static void test_each_view_has_its_own_channels_and_values(void **state) {
  (void)state;
  enum { VIEWS = 3 };
  stoker_transform *views[VIEWS] = {training_transform(), training_transform(),
                                    training_transform()};
  expect_ok(stoker_transform_grayscale(views[1], 1, &last_error));
  append_erasing(views[0], 0.1);
  append_erasing(views[1], 0.7);
  stoker_loader_options options = gpu_options(NULL);
  options.views = (const stoker_transform *const *)views;
  options.view_count = VIEWS;
  assert_true(expect_cpu_bytes(mixed, options) >= VIEWS * TILED);
  for (size_t i = 0; i < VIEWS; i++)
    stoker_transform_destroy(views[i]);
}

static void test_images_may_be_asked_for_as_gray_or_with_alpha(void **state) {
  (void)state;
  for (int channels = 1; channels <= 4; channels += 3) {
    fixture reopened = *mixed;
    stoker_dataset_options asked;
    stoker_dataset_options_init(&asked, sizeof asked);
    asked.channels = channels;
    expect_ok(stoker_dataset_open(mixed->path, &asked, &reopened.dataset, &last_error));
    assert_true(expect_cpu_bytes(&reopened, gpu_options(training)) >= TILED);
    stoker_dataset_close(reopened.dataset);
  }
}

static fixture *photos_of(int32_t width, int32_t height, int quality) {
  byte_buffer files[4];
  for (size_t i = 0; i < COUNT_OF(files); i++)
    files[i] = test_jpeg_make(&(test_jpeg){width, height, i, TEST_NOISE, .quality = quality});
  fixture *packed = fixture_make(files, COUNT_OF(files));
  for (size_t i = 0; i < COUNT_OF(files); i++)
    buffer_free(&files[i]);
  return packed;
}

static void test_a_batch_of_large_images_goes_in_parts(void **state) {
  (void)state;
  /* Two of the first would overflow the scratch, and two of the second the staging. */
  for (int i = 0; i < 2; i++) {
    fixture *packed = i == 0 ? photos_of(200, 150, 20) : photos_of(120, 100, 100);
    stoker_loader_options options = gpu_options(NULL);
    options.threads = options.prefetch = 1;
    assert_true(expect_cpu_bytes(packed, options) >= 4);
    fixture_free(packed);
  }
}

static void test_an_image_too_large_for_a_part_is_made_by_the_workers(void **state) {
  (void)state;
  fixture *packed = photos_of(301, 250, 20);
  stoker_transform *erasing;
  expect_ok(stoker_transform_create(&erasing, &last_error));
  append_erasing(erasing, 0.5); /* whose box then spans parts */
  stoker_loader_options options = gpu_options(erasing);
  options.prefetch = 1;
  options.dtype = STOKER_DTYPE_FLOAT16;
  options.layout = STOKER_LAYOUT_NCHW;
  assert_int_equal(expect_cpu_bytes(packed, options), 0);
  stoker_transform_destroy(erasing);
  fixture_free(packed);
}

static void test_memory_is_the_scratch_and_the_batches(void **state) {
  (void)state;
  stoker_loader_options options = gpu_options(training);
  options.threads = 40;
  options.prefetch = 2;
  stoker_loader *loader = make_loader(mixed, &options);
  size_t batch_bytes = (size_t)options.batch_size * 19 * 23 * 3;
  for (int i = 0; i < 40; i++) {
    stoker_batch_release(next_batch(loader));
    assert_in_range(stand_in_device_bytes(), SMALL_SCRATCH, SMALL_SCRATCH + 6 * batch_bytes);
    assert_in_range(stand_in_pinned_bytes(), 1, SMALL_SCRATCH);
  }
  stoker_loader_close(loader);
}

static void test_a_lagging_trainer_gets_intact_batches(void **state) {
  (void)state;
  enum { BATCHES = 15 };
  stoker_loader_options options = gpu_options(training);
  options.batch_size = RECORDS / BATCHES;
  options.prefetch = 1;
  stoker_loader *loader = make_loader(mixed, &options);
  intptr_t stream = stand_in_stream_create(0, false);
  uint8_t *copies[BATCHES];
  for (int i = 0; i < BATCHES; i++) {
    stoker_batch *batch = next_batch(loader);
    copies[i] = queue_copy_of(batch, stream);
    stoker_batch_release(batch);
  }
  stand_in_synchronize(stream);
  stoker_loader_close(loader);

  loader = make_reference(mixed, options);
  for (int i = 0; i < BATCHES; i++)
    expect_same_images(copies[i], stream, next_batch(loader));
  stoker_loader_close(loader);
}

static void test_decoding_goes_on_while_the_trainer_captures_a_graph(void **state) {
  (void)state;
  stand_in_set_capturing(stand_in_stream_create(0, false), true);
  assert_true(expect_cpu_bytes(mixed, gpu_options(training)) >= TILED);
}

static void test_a_slow_gpu_holds_up_neither_the_caller_nor_a_worker(void **state) {
  (void)state;
  stoker_loader_options options = gpu_options(training);
  options.batch_size = options.threads = options.prefetch = 1;
  stoker_loader *loader = make_loader(mixed, &options);
  stoker_batch *none;
  stand_in_stall(true);
  /* Each move abandons a job that is on the GPU, and the one worker goes on to the next. */
  for (int epoch = 5; epoch < 8; epoch++) {
    long uploads = stand_in_calls("cuMemcpyHtoDAsync");
    expect_ok(stoker_loader_set_epoch(loader, epoch, &last_error));
    do
      assert_int_equal(stoker_loader_next(loader, 1, &none, &last_error), STOKER_AGAIN);
    while (stand_in_calls("cuMemcpyHtoDAsync") == uploads);
  }
  expect_ok(stoker_loader_set_epoch(loader, 0, &last_error));
  stand_in_stall(false);
  stoker_batch *again = next_batch(loader);
  stoker_loader_close(loader);

  loader = make_reference(mixed, options);
  expect_same_images(queue_copy_of(again, LEGACY_STREAM), LEGACY_STREAM, next_batch(loader));
  stoker_loader_close(loader);
  stoker_batch_release(again);
}

static void test_jobs_may_be_abandoned_at_any_moment(void **state) {
  (void)state;
  stoker_loader_options options = gpu_options(training);
  options.threads = 4;
  for (int round = 0; round < 6; round++) {
    stoker_loader *loader = make_loader(mixed, &options);
    for (int epoch = 0; epoch < 3 * round; epoch++) {
      expect_ok(stoker_loader_set_epoch(loader, 10 * epoch, &last_error));
      if (epoch % 2)
        stoker_batch_release(next_batch(loader));
    }
    stoker_loader_close(loader);
    assert_int_equal(stand_in_live_objects(), 0);
  }
}

static void expect_choice(const fixture *packed, stoker_loader_options options,
                          const char *choice) {
  stoker_loader *loader = make_loader(packed, &options);
  expect_stats(loader, choice);
  stoker_loader_close(loader);
}

static void test_stats_say_which_decoder_runs_and_why(void **state) {
  (void)state;
  stoker_loader_options options = gpu_options(training);
  options.decode = STOKER_DECODE_CPU;
  expect_choice(mixed, options, "\"decode\":\"cpu\",\"decode_reason\":\"it was asked for");
  assert_int_equal(stand_in_calls("cuModuleLoadData"), 0);
  options.decode = STOKER_DECODE_AUTO;
  expect_choice(mixed, options, "\"decode\":\"gpu\",\"decode_reason\":\"the GPU passed");

  byte_buffer file = test_png_make(&(test_png){30, 30, .seed = 1});
  fixture *no_tiles = fixture_make(&file, 1);
  expect_choice(no_tiles, options, "\"decode\":\"cpu\",\"decode_reason\":\"a sample of the");
  assert_int_equal(expect_cpu_bytes(no_tiles, gpu_options(training)), 0);
  fixture_free(no_tiles);
  buffer_free(&file);

  options.device = STOKER_DEVICE_CPU;
  expect_choice(mixed, options, "\"decode\":\"cpu\",\"decode_reason\":\"the batches are on the");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      DRIVER_TEST(test_mixed_batches_equal_the_cpus_in_every_dtype_and_layout),
      DRIVER_TEST(test_other_fields_join_the_images_on_the_second_gpu),
      DRIVER_TEST(test_batches_are_erased_and_mixed_as_on_the_cpu),
      DRIVER_TEST(test_each_view_has_its_own_channels_and_values),
      DRIVER_TEST(test_images_may_be_asked_for_as_gray_or_with_alpha),
      DRIVER_TEST(test_a_batch_of_large_images_goes_in_parts),
      DRIVER_TEST(test_an_image_too_large_for_a_part_is_made_by_the_workers),
      DRIVER_TEST(test_memory_is_the_scratch_and_the_batches),
      DRIVER_TEST(test_a_lagging_trainer_gets_intact_batches),
      DRIVER_TEST(test_decoding_goes_on_while_the_trainer_captures_a_graph),
      DRIVER_TEST(test_a_slow_gpu_holds_up_neither_the_caller_nor_a_worker),
      DRIVER_TEST(test_jobs_may_be_abandoned_at_any_moment),
      DRIVER_TEST(test_stats_say_which_decoder_runs_and_why),
  };
  return cmocka_run_group_tests(tests, make_inputs, free_inputs);
}
