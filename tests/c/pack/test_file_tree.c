/* `stoker unpack` writes whole files, and only inside its directory. */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "file_tree.h"
#include "fixtures.h"

static int put(const char *key, const char *text, bool overwrite) {
  file_tree tree;
  assert_ok(file_tree_open(&tree, "tree", &last_error));
  int result =
      file_tree_put(&tree, key, (byte_span){(const uint8_t *)text, strlen(text)}, overwrite);
  file_tree_close(&tree);
  return result;
}

static void assert_text(const char *path, const char *text) {
  byte_buffer content = read_file(path);
  assert_int_equal(content.size, strlen(text));
  assert_memory_equal(content.data, text, content.size);
  buffer_free(&content);
}

static void test_different_file_is_replaced_only_on_request(void **state) {
  (void)state;
  assert_int_equal(put("a/.../..b", "one", false), 0);
  assert_int_equal(put("a/.../..b", "one", false), PUT_WAS_THERE);
  assert_int_equal(put("a/.../..b", "two", false), PUT_DIFFERS);
  assert_text("tree/a/.../..b", "one");
  assert_int_equal(put("a/.../..b", "two", true), 0);
  assert_text("tree/a/.../..b", "two");
}

static void test_keys_must_be_plain_relative_paths(void **state) {
  char *absolute = path_join(*state, "x");
  const char *const keys[] = {"../x", "a/../../x", absolute, "a//b", "a/", ".", "./a", ".."};
  for (size_t i = 0; i < COUNT_OF(keys); i++)
    assert_int_equal(put(keys[i], "text", true), PUT_BAD_KEY);
  free(absolute);
  assert_false(exists("x"));
  assert_int_equal(rmdir("tree"), 0);
}

static void test_links_are_not_followed(void **state) {
  (void)state;
  write_text("outside/file", "mine");
  assert_int_equal(mkdir("tree", 0700), 0);
  assert_int_equal(symlink("../outside", "tree/folder"), 0);
  assert_int_equal(symlink("../outside/file", "tree/file"), 0);
  assert_int_equal(put("folder/file", "new", true), PUT_BLOCKED);
  assert_int_equal(put("file", "new", false), PUT_DIFFERS);
  assert_int_equal(put("file", "new", true), 0);
  assert_text("outside/file", "mine");
}

static void test_failure_leaves_no_file(void **state) {
  (void)state;
  write_text("tree/taken/file", "mine");
  assert_int_equal(put("taken", "new", true), EISDIR);
  remove_tree("tree/taken");
  assert_int_equal(rmdir("tree"), 0);
}

enum { RACES = 200 };

typedef struct {
  const file_tree *tree;
  pthread_barrier_t *start;
  const char *text;
  int results[RACES];
} racer;

static void *race(void *context) {
  racer *own = context;
  for (int i = 0; i < RACES; i++) {
    char key[16];
    snprintf(key, sizeof key, "%d", i);
    pthread_barrier_wait(own->start);
    own->results[i] = file_tree_put(
        own->tree, key, (byte_span){(const uint8_t *)own->text, strlen(own->text)}, false);
  }
  return NULL;
}

static void test_of_two_writers_at_once_one_gets_the_name(void **state) {
  (void)state;
  file_tree tree;
  assert_ok(file_tree_open(&tree, "tree", &last_error));
  pthread_barrier_t start;
  pthread_barrier_init(&start, NULL, 2);
  racer one = {&tree, &start, "one", {0}}, two = {&tree, &start, "two", {0}};
  pthread_t thread;
  assert_int_equal(pthread_create(&thread, NULL, race, &one), 0);
  race(&two);
  pthread_join(thread, NULL);
  for (int i = 0; i < RACES; i++) {
    char path[32];
    snprintf(path, sizeof path, "tree/%d", i);
    assert_int_equal(one.results[i] + two.results[i], PUT_DIFFERS);
    assert_text(path, one.results[i] ? "two" : "one");
    assert_int_equal(unlink(path), 0);
  }
  assert_int_equal(rmdir("tree"), 0);
  pthread_barrier_destroy(&start);
  file_tree_close(&tree);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      scratch_test(test_different_file_is_replaced_only_on_request),
      scratch_test(test_keys_must_be_plain_relative_paths),
      scratch_test(test_links_are_not_followed),
      scratch_test(test_of_two_writers_at_once_one_gets_the_name),
      scratch_test(test_failure_leaves_no_file),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
