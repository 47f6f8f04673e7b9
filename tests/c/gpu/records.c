#include "records.h"

#include <jansson.h>
#include <stdlib.h>

#include "codec/encoder.h"
#include "loader/tensor.h"

test_record *record_from(record_builder *builder, image_info info) {
  test_record *record = test_allocate(sizeof *record);
  record->info = info;
  expect_ok(record_seal_in_memory(builder, &record->bytes, &last_error));
  record_builder_free(builder);
  record->span = test_span(record->bytes);
  expect_ok(record_open_memory(&record->reader, &record->span, 0, &last_error));
  assert_true(record_find_section(&record->reader, "DATA", 0, &record->data));
  return record;
}

test_record *record_of_file(byte_span file) {
  record_builder builder = {0};
  image_info info;
  image_encoder *encoder = image_encoder_create();
  expect_ok(record_begin(&builder, "key", 0, &last_error));
  stoker_value value = {.data = file.data, .size = file.size};
  expect_ok(
      image_encode_value(encoder, &value, STOKER_STORE_FAST, &builder, 0, &info, &last_error));
  image_encoder_destroy(encoder);
  return record_from(&builder, info);
}

void record_free(test_record *record) {
  record_reader_free(&record->reader);
  buffer_free(&record->bytes);
  free(record);
}

void record_add_damaged(record_builder *builder, test_record *record, band_damage *damage,
                        void *context) {
  expect_ok(record_add_section(builder, "DATA", 0, true, record->data.preamble, &last_error));
  for (uint32_t number = 0; number < record->data.chunk_count; number++) {
    byte_span chunk;
    byte_buffer band = {0};
    expect_ok(section_chunk(&record->data, number, number, &chunk, &last_error));
    test_append(&band, chunk.data, chunk.size);
    damage(&band, number, context);
    expect_ok(record_add_chunk(builder, test_span(band), &last_error));
    buffer_free(&band);
  }
}

static fixture *mixed_fixture(size_t count) {
  static const uint8_t samplings[] = {0x22, 0x11, 0x21, 0x12, 0x41, 0x22, 0x22};
  byte_buffer *files = test_allocate(count * sizeof *files);
  for (size_t i = 0; i < count; i++) {
    int32_t width = 30 + (int32_t)(i * 37 % 60), height = 30 + (int32_t)(i * 53 % 50);
    test_jpeg jpeg = {width, height, i, .sampling = {samplings[i % COUNT_OF(samplings)]},
                      .orientation = 1 + (int)(i % 8)};
    jpeg.colour = i % 10 == 9 ? TEST_CMYK : i % 10 == 6 ? TEST_GRAY : TEST_YCBCR;
    files[i] =
        i % 10 == 4 ? test_png_make(&(test_png){width, height, .seed = i}) : test_jpeg_make(&jpeg);
  }
  fixture *packed = fixture_make(files, count);
  for (size_t i = 0; i < count; i++)
    buffer_free(&files[i]);
  free(files);
  return packed;
}

stoker_loader_options gpu_options(const stoker_transform *transform) {
  static const char *const fields[] = {"image"};
  stoker_loader_options options = usual_options();
  options.transform = transform;
  options.fields = fields;
  options.field_count = COUNT_OF(fields);
  options.batch_size = 8;
  options.threads = 2;
  options.device = STOKER_DEVICE_CUDA;
  options.decode = STOKER_DECODE_GPU;
  options.gpu_scratch = SMALL_SCRATCH;
  return options;
}

stoker_transform *training_transform(void) {
  stoker_transform *transform;
  expect_ok(stoker_transform_create(&transform, &last_error));
  expect_ok(stoker_transform_random_resized_crop(transform, 19, 23, 0.08, 1, 0.75, 4 / 3.0,
                                                 STOKER_FILTER_BILINEAR, &last_error));
  expect_ok(stoker_transform_horizontal_flip(transform, 0.5, &last_error));
  return transform;
}

fixture *mixed;
stoker_transform *training;

int make_inputs(void **state) {
  (void)state;
  mixed = mixed_fixture(RECORDS);
  training = training_transform();
  return 0;
}

int free_inputs(void **state) {
  (void)state;
  fixture_free(mixed);
  stoker_transform_destroy(training);
  return 0;
}

static size_t tensor_bytes(const stoker_tensor *tensor) {
  size_t size = 0;
  expect_ok(tensor_size(tensor, &size, &last_error));
  return size;
}

static uint8_t *queue_copy(const stoker_tensor *tensor, intptr_t stream) {
  uint8_t *copy = test_allocate(tensor_bytes(tensor));
  expect_ok(stoker_tensor_record_stream(tensor, stream, &last_error));
  stand_in_queue_read(stream, copy, tensor->data, tensor_bytes(tensor));
  return copy;
}

uint8_t *queue_copy_of(const stoker_batch *batch, intptr_t stream) {
  return queue_copy(stoker_batch_field(batch, 0), stream);
}

static void expect_copy(uint8_t *copy, intptr_t stream, const stoker_tensor *wanted) {
  stand_in_synchronize(stream);
  assert_true(memcmp(copy, wanted->data, tensor_bytes(wanted)) == 0);
  free(copy);
}

void expect_same_images(uint8_t *copy, intptr_t stream, stoker_batch *expected) {
  expect_copy(copy, stream, stoker_batch_field(expected, 0));
  stoker_batch_release(expected);
}

static const char *stats_of(stoker_loader *loader) {
  const char *stats = NULL;
  expect_ok(stoker_loader_stats(loader, &stats, &last_error));
  return stats;
}

stoker_loader *make_reference(const fixture *packed, stoker_loader_options options) {
  options.device = STOKER_DEVICE_CPU;
  options.decode = STOKER_DECODE_CPU;
  return make_loader(packed, &options);
}

int64_t expect_cpu_bytes(const fixture *packed, stoker_loader_options options) {
  stoker_loader *loader = make_loader(packed, &options);
  intptr_t stream = stand_in_stream_create(options.device_index, false);
  stoker_loader *reference = make_reference(packed, options);
  for (stoker_batch *expected; (expected = next_batch(reference));) {
    stoker_batch *batch = next_batch(loader);
    for (size_t field = 0; stoker_batch_field(expected, field); field++) {
      const stoker_tensor *wanted = stoker_batch_field(expected, field);
      const stoker_tensor *got = stoker_batch_field(batch, field);
      assert_memory_equal(got->shape, wanted->shape, sizeof got->shape);
      expect_copy(queue_copy(got, stream), stream, wanted);
    }
    stoker_batch_release(batch);
    stoker_batch_release(expected);
  }
  json_t *stats = json_loads(stats_of(loader), 0, NULL);
  int64_t decoded = json_integer_value(json_object_get(stats, "gpu_images"));
  json_decref(stats);
  stoker_loader_close(loader);
  stoker_loader_close(reference);
  return decoded;
}

void expect_says(const char *text, const char *part) {
  if (!strstr(text, part))
    fail_msg("\"%s\" is not in \"%s\"", part, text);
}

void expect_stats(stoker_loader *loader, const char *part) {
  expect_says(stats_of(loader), part);
}

int reset_driver(void **state) {
  (void)state;
  stand_in_reset();
  return 0;
}

int check_driver(void **state) {
  (void)state;
  if (stand_in_violation())
    fail_msg("%s", stand_in_violation());
  assert_int_equal(stand_in_live_objects(), 0);
  assert_int_equal(stand_in_current(), -1);
  assert_false(stand_in_is_relaxed());
  return 0;
}
