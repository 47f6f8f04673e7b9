/* The public writer. */
#include "packing.h"

static const char *const CLASSES[] = {"dog", "cat"};

static stoker_status open_with(const char *const *classes, size_t count,
                               const stoker_pack_options *options, stoker_writer **writer) {
  stoker_field fields[] = {
      {.name = "image", .type = STOKER_FIELD_IMAGE},
      {.name = "label", .type = STOKER_FIELD_CLASS, .classes = classes, .class_count = count}};
  return stoker_writer_open("out", fields, COUNT_OF(fields), options, writer, &last_error);
}

static stoker_writer *open_writer(stoker_store how, bool overwrite) {
  stoker_pack_options options = listening();
  options.store = how;
  options.overwrite = overwrite;
  stoker_writer *writer;
  assert_ok(open_with(CLASSES, COUNT_OF(CLASSES), &options, &writer));
  return writer;
}

static stoker_value bytes_of(const void *data, size_t size) {
  return (stoker_value){.data = data, .size = size};
}

static stoker_status add(stoker_writer *writer, const char *key, stoker_value image,
                         stoker_value label) {
  return stoker_writer_add(writer, key, (stoker_value[]){image, label}, &last_error);
}

static stoker_status add_labelled(stoker_writer *writer, const char *key, stoker_value label) {
  byte_buffer file = make_photo(1);
  stoker_status status = add(writer, key, bytes_of(file.data, file.size), label);
  buffer_free(&file);
  return status;
}

static stoker_status add_photo(stoker_writer *writer, const char *key, int64_t label) {
  return add_labelled(writer, key, (stoker_value){.number = label});
}

static stoker_status add_named(stoker_writer *writer, const char *name) {
  return add_labelled(writer, name, bytes_of(name, strlen(name)));
}

static void finish(stoker_writer *writer) {
  assert_ok(stoker_writer_commit(writer, &last_error));
  stoker_writer_close(writer);
}

static void test_images_are_stored_as_given_and_appear_at_the_commit(void **state) {
  (void)state;
  stoker_writer *writer = open_writer(STOKER_STORE_ORIGINAL, false);
  byte_buffer png = test_png_make(&(test_png){.width = 300, .height = 200, .content = TEST_NOISE});
  assert_ok(add_photo(writer, "z", 1));
  assert_ok(add(writer, "a/b.png", bytes_of(png.data, png.size), (stoker_value){.number = -1}));
  store *store;
  assert_fails(store_open("out", &store, &last_error), STOKER_ERROR_IO, "unfinished");
  assert_ok(stoker_writer_commit(writer, &last_error));
  assert_contents("out", "dog cat | z=1 a/b.png=-1");
  assert_stored_file("out", 1, test_span(png));
  assert_fails(add_photo(writer, "late", 0), STOKER_ERROR_ARGUMENT, "committed");
  stoker_writer_close(writer);
  buffer_free(&png);
}

static void test_writer_goes_on_after_a_refused_image(void **state) {
  (void)state;
  stoker_writer *writer = open_writer(STOKER_STORE_FAST, false);
  assert_fails(add(writer, "bad", bytes_of("text", 4), bytes_of("lost", 4)), STOKER_ERROR_SOURCE,
               "bad");
  assert_fails(add_named(writer, "\xFF"), STOKER_ERROR_ARGUMENT, "UTF-8");
  assert_fails(add_photo(writer, "high", 2), STOKER_ERROR_ARGUMENT, "label is 2");
  assert_status(add_photo(writer, "low", -2), STOKER_ERROR_ARGUMENT);
  assert_status(add_photo(writer, "", 0), STOKER_ERROR_ARGUMENT);
  assert_status(add_photo(writer, NULL, 0), STOKER_ERROR_ARGUMENT);
  assert_fails(stoker_writer_commit(writer, &last_error), STOKER_ERROR_ARGUMENT, "nothing");
  assert_ok(add_photo(writer, "good", 0));
  finish(writer);
  assert_contents("out", "dog cat | good=0");
}

static void test_closing_without_a_commit_changes_nothing(void **state) {
  (void)state;
  assert_ok(write_made_up("out", (made_up){.records = 2}));
  uint64_t before = directory_hash("out");
  stoker_writer *writer = open_writer(STOKER_STORE_FAST, true);
  assert_ok(add_photo(writer, "a", 0));
  stoker_writer_close(writer);
  stoker_writer_close(NULL);
  assert_int_equal(directory_hash("out"), before);
}

static void test_writer_refuses_all_after_a_failed_write(void **state) {
  (void)state;
  stoker_writer *writer = open_writer(STOKER_STORE_FAST, false);
  remove_tree("out");
  assert_status(add_photo(writer, "a", 0), STOKER_ERROR_IO);
  assert_fails(stoker_writer_commit(writer, &last_error), STOKER_ERROR_IO, "earlier write");
  stoker_writer_close(writer);
}

static void test_class_names_must_be_distinct_utf8(void **state) {
  (void)state;
  static const char *const lists[][2] = {{"a", "a"}, {"a", "\xFF"}, {"a", NULL}};
  for (size_t i = 0; i < COUNT_OF(lists); i++) {
    stoker_writer *writer;
    assert_fails(open_with(lists[i], 2, NULL, &writer), STOKER_ERROR_ARGUMENT, "class");
    assert_null(writer);
    assert_false(exists("out"));
  }
}

static void test_new_classes_follow_the_given_ones_in_sorted_order(void **state) {
  (void)state;
  static const uint64_t shard_sizes[] = {1, 1 << 20};
  for (size_t i = 0; i < COUNT_OF(shard_sizes); i++) {
    stoker_pack_options options = listening();
    options.shard_size = shard_sizes[i];
    options.overwrite = 1;
    stoker_writer *writer;
    assert_ok(open_with(CLASSES, COUNT_OF(CLASSES), &options, &writer));
    for (const char *const *name = (const char *[]){"yak", "cat", "2", "10", "yak", NULL}; *name;
         name++)
      assert_ok(add_named(writer, *name));
    finish(writer);
    assert_contents("out", "dog cat 10 2 yak | yak=4 cat=1 2=3 10=2 yak=4");
  }
}

static void test_appending_keeps_shards_and_class_numbers(void **state) {
  (void)state;
  stoker_writer *writer = open_writer(STOKER_STORE_FAST, false);
  assert_ok(add_named(writer, "cat"));
  finish(writer);
  short_path first = shard_path("out", 0);
  stoker_pack_options options = listening();
  options.append = 1;
  assert_ok(open_with((const char *[]){"cat", "bee"}, 2, &options, &writer));
  assert_ok(add_named(writer, "ant"));
  assert_ok(add_photo(writer, "zero", 0));
  assert_contents("out", "dog cat | cat=1");
  finish(writer);
  assert_contents("out", "dog cat bee ant | cat=1 ant=3 zero=1");
  assert_string_equal(shard_path("out", 0).text, first.text);

  uint64_t before = directory_hash("out");
  stoker_field other = {.name = "image", .type = STOKER_FIELD_IMAGE, .channels = 1};
  assert_fails(stoker_writer_open("out", &other, 1, &options, &writer, &last_error),
               STOKER_ERROR_SOURCE, "image of 1 channel");
  assert_int_equal(directory_hash("out"), before);
}

static void test_classes_from_refuses_a_class_that_it_lacks(void **state) {
  (void)state;
  assert_ok(write_made_up("other", (made_up){.records = 1}));
  stoker_pack_options options = listening();
  options.classes_from = "other";
  stoker_writer *writer;
  assert_fails(open_with(CLASSES, 2, &options, &writer), STOKER_ERROR_SOURCE, "\"dog\"");
  assert_ok(open_with(NULL, 0, &options, &writer));
  assert_fails(add_named(writer, "yak"), STOKER_ERROR_SOURCE, "lacks its class \"yak\"");
  assert_ok(add_named(writer, "cat"));
  finish(writer);
  assert_contents("out", "ant bee cat | cat=2");
}

static void test_impossible_fields_are_refused(void **state) {
  (void)state;
  const stoker_field_type array = STOKER_FIELD_ARRAY;
  const stoker_dtype bytes = STOKER_DTYPE_UINT8;
  const stoker_field wrong[] = {
      {.type = STOKER_FIELD_TEXT},
      {.name = "\xFF", .type = STOKER_FIELD_TEXT},
      {.name = "x"},
      {.name = "x", .type = (stoker_field_type)99},
      {.name = "x", .type = STOKER_FIELD_IMAGE, .channels = 2},
      {.name = "x", .type = STOKER_FIELD_MASK, .dtype = STOKER_DTYPE_INT64},
      {.name = "x", .type = STOKER_FIELD_CLASS, .class_count = 1},
      {.name = "x", .type = array},
      {.name = "x", .type = array, .dtype = STOKER_DTYPE_BFLOAT16},
      {.name = "x", .type = array, .dtype = bytes, .ndim = -1},
      {.name = "x", .type = array, .dtype = bytes, .ndim = 8},
      {.name = "x", .type = array, .dtype = bytes, .ndim = 2, .shape = {2, -1}},
      {.name = "x", .type = array, .dtype = bytes, .ndim = 2, .shape = {1 << 20, 1 << 20}},
      {.name = "x", .type = array, .dtype = bytes, .ndim = 2, .shape = {4, INT64_MAX}},
  };
  for (size_t i = 0; i < COUNT_OF(wrong); i++) {
    stoker_writer *writer;
    assert_fails(stoker_writer_open("out", &wrong[i], 1, NULL, &writer, &last_error),
                 STOKER_ERROR_ARGUMENT, "field");
    assert_false(exists("out"));
  }
}

enum { MASK, IMAGE, TAGS, BOXES, FLAG, NOTE, FIELD_COUNT };

static stoker_writer *open_rich_writer(const char *const *tags, bool append) {
  stoker_field fields[] = {
      [MASK] = {.name = "mask", .type = STOKER_FIELD_MASK},
      [IMAGE] = {.name = "image", .type = STOKER_FIELD_IMAGE},
      [TAGS] = {.name = "tags", .type = STOKER_FIELD_CLASSES, .classes = tags, .class_count = 2},
      [BOXES] = {.name = "boxes",
                 .type = STOKER_FIELD_ARRAY,
                 .dtype = STOKER_DTYPE_INT16,
                 .ndim = 2,
                 .shape = {-1, 4}},
      [FLAG] = {.name = "flag", .type = STOKER_FIELD_ARRAY, .dtype = STOKER_DTYPE_BOOL},
      [NOTE] = {.name = "note", .type = STOKER_FIELD_TEXT}};
  stoker_pack_options options = listening();
  options.append = append;
  stoker_writer *writer;
  assert_ok(stoker_writer_open("out", fields, FIELD_COUNT, &options, &writer, &last_error));
  return writer;
}

static void test_values_that_do_not_suit_their_field_are_refused(void **state) {
  (void)state;
  static const uint16_t wide[] = {1, 2, 3, 300};
  static const uint8_t pixels[6] = {2};
  const struct {
    size_t field;
    stoker_value value;
    stoker_status status;
    const char *cause;
  } cases[] = {
      {MASK, {pixels, 6, 0, 2, 3, 1, 8}, STOKER_ERROR_SOURCE, "\"key\""},
      {MASK, {wide, 8, 0, 2, 2, 1, 16}, STOKER_ERROR_ARGUMENT, "uint16"},
      {TAGS, bytes_of(pixels, 3), STOKER_ERROR_ARGUMENT, "uint32"},
      {TAGS, bytes_of(pixels, 4), STOKER_ERROR_ARGUMENT, "tags is 2"},
      {BOXES, bytes_of(pixels, 6), STOKER_ERROR_ARGUMENT, "shape"},
      {FLAG, bytes_of(pixels, 1), STOKER_ERROR_ARGUMENT, "bool"},
      {NOTE, bytes_of("\xE7\x8C\xAB", 2), STOKER_ERROR_ARGUMENT, "UTF-8"},
  };
  stoker_writer *writer = open_rich_writer(CLASSES, false);
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    stoker_value values[FIELD_COUNT] = {[IMAGE] = {pixels, 4, 0, 2, 2, 1, 8}};
    values[cases[i].field] = cases[i].value;
    assert_fails(stoker_writer_add(writer, "key", values, &last_error), cases[i].status,
                 cases[i].cause);
  }
  assert_ok(stoker_writer_add(writer, "nothing", (stoker_value[FIELD_COUNT]){0}, &last_error));
  finish(writer);
  assert_int_equal(count_damage("out", NULL), 0);
}

static void test_values_read_back_in_one_read_with_the_manifests_numbers(void **state) {
  (void)state;
  static int16_t boxes[4 * 5000];
  for (size_t i = 0; i < COUNT_OF(boxes); i++)
    boxes[i] = (int16_t)i;
  stoker_value values[FIELD_COUNT] = {
      [TAGS] = bytes_of((uint32_t[]){0, 1}, 8), [BOXES] = bytes_of(boxes, sizeof boxes)};
  for (int run = 0; run < 2; run++) {
    stoker_writer *writer = open_rich_writer(run ? (const char *[]){"ant", "dog"} : CLASSES, run);
    assert_ok(stoker_writer_add(writer, "key", values, &last_error));
    finish(writer);
  }
  store *store;
  store_row row;
  record_reader reader = {0};
  byte_buffer value = {0};
  section data;
  assert_ok(store_open("out", &store, &last_error));
  assert_ok(store_find(store, 1, &row, &last_error));
  assert_ok(record_open_whole(&reader, &row.place, &last_error));
  assert_int_equal(reader.bytes_read, row.place.size);
  assert_false(record_find_section(&reader, "DATA", NOTE, &data));
  assert_true(record_find_section(&reader, "DATA", BOXES, &data));
  assert_ok(section_read_value(&data, &value, &last_error));
  assert_int_equal(value.size, sizeof boxes);
  assert_memory_equal(value.data, boxes, sizeof boxes);
  assert_true(record_find_section(&reader, "DATA", TAGS, &data));
  assert_ok(section_read_value(&data, &value, &last_error));
  assert_int_equal(reader.bytes_read, row.place.size);

  uint32_t *places = (uint32_t *)value.data;
  assert_ok(store_map_classes(store, &row, TAGS, places, 2, &last_error));
  assert_true(places[0] == 2 && places[1] == 0);
  assert_fails(store_map_classes(store, &row, TAGS, places, 1, &last_error), STOKER_ERROR_CORRUPT,
               "class 2");
  buffer_free(&value);
  record_reader_free(&reader);
  store_release(store);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      scratch_test(test_images_are_stored_as_given_and_appear_at_the_commit),
      scratch_test(test_writer_goes_on_after_a_refused_image),
      scratch_test(test_closing_without_a_commit_changes_nothing),
      scratch_test(test_writer_refuses_all_after_a_failed_write),
      scratch_test(test_class_names_must_be_distinct_utf8),
      scratch_test(test_new_classes_follow_the_given_ones_in_sorted_order),
      scratch_test(test_appending_keeps_shards_and_class_numbers),
      scratch_test(test_classes_from_refuses_a_class_that_it_lacks),
      scratch_test(test_impossible_fields_are_refused),
      scratch_test(test_values_that_do_not_suit_their_field_are_refused),
      scratch_test(test_values_read_back_in_one_read_with_the_manifests_numbers),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
