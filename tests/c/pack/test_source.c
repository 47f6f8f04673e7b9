/* Which files of a folder are packed, in what order, and what is said of the others. */
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "pack/text.h"
#include "packing.h"

#define WRITE_PHOTOS(...) write_photos((const char *[]){__VA_ARGS__, NULL})

static void write_photos(const char *const *paths) {
  for (size_t i = 0; paths[i]; i++)
    write_photo(paths[i], i);
}

static stoker_status pack_to(const char *out, bool strict) {
  stoker_pack_options options = listening();
  options.strict = strict;
  return stoker_pack("in", out, &options, &last_error);
}

static void test_order_is_that_of_image_folder(void **state) {
  (void)state;
  WRITE_PHOTOS("in/2/b/c/x.jpg", "in/2/b-c/x.jpg", "in/2/b/z.jpg", "in/2/z.jpg", "in/2/9.jpg",
               "in/2/10.jpg", "in/10/x.jpg", "in/a/x.jpg", "in/B/x.jpg", "in/2-/x.jpg");
  assert_ok(pack_to("out", true));
  assert_contents("out", "10 2 2- B a | 10/x.jpg=0 2/10.jpg=1 2/9.jpg=1 2/z.jpg=1 2/b/z.jpg=1 "
                         "2/b-c/x.jpg=1 2/b/c/x.jpg=1 2-/x.jpg=2 B/x.jpg=3 a/x.jpg=4");
  assert_string_equal(warnings, "");
}

static void test_flat_folder_has_no_classes(void **state) {
  (void)state;
  WRITE_PHOTOS("in/b.jpg", "in/a.jpg");
  write_text("in/annotations/a.xml", "<a/>");
  assert_ok(pack_to("out", true));
  assert_contents("out", "| a.jpg=-1 b.jpg=-1");
}

static void test_bytes_decide_what_is_an_image(void **state) {
  (void)state;
  WRITE_PHOTOS("in/a.png", "in/b", "in/c.dat");
  write_text("in/README.md", "BM");
  write_text("in/labels.csv", "a,b");
  assert_int_equal(mkfifo("in/pipe", 0600), 0);
  assert_ok(pack_to("out", true));
  assert_contents("out", "| a.png=-1 b=-1 c.dat=-1");
  assert_string_equal(warnings, "passed over 3 files that are not images, such as README.md\n");
}

static void test_litter_is_passed_over(void **state) {
  (void)state;
  WRITE_PHOTOS("in/.cache/x.jpg", "in/__MACOSX/a/x.jpg", "in/a/._x.jpg", "in/a/x.jpg",
               "in/a/Thumbs.db");
  assert_ok(pack_to("out", true));
  assert_contents("out", "a | a/x.jpg=0");
  assert_contains(warnings, "in/.cache");
  assert_null(strstr(warnings, "in/a"));
}

static void test_empty_class_keeps_its_number(void **state) {
  (void)state;
  WRITE_PHOTOS("in/a/x.jpg", "in/c/x.jpg");
  assert_int_equal(mkdir("in/b", 0700), 0);
  assert_ok(pack_to("out", true));
  assert_contents("out", "a b c | a/x.jpg=0 c/x.jpg=2");
  assert_string_equal(warnings, "the class \"b\" has no images. It keeps its number, 1.\n");
}

static void test_links_are_followed_and_loops_are_not(void **state) {
  (void)state;
  WRITE_PHOTOS("in/a/x.jpg", "elsewhere/y.jpg");
  static const char *const links[][2] = {{"../elsewhere", "in/b"},
                                         {".", "in/self"},
                                         {"../..", "in/a/above"},
                                         {"../in/b", "elsewhere/again"},
                                         {"x.jpg", "in/a/z.jpg"}};
  for (size_t i = 0; i < COUNT_OF(links); i++)
    assert_int_equal(symlink(links[i][0], links[i][1]), 0);
  assert_ok(pack_to("out", true));
  assert_contents("out", "a b | a/x.jpg=0 a/z.jpg=0 b/y.jpg=1");
  assert_contains(warnings, "in/self");
}

static int make_empty(const char *path) {
  return mknod(path, S_IFREG | 0600, 0);
}
static int make_pipe(const char *path) {
  return mkfifo(path, 0600);
}
static int make_dangling(const char *path) {
  return symlink("nowhere", path);
}

static int make_cut(const char *path) {
  write_photo(path, 6);
  return truncate(path, 900);
}

static int make_whole(const char *path) {
  write_photo(path, 0);
  return 0;
}

static void test_unusable_image_is_named_and_skipped_unless_strict(void **state) {
  (void)state;
  static const struct {
    int (*make)(const char *path);
    const char *path;
  } cases[] = {{make_empty, "in/a/empty.JPG"}, {make_pipe, "in/a/pipe.png"},
               {make_cut, "in/a/cut.jpeg"},    {make_dangling, "in/a/link.jpg"},
               {make_dangling, "in/class"},    {make_whole, "in/loose.jpg"}};
  WRITE_PHOTOS("in/a/a.jpg", "in/a/z.jpg");
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    assert_int_equal(cases[i].make(cases[i].path), 0);
    assert_fails(pack_to("out", true), STOKER_ERROR_SOURCE, cases[i].path);
    assert_false(exists("out"));

    assert_ok(pack_to("out", false));
    assert_contains(warnings, cases[i].path);
    assert_contents("out", "a | a/a.jpg=0 a/z.jpg=0");
    assert_true(last_progress.packed == 2 && last_progress.skipped == 1 &&
                last_progress.total == 3);

    assert_fails(pack_to("out", true), STOKER_ERROR_SOURCE, cases[i].path);
    remove_tree("out");
    assert_int_equal(unlink(cases[i].path), 0);
  }
}

static void test_outputs_inside_the_source_are_not_packed(void **state) {
  (void)state;
  WRITE_PHOTOS("in/m/x.jpg");
  static const char *const outputs[] = {"in/a.stoker", "in/m/inner", "in/b/packed/set"};
  for (size_t i = 0; i < 2 * COUNT_OF(outputs); i++) {
    assert_ok(pack_to(outputs[i / 2], true));
    assert_contents(outputs[i / 2], "m | m/x.jpg=0");
  }
}

static void test_source_without_a_usable_image_is_an_error(void **state) {
  (void)state;
  assert_fails(pack_to("out", false), STOKER_ERROR_IO, "source in");
  write_text("in/a/notes.txt", "x");
  assert_fails(pack_to("out", false), STOKER_ERROR_SOURCE, "no usable image");
  write_text("in/a/x.jpg", "x");
  assert_fails(pack_to("out", false), STOKER_ERROR_SOURCE, "no usable image");
  assert_false(exists("out"));
}

static void test_class_name_that_is_not_utf8_is_escaped(void **state) {
  (void)state;
  WRITE_PHOTOS("in/caf\xE9/x.jpg");
  assert_ok(pack_to("out", true));
  assert_contents("out", "caf\\xe9 | caf\xE9/x.jpg=0");
}

static void test_only_unsafe_bytes_are_escaped(void **state) {
  (void)state;
  static const char *const cases[][2] = {
      {"é猫\xF0\x9F\x90\x88", "é猫\xF0\x9F\x90\x88"},
      {"\x1B[2J\n\x7F", "\\x1b[2J\\x0a\\x7f"},
      {"\xC2\x9B", "\\xc2\\x9b"},
      {"\xC0\xAF \xED\xA0\x80", "\\xc0\\xaf \\xed\\xa0\\x80"},
      {"\xF4\x90\x80\x80 \xE7\x8C", "\\xf4\\x90\\x80\\x80 \\xe7\\x8c"},
  };
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    char *escaped = text_escape(cases[i][0], ESCAPE_INVALID_AND_CONTROLS);
    assert_string_equal(escaped, cases[i][1]);
    free(escaped);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      scratch_test(test_order_is_that_of_image_folder),
      scratch_test(test_flat_folder_has_no_classes),
      scratch_test(test_bytes_decide_what_is_an_image),
      scratch_test(test_litter_is_passed_over),
      scratch_test(test_empty_class_keeps_its_number),
      scratch_test(test_links_are_followed_and_loops_are_not),
      scratch_test(test_unusable_image_is_named_and_skipped_unless_strict),
      scratch_test(test_outputs_inside_the_source_are_not_packed),
      scratch_test(test_source_without_a_usable_image_is_an_error),
      scratch_test(test_class_name_that_is_not_utf8_is_escaped),
      cmocka_unit_test(test_only_unsafe_bytes_are_escaped),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
