/* The public writer. */
#include "packing.h"

static const char *const CLASSES[] = {"dog", "cat"};

static stoker_writer *open_writer(stoker_store how, bool overwrite) {
  stoker_pack_options options = listening();
  options.store = how;
  options.overwrite = overwrite;
  stoker_writer *writer;
  assert_ok(stoker_writer_open("out", CLASSES, COUNT_OF(CLASSES), &options, &writer, &last_error));
  return writer;
}

static stoker_status add_photo(stoker_writer *writer, const char *key, int64_t label) {
  byte_buffer file = make_photo(1);
  stoker_status status = stoker_writer_add(writer, key, file.data, file.size, label, &last_error);
  buffer_free(&file);
  return status;
}

static void test_images_are_stored_as_given_and_appear_at_the_commit(void **state) {
  (void)state;
  stoker_writer *writer = open_writer(STOKER_STORE_ORIGINAL, false);
  byte_buffer png = test_png_make(&(test_png){.width = 300, .height = 200, .content = TEST_NOISE});
  assert_ok(add_photo(writer, "z", 1));
  assert_ok(stoker_writer_add(writer, "a/b.png", png.data, png.size, -1, &last_error));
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
  assert_fails(stoker_writer_add(writer, "bad", "text", 4, 0, &last_error), STOKER_ERROR_SOURCE,
               "bad");
  assert_status(stoker_writer_add(writer, "none", NULL, 0, 0, NULL), STOKER_ERROR_SOURCE);
  assert_fails(add_photo(writer, "high", 2), STOKER_ERROR_ARGUMENT, "label is 2");
  assert_status(add_photo(writer, "low", -2), STOKER_ERROR_ARGUMENT);
  assert_status(add_photo(writer, "", 0), STOKER_ERROR_ARGUMENT);
  assert_status(add_photo(writer, NULL, 0), STOKER_ERROR_ARGUMENT);
  assert_fails(stoker_writer_commit(writer, &last_error), STOKER_ERROR_ARGUMENT, "nothing");
  assert_ok(add_photo(writer, "good", 0));
  assert_ok(stoker_writer_commit(writer, &last_error));
  stoker_writer_close(writer);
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
    assert_fails(stoker_writer_open("out", lists[i], 2, NULL, &writer, &last_error),
                 STOKER_ERROR_ARGUMENT, "class");
    assert_null(writer);
    assert_false(exists("out"));
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      scratch_test(test_images_are_stored_as_given_and_appear_at_the_commit),
      scratch_test(test_writer_goes_on_after_a_refused_image),
      scratch_test(test_closing_without_a_commit_changes_nothing),
      scratch_test(test_writer_refuses_all_after_a_failed_write),
      scratch_test(test_class_names_must_be_distinct_utf8),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
