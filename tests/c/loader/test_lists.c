/* Fields of no fixed size, as a C trainer gets them. */
#include "base/bytes.h"
#include "fixture.h"

enum { RECORDS = 60, BATCH = 16, BATCHES = RECORDS / BATCH + 1, LONGEST = 4, COLUMNS = 3 };

static const char LETTERS[] = "abcdefghijklmnopqrstuvwxyz0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ+-";
static int16_t points[RECORDS + LONGEST][COLUMNS];

/* -1 is no value. The two fields differ in which records have none. */
static int64_t length_of(int64_t record, int field) {
  return (record + field) % (LONGEST + 2) - 1;
}

static stoker_value value_of(int64_t record, int field) {
  int64_t length = length_of(record, field);
  if (length < 0)
    return (stoker_value){0};
  return field ? (stoker_value){.data = points[record], .size = length * sizeof *points}
               : (stoker_value){.data = LETTERS + record, .size = length};
}

static fixture *pack(void) {
  static const stoker_field fields[] = {{.name = "word", .type = STOKER_FIELD_TEXT},
                                        {"points", STOKER_FIELD_ARRAY, .dtype = STOKER_DTYPE_INT16,
                                         .ndim = 2, .shape = {-1, COLUMNS}}};
  for (size_t i = 0; i < COUNT_OF(points) * COLUMNS; i++)
    points[i / COLUMNS][i % COLUMNS] = (int16_t)(300 * i);
  stoker_writer *writer;
  fixture *packed = fixture_start(fields, COUNT_OF(fields), &writer);
  for (int record = 0; record < RECORDS; record++) {
    const stoker_value values[] = {value_of(record, 0), value_of(record, 1)};
    expect_ok(stoker_writer_add(writer, "record", values, &last_error));
  }
  fixture_finish(packed, writer);
  return packed;
}

static void check_field(const stoker_batch *batch, int field) {
  const stoker_tensor *values = stoker_batch_field(batch, field);
  const stoker_tensor *lengths = stoker_batch_lengths(batch, field);
  const stoker_tensor *indices = stoker_batch_field(batch, 2);
  assert_int_equal(values->dtype, field ? STOKER_DTYPE_INT16 : STOKER_DTYPE_UINT8);
  assert_int_equal(values->ndim, 1 + field);
  assert_int_equal(values->shape[1], field * COLUMNS);
  assert_int_equal(lengths->dtype, STOKER_DTYPE_INT64);
  assert_int_equal(lengths->shape[0], indices->shape[0]);
  const uint8_t *at = values->data;
  int64_t total = 0;
  for (int64_t row = 0; row < indices->shape[0]; row++) {
    int64_t record = ((const int64_t *)indices->data)[row];
    assert_int_equal(((const int64_t *)lengths->data)[row], length_of(record, field));
    stoker_value wanted = value_of(record, field);
    if (wanted.size)
      assert_memory_equal(at, wanted.data, wanted.size);
    at += wanted.size;
    total += MAX(length_of(record, field), 0);
  }
  assert_int_equal(values->shape[0], total);
}

static void test_values_lie_end_to_end_and_outlive_their_loader(void **state) {
  (void)state;
  static const char *const names[] = {"word", "points", "index"};
  fixture *packed = pack();
  stoker_loader_options options = usual_options();
  options.fields = names;
  options.field_count = COUNT_OF(names);
  options.batch_size = BATCH;
  options.threads = 4;
  for (options.shuffle = 0; options.shuffle <= STOKER_SHUFFLE_BLOCKS; options.shuffle++) {
    stoker_loader *loader = make_loader(packed, &options);
    stoker_batch *batches[BATCHES];
    for (size_t i = 0; i < BATCHES; i++)
      batches[i] = next_batch(loader);
    stoker_loader_close(loader);
    for (size_t i = 0; i < BATCHES; i++) {
      check_field(batches[i], 0);
      check_field(batches[i], 1);
      assert_null(stoker_batch_lengths(batches[i], 2));
      assert_null(stoker_batch_lengths(batches[i], 3));
      stoker_batch_release(batches[i]);
    }
  }
  fixture_free(packed);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(test_values_lie_end_to_end_and_outlive_their_loader),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
