/* What writing a data set leaves in its directory, whatever goes wrong. */
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "faulty_disk.h"
#include "format/manifest.h"

static const made_up OLD = {.records = 4, .shard_size = 1000};

/* Its first shard is also OLD's. */
static const made_up NEW = {.records = 8, .shard_size = 1000, .overwrite = true};

static uint64_t hash_of_fresh(made_up recipe) {
  assert_ok(write_made_up("fresh", recipe));
  uint64_t hash = directory_hash("fresh");
  remove_tree("fresh");
  return hash;
}

static size_t count_shards(made_up recipe) {
  remove_tree("set");
  assert_ok(write_made_up("set", recipe));
  manifest manifest;
  assert_ok(manifest_read(&io_posix, "set", &manifest, &last_error));
  size_t count = manifest.shard_count;
  manifest_free(&manifest);
  return count;
}

static void test_shard_size_is_kept_to_the_byte(void **state) {
  (void)state;
  made_up recipe = {.records = 65};
  assert_int_equal(count_shards(recipe), 1);
  struct stat whole;
  assert_int_equal(stat(shard_path("set", 0).text, &whole), 0);
  recipe.shard_size = whole.st_size;
  assert_int_equal(count_shards(recipe), 1);
  recipe.shard_size--;
  assert_int_equal(count_shards(recipe), 2);
}

static void test_all_is_synced_before_the_manifest_is_renamed(void **state) {
  (void)state;
  watched_io watched;
  watch_io(&watched, 0);
  assert_ok(write_made_up("a/b/set/", (made_up){2, .shard_size = 1, .io = &watched.table}));
  /* The directories around a new one are synced too, however many there are. */
  assert_memory_equal(watched.log, "sssssdddd", strlen("sssssdddd"));
  assert_non_null(strstr(watched.log, "drrdm"));
  assert_string_equal(strrchr(watched.log, 'm'), "md");
}

static stoker_status write_failing(int fail_at, watched_io *watched) {
  made_up recipe = NEW;
  recipe.io = &watched->table;
  watch_io(watched, fail_at);
  return write_made_up("set", recipe);
}

static bool has_committed(const watched_io *watched) {
  return strstr(watched->log, "md");
}

static void test_failure_at_any_step_leaves_nothing_or_all(void **state) {
  (void)state;
  watched_io watched;
  int step = 1;
  for (; write_failing(step, &watched) != STOKER_OK; step++) {
    assert_contains(last_error.message, "No space left");
    if (has_committed(&watched))
      assert_made_up("set", NEW);
    else
      assert_false(exists("set"));
    remove_tree("set");
  }
  assert_true(step > watched.changes);
}

static void test_failure_at_any_step_leaves_the_old_or_the_new(void **state) {
  (void)state;
  uint64_t old_hash = hash_of_fresh(OLD);
  watched_io watched;
  int step = 1;
  assert_ok(write_made_up("set", OLD));
  for (; write_failing(step, &watched) != STOKER_OK && !has_committed(&watched); step++)
    assert_int_equal(directory_hash("set"), old_hash);
  assert_true(step > 10);
  assert_made_up("set", NEW);
  assert_ok(write_made_up("set", NEW));
  assert_int_equal(directory_hash("set"), hash_of_fresh(NEW));
}

static void test_data_set_is_replaced_only_on_request(void **state) {
  (void)state;
  assert_ok(write_made_up("set", NEW));
  assert_fails(write_made_up("set", OLD), STOKER_ERROR_IO, "--overwrite");
  assert_int_equal(directory_hash("set"), hash_of_fresh(NEW));
}

static void test_damaged_data_set_can_be_overwritten(void **state) {
  (void)state;
  assert_ok(write_made_up("set", OLD));
  flip_byte("set/manifest.json", 0);
  assert_ok(write_made_up("set", NEW));
  assert_int_equal(directory_hash("set"), hash_of_fresh(NEW));
}

static void test_overwriting_keeps_other_files(void **state) {
  (void)state;
  static const char *const others[] = {"set/README", "set/00007-0123456789abcdef.shard",
                                       "set/backup/notes.txt"};
  assert_ok(write_made_up("set", OLD));
  for (size_t i = 0; i < COUNT_OF(others); i++)
    write_text(others[i], "not Stoker's");
  short_path replaced = shard_path("set", 1);
  assert_ok(write_made_up("set", NEW));
  assert_false(exists(replaced.text));
  for (size_t i = 0; i < COUNT_OF(others); i++)
    assert_true(exists(others[i]));
}

static void test_directory_of_other_files_is_refused(void **state) {
  (void)state;
  static const char *const files[] = {"set/notes.txt", "set/manifest.json"};
  for (size_t i = 0; i < COUNT_OF(files); i++) {
    write_text(files[i], "{}");
    uint64_t before = directory_hash("set");
    assert_fails(write_made_up("set", NEW), STOKER_ERROR_IO, "not a data set");
    assert_int_equal(directory_hash("set"), before);
    assert_fails(write_made_up(files[i], NEW), STOKER_ERROR_IO, "is a file");
    remove_tree("set");
  }
}

static void test_second_writer_is_refused_and_harms_nothing(void **state) {
  (void)state;
  schema schema = folder_schema(NULL, 0);
  store_writer *first;
  assert_ok(store_writer_open("set", &(store_writer_options){&io_posix, &schema, .shard_size = 1},
                              &first, &last_error));
  write_text("set/.stoker-temporary-00000", "the first writer's");
  uint64_t before = directory_hash("set");
  assert_fails(write_made_up("set", NEW), STOKER_ERROR_IO, "another packer");
  assert_int_equal(directory_hash("set"), before);
  store_writer_close(first);
  schema_free(&schema);
  assert_ok(write_made_up("set", NEW));
}

static void test_leftovers_of_a_killed_run_are_cleared(void **state) {
  (void)state;
  assert_ok(write_made_up("set", (made_up){.records = 9, .shard_size = 1, .seed = 5}));
  assert_int_equal(rename("set/manifest.json", "set/.stoker-temporary-manifest"), 0);
  write_text("set/.stoker-lock", "");
  write_text("set/.stoker-temporary-00000", "half a shard");
  assert_ok(write_made_up("set", OLD));
  assert_int_equal(directory_hash("set"), hash_of_fresh(OLD));
}

static void test_next_run_removes_the_shards_of_a_killed_append(void **state) {
  (void)state;
  static const made_up next = {.records = 1, .seed = 6, .append = true};
  assert_ok(write_made_up("fresh", OLD));
  uint64_t old_hash = directory_hash("fresh");
  assert_ok(write_made_up("fresh", next));
  int step = 1, left_some = 0;
  for (bool is_old = true; is_old; step++) {
    remove_tree("set");
    assert_ok(write_made_up("set", OLD));
    byte_buffer before = read_file("set/manifest.json");
    faulty_disk disk;
    disk_open(&disk);
    disk_set_fault(&disk, DISK_STOPS, step);
    write_made_up("set", (made_up){2, 1, .seed = 5, .io = &disk.table, .append = true});
    disk_close(&disk);
    byte_buffer after = read_file("set/manifest.json");
    if ((is_old = after.size == before.size)) {
      left_some += directory_hash("set") != old_hash;
      assert_ok(write_made_up("set", next));
      assert_int_equal(directory_hash("set"), directory_hash("fresh"));
    }
    buffer_free(&before);
    buffer_free(&after);
  }
  assert_true(left_some > 10);
}

/* As NFS does, when it sends a request again whose answer was lost. */
static int commit_and_deny_it(const io_table *io, const char *from, const char *to) {
  int failure = io_posix.rename(io, from, to);
  return !failure && strstr(to, "manifest.json") ? ENOENT : failure;
}

static void test_commit_that_only_seems_to_fail_keeps_its_shards(void **state) {
  (void)state;
  io_table denying = io_posix;
  denying.rename = commit_and_deny_it;
  made_up recipe = NEW;
  recipe.io = &denying;
  assert_ok(write_made_up("set", OLD));
  assert_status(write_made_up("set", recipe), STOKER_ERROR_IO);
  assert_made_up("set", NEW);
}

static void test_shards_that_lost_their_manifest_are_kept(void **state) {
  (void)state;
  assert_ok(write_made_up("set", (made_up){.records = 2, .seed = 5}));
  short_path orphan = shard_path("set", 0);
  assert_int_equal(unlink("set/manifest.json"), 0);
  assert_ok(write_made_up("set", OLD));
  assert_true(exists(orphan.text));
}

int main(void) {
  const struct CMUnitTest tests[] = {
      scratch_test(test_shard_size_is_kept_to_the_byte),
      scratch_test(test_all_is_synced_before_the_manifest_is_renamed),
      scratch_test(test_failure_at_any_step_leaves_nothing_or_all),
      scratch_test(test_failure_at_any_step_leaves_the_old_or_the_new),
      scratch_test(test_data_set_is_replaced_only_on_request),
      scratch_test(test_damaged_data_set_can_be_overwritten),
      scratch_test(test_overwriting_keeps_other_files),
      scratch_test(test_directory_of_other_files_is_refused),
      scratch_test(test_second_writer_is_refused_and_harms_nothing),
      scratch_test(test_leftovers_of_a_killed_run_are_cleared),
      scratch_test(test_next_run_removes_the_shards_of_a_killed_append),
      scratch_test(test_commit_that_only_seems_to_fail_keeps_its_shards),
      scratch_test(test_shards_that_lost_their_manifest_are_kept),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
