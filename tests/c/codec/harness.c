#include "harness.h"

#include <stdio.h>
#include <stdlib.h>

#include "codec/decoder.h"
#include "codec/encoder.h"
#include "codec/restore.h"
#include "dsp/dsp.h"
#include "support/reference.h"

stoker_error last_error;

static image_encoder *encoder;
static image_decoder *decoder;
static char case_name[512];

void name_case(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(case_name, sizeof case_name, format, arguments);
  va_end(arguments);
}

void expect_ok(stoker_status status) {
  if (status != STOKER_OK)
    fail_msg("%s: %s", case_name, last_error.message);
}

void expect_message(const char *part) {
  if (!strstr(last_error.message, part))
    fail_msg("%s: \"%s\" is not in \"%s\"", case_name, part, last_error.message);
}

int harness_start(void **state) {
  (void)state;
  encoder = image_encoder_create();
  decoder = image_decoder_create();
  return !encoder || !decoder;
}

int harness_end(void **state) {
  (void)state;
  image_encoder_destroy(encoder);
  image_decoder_destroy(decoder);
  return 0;
}

stored_image *stored_from(record_builder *record, image_info info) {
  stored_image *stored = test_allocate(sizeof *stored);
  stored->info = info;
  expect_ok(record_seal_in_memory(record, &stored->bytes, &last_error));
  record_builder_free(record);
  stored->span = test_span(stored->bytes);
  expect_ok(record_open_memory(&stored->reader, &stored->span, 0, &last_error));
  return stored;
}

stored_image *try_store(byte_span file, stoker_store how) {
  /* A copy of the exact size lets a sanitizer see a read past the end. */
  uint8_t *copy = test_allocate(file.size);
  memcpy(copy, file.data, file.size);
  file.data = copy;
  record_builder record = {0};
  expect_ok(record_begin(&record, "key", 0, &last_error));
  size_t empty_size = record_size(&record);
  image_info info;
  stoker_value value = {.data = file.data, .size = file.size};
  stoker_status status = image_encode_value(encoder, &value, how, &record, 0, &info, &last_error);
  size_t estimate = image_value_memory(&value, false);
  free(copy);
  if (status == STOKER_OK) {
    assert_true(estimate >= record_size(&record));
    return stored_from(&record, info);
  }
  assert_int_equal(status, STOKER_ERROR_SOURCE);
  assert_int_equal(record_size(&record), empty_size);
  record_builder_free(&record);
  return NULL;
}

stored_image *store(byte_span file, stoker_store how) {
  stored_image *stored = try_store(file, how);
  if (!stored) {
    expect_ok(STOKER_ERROR_SOURCE);
    abort();
  }
  return stored;
}

void expect_refusal(byte_span file, const char *cause) {
  for (stoker_store how = STOKER_STORE_FAST; how <= STOKER_STORE_ORIGINAL; how++) {
    stored_image *stored = try_store(file, how);
    if (stored) {
      stored_free(stored);
      fail_msg("%s: the file was accepted", case_name);
    }
    expect_message(cause);
  }
}

void stored_free(stored_image *stored) {
  record_reader_free(&stored->reader);
  buffer_free(&stored->bytes);
  free(stored);
}

stoker_status decode(stored_image *stored, rect area, test_image *crop) {
  *crop = (test_image){area.width, area.height, test_allocate(3UL * area.width * area.height)};
  int planes = 0;
  image_decoder_ask(decoder, &(pixel_request){.reduction = stored->reduction});
  TRY(image_decoder_start(decoder, &stored->reader, 0, &stored->info, area, &planes, &last_error));
  size_t stride = (size_t)area.width + ROW_SLACK, step = planes == 3 ? stride : 0;
  uint8_t *row = test_allocate(planes * stride), *to = crop->rgb;
  stoker_status status = STOKER_OK;
  for (int32_t y = 0; y < area.height && status == STOKER_OK; y++) {
    status = image_decoder_row(decoder, row, stride, &last_error);
    for (int32_t x = 0; x < area.width; x++)
      for (size_t plane = 0; plane < 3; plane++)
        *to++ = row[plane * step + x];
  }
  free(row);
  return status;
}

rect whole_of(const stored_image *stored) {
  return (rect){0, 0, (int32_t)divide_up(stored->info.width, 1 << stored->reduction),
                (int32_t)divide_up(stored->info.height, 1 << stored->reduction)};
}

void expect_crop(stored_image *stored, const test_image *expected, rect area) {
  test_image crop;
  expect_ok(decode(stored, area, &crop));
  for (size_t y = 0; y < (size_t)area.height; y++)
    if (memcmp(crop.rgb + y * area.width * 3,
               expected->rgb + ((area.y + y) * expected->width + area.x) * 3,
               3UL * area.width) != 0)
      fail_msg("%s, codec %d: row %zu differs in the crop of %dx%d at %d,%d", case_name,
               stored->info.codec, y, area.width, area.height, area.x, area.y);
  test_image_free(&crop);
}

void expect_crops(stored_image *stored, const test_image *expected, int count, uint64_t seed) {
  assert_int_equal(whole_of(stored).width, expected->width);
  assert_int_equal(whole_of(stored).height, expected->height);
  random_stream random = {seed};
  /* Crops come first, so that the decoder's memory doesn't already hold the right pixels. */
  for (int i = 0; i < count; i++)
    expect_crop(stored, expected, test_draw_crop(&random, expected->width, expected->height));
  expect_crop(stored, expected, whole_of(stored));
}

void expect_same_bytes(byte_span got, byte_span expected) {
  if (got.size != expected.size || memcmp(got.data, expected.data, got.size) != 0)
    fail_msg("%s: %zu bytes differ from the %zu expected", case_name, got.size, expected.size);
}

void expect_restored(stored_image *stored, byte_span file) {
  byte_buffer restored = {0};
  test_append(&restored, "stale", 5);
  expect_ok(image_restore(&stored->reader, 0, &stored->info, &restored, &last_error));
  if (stored->info.kept) {
    expect_same_bytes(test_span(restored), file);
  } else {
    byte_buffer (*essence)(byte_span) =
        stored->info.codec == CODEC_TILES ? test_jpeg_essence : test_png_essence;
    byte_buffer got = essence(test_span(restored)), expected = essence(file);
    expect_same_bytes(test_span(got), test_span(expected));
    buffer_free(&got);
    buffer_free(&expected);
  }
  buffer_free(&restored);
}

image_info expect_round_trip(byte_span file) {
  stored_image *ways[] = {store(file, STOKER_STORE_FAST), store(file, STOKER_STORE_ORIGINAL)};
  image_info info = ways[0]->info;
  assert_int_equal(ways[1]->info.kept, KEPT_ASKED);
  test_image expected = test_image_decode(file);
  for (int i = 0; i < 2; i++) {
    expect_crops(ways[i], &expected, 3, file.size);
    expect_restored(ways[i], file);
    stored_free(ways[i]);
  }
  test_image_free(&expected);
  return info;
}

void replace_bytes(byte_buffer *file, size_t at, size_t removed, const void *added,
                   size_t added_size) {
  byte_buffer changed = {0};
  test_append(&changed, file->data, at);
  test_append(&changed, added, added_size);
  test_append(&changed, file->data + at + removed, file->size - at - removed);
  buffer_free(file);
  *file = changed;
}

size_t find_bytes(const byte_buffer *file, const char *bytes, int nth) {
  size_t size = strlen(bytes);
  for (size_t at = 0; at + size <= file->size; at++)
    if (memcmp(file->data + at, bytes, size) == 0 && nth-- == 0)
      return at;
  fail_msg("%s: the file lacks the bytes that the test changes", case_name);
  return 0;
}

uint64_t case_count(uint64_t usual) {
  const char *count = getenv("STOKER_CASES");
  return count ? strtoull(count, NULL, 10) : usual;
}
