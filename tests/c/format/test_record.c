/* Records are built, and read back with few reads and every length checked. */
#include "base/random.h"
#include "fixtures.h"
#include "format/record_layout.h"

enum { COLUMNS_SIZE = 8, POOL_SIZE = 1 << 20, CHUNK_STEP = 7 };

static uint8_t pool[POOL_SIZE];

/* A sealed record in memory, with a count of the reads that it takes. */
typedef struct {
  byte_buffer bytes;
  record_place place;
  record_reader reader;
  section data;
  int reads;
  size_t largest_read;
} sample;

static byte_span chunk_content(uint32_t index, size_t size) {
  return (byte_span){pool + index * CHUNK_STEP, size};
}

static stoker_status read_sample(void *context, uint64_t offset, void *to, size_t size,
                                 stoker_error *error) {
  (void)error;
  sample *sample = context;
  assert_true(offset + size <= sample->bytes.size);
  memcpy(to, sample->bytes.data + offset, size);
  sample->reads++;
  sample->largest_read = MAX(sample->largest_read, size);
  return STOKER_OK;
}

static void mend_checksum(sample *sample) {
  record_place *place = &sample->place;
  place->head_checksum = hash_bytes(sample->bytes.data, place->head_size - CHECKSUM_SIZE, 0);
  store_u64(sample->bytes.data + place->head_size - CHECKSUM_SIZE, place->head_checksum);
}

/* Frees the builder. */
static void seal(sample *made, record_builder *builder) {
  *made = (sample){0};
  size_t promised = record_size(builder);
  assert_ok(record_seal_in_memory(builder, &made->bytes, &last_error));
  assert_int_equal(made->bytes.size, promised);
  made->place = (record_place){
      .read = read_sample,
      .shard = made,
      .head_checksum = load_u64(builder->head.data + builder->head.size - CHECKSUM_SIZE),
      .size = promised,
      .head_size = builder->head.size,
      .columns_size = COLUMNS_SIZE};
  record_builder_free(builder);
}

static record_builder begin(uint32_t chunk_count, size_t chunk_size) {
  record_builder builder = {0};
  assert_ok(record_begin(&builder, "a/key", COLUMNS_SIZE, &last_error));
  assert_ok(record_add_section(&builder, "DATA", 0, true, chunk_content(0, 3), &last_error));
  for (uint32_t i = 0; i < chunk_count; i++)
    assert_ok(record_add_chunk(&builder, chunk_content(i, chunk_size), &last_error));
  return builder;
}

static void open_data(sample *sample) {
  assert_ok(record_open(&sample->reader, &sample->place, &last_error));
  assert_true(record_find_section(&sample->reader, "DATA", 0, &sample->data));
}

static void make_and_open(sample *sample, uint32_t chunk_count, size_t chunk_size) {
  record_builder builder = begin(chunk_count, chunk_size);
  seal(sample, &builder);
  open_data(sample);
}

static void assert_chunks(sample *sample, uint32_t first, uint32_t last, size_t size) {
  for (uint32_t i = first; i <= last; i++) {
    byte_span chunk;
    assert_ok(section_chunk(&sample->data, i, last, &chunk, &last_error));
    assert_int_equal(chunk.size, size);
    assert_memory_equal(chunk.data, chunk_content(i, size).data, size);
    /* The sanitizer sees whether the slack can be read. */
    (void)((const volatile uint8_t *)chunk.data)[size + CHUNK_SLACK - 1];
  }
}

static void sample_free(sample *sample) {
  buffer_free(&sample->bytes);
  record_reader_free(&sample->reader);
}

static void test_head_has_the_documented_bytes(void **state) {
  (void)state;
  record_builder builder = {0};
  assert_ok(record_begin(&builder, "k", 2, &last_error));
  store_u16(record_columns(&builder), 0xBBAA);
  assert_ok(record_add_section(&builder, "DATA", 3, true, (byte_span){(uint8_t *)"p", 1}, NULL));
  assert_ok(record_add_chunk(&builder, (byte_span){0}, NULL));
  assert_ok(record_seal(&builder, 5, 9, NULL));
  static const char expected[] = "\x89REC\5\0\0\0\x38\0\0\0\1\0\1\0\xAA\xBBk"
                                 "DATA\3\0\1\1\1\0\0\0\1\0\0\0p"
                                 "\0\0\0\0\xC2\x94\xD3\x38\x05\x80\x06\x2D"; /* XXH3 of nothing */
  size_t size = sizeof expected - 1;
  assert_int_equal(builder.head.size, size + 8);
  assert_memory_equal(builder.head.data, expected, size);
  assert_int_equal(load_u64(builder.head.data + size), hash_bytes(expected, size, 0x500000009));
  record_builder_free(&builder);
}

static void test_small_record_takes_one_read(void **state) {
  (void)state;
  sample sample;
  make_and_open(&sample, 10, 1000);
  assert_chunks(&sample, 4, 9, 1000);
  assert_chunks(&sample, 0, 1, 1000);
  assert_int_equal(sample.reads, 1);
  sample_free(&sample);
}

static void test_run_of_chunks_takes_one_read_of_just_those(void **state) {
  (void)state;
  sample sample;
  make_and_open(&sample, 30, 5000);
  assert_chunks(&sample, 7, 20, 5000);
  assert_int_equal(sample.reads, 2);
  assert_int_equal(sample.reader.bytes_read, sample.place.head_size + 14 * 5000);

  const uint8_t *head = sample.reader.head.data, *window = sample.reader.window.data;
  open_data(&sample);
  assert_chunks(&sample, 2, 11, 5000);
  assert_true(sample.reader.head.data == head && sample.reader.window.data == window);
  sample_free(&sample);
}

static void test_window_is_bounded_unless_one_chunk_is_larger(void **state) {
  (void)state;
  static const size_t sizes[] = {60000, 400000}, largest[] = {240000, 400000};
  for (size_t i = 0; i < COUNT_OF(sizes); i++) {
    sample sample;
    make_and_open(&sample, 9, sizes[i]);
    assert_chunks(&sample, 0, 8, sizes[i]);
    assert_int_equal(sample.largest_read, largest[i]);
    sample_free(&sample);
  }
}

static void test_bad_chunk_fails_only_when_asked_for(void **state) {
  (void)state;
  for (size_t size = 100; size <= 10000; size *= 100) {
    sample sample;
    make_and_open(&sample, 5, size);
    sample.bytes.data[sample.place.head_size + 2 * size] ^= 1;
    open_data(&sample);
    byte_span chunk;
    assert_ok(section_chunk(&sample.data, 1, 4, &chunk, &last_error));
    assert_chunks(&sample, 3, 4, size);
    assert_fails(section_chunk(&sample.data, 2, 4, &chunk, &last_error), STOKER_ERROR_CORRUPT,
                 "chunk 2");
    assert_status(section_chunk(&sample.data, 5, 5, &chunk, NULL), STOKER_ERROR_CORRUPT);

    uint8_t run[2 * 10000];
    assert_ok(section_read_chunks(&sample.data, 3, 2, run, &last_error));
    assert_memory_equal(run + size, chunk_content(4, size).data, size);
    assert_status(section_read_chunks(&sample.data, 1, 2, run, NULL), STOKER_ERROR_CORRUPT);
    assert_status(section_read_chunks(&sample.data, 4, 2, run, NULL), STOKER_ERROR_CORRUPT);
    sample_free(&sample);
  }
}

static void test_rewinding_leaves_no_trace(void **state) {
  (void)state;
  record_builder direct = begin(2, 50), detour = begin(1, 50);
  record_mark mark = record_here(&detour);
  assert_ok(record_add_chunk(&detour, chunk_content(9, 70), NULL));
  assert_ok(record_add_section(&detour, "JMET", 0, false, chunk_content(9, 9), NULL));
  record_rewind(&detour, mark);
  assert_ok(record_add_chunk(&detour, chunk_content(1, 50), NULL));
  sample expected, got;
  seal(&expected, &direct);
  seal(&got, &detour);
  assert_int_equal(got.bytes.size, expected.bytes.size);
  assert_memory_equal(got.bytes.data, expected.bytes.data, got.bytes.size);
  sample_free(&expected);
  sample_free(&got);
}

static void test_unknown_section_is_skipped_unless_required(void **state) {
  (void)state;
  for (int required = 0; required <= 1; required++) {
    record_builder builder = begin(1, 10);
    assert_ok(record_add_section(&builder, "BOXS", 0, required, chunk_content(0, 4), NULL));
    assert_ok(record_add_chunk(&builder, chunk_content(5, 33), NULL));
    assert_ok(record_add_section(&builder, "DATA", 1, true, (byte_span){0}, NULL));
    assert_ok(record_add_chunk(&builder, chunk_content(0, 20), NULL));
    sample sample;
    seal(&sample, &builder);
    if (required) {
      assert_fails(record_open(&sample.reader, &sample.place, &last_error),
                   STOKER_ERROR_UNSUPPORTED, "BOXS");
    } else {
      open_data(&sample);
      assert_true(record_find_section(&sample.reader, "DATA", 1, &sample.data));
      assert_chunks(&sample, 0, 0, 20);
      assert_false(record_find_section(&sample.reader, "DATA", 2, &sample.data));
    }
    sample_free(&sample);
  }
}

static void test_head_with_a_valid_checksum_stays_in_bounds(void **state) {
  (void)state;
  random_stream random = {1};
  int refused = 0;
  for (int round = 0; round < 3000; round++) {
    sample sample;
    make_and_open(&sample, 3, round % 2 ? 10 : 6000);
    for (int change = 0; change <= round % 3; change++)
      sample.bytes.data[random_below(&random, sample.place.head_size)] = random_next(&random);
    mend_checksum(&sample);
    stoker_status status = record_open(&sample.reader, &sample.place, NULL);
    if (status == STOKER_OK)
      status = record_check_chunks(&sample.reader, NULL);
    assert_true(status == STOKER_OK || status == STOKER_ERROR_CORRUPT ||
                status == STOKER_ERROR_UNSUPPORTED);
    refused += status != STOKER_OK;
    sample_free(&sample);
  }
  assert_true(refused > 1500);
}

static void test_key_must_fit(void **state) {
  (void)state;
  char key[STOKER_KEY_SIZE + 1] = {0};
  record_builder builder = {0};
  assert_fails(record_begin(&builder, key, 0, &last_error), STOKER_ERROR_ARGUMENT, "key");
  memset(key, 'k', STOKER_KEY_SIZE);
  assert_fails(record_begin(&builder, key, 0, &last_error), STOKER_ERROR_ARGUMENT, "4096");
  assert_ok(record_begin(&builder, key + 1, 0, &last_error));
  record_builder_free(&builder);
}

int main(void) {
  random_stream random = {0};
  for (size_t i = 0; i < POOL_SIZE; i++)
    pool[i] = random_next(&random);
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(test_head_has_the_documented_bytes),
      cmocka_unit_test(test_small_record_takes_one_read),
      cmocka_unit_test(test_run_of_chunks_takes_one_read_of_just_those),
      cmocka_unit_test(test_window_is_bounded_unless_one_chunk_is_larger),
      cmocka_unit_test(test_bad_chunk_fails_only_when_asked_for),
      cmocka_unit_test(test_rewinding_leaves_no_trace),
      cmocka_unit_test(test_unknown_section_is_skipped_unless_required),
      cmocka_unit_test(test_head_with_a_valid_checksum_stays_in_bounds),
      cmocka_unit_test(test_key_must_fit),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
