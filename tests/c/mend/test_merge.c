/* Merging where links can't be made, and through a disk that fails at each step in turn. */
#include <sys/stat.h>

#include "faulty_disk.h"
#include "format/manifest.h"
#include "pack/mend/merge.h"

static const char *const PARTS[] = {"a", "b"};
static const made_up OLD = {.records = 4, .shard_size = 1000, .seed = 2};

static void make_parts(void) {
  for (size_t i = 0; i < COUNT_OF(PARTS); i++)
    assert_ok(write_made_up(PARTS[i], (made_up){.records = 4, .shard_size = 1000, .seed = i}));
}

static stoker_status merge(const io_table *io, bool overwrite, merge_summary *summary) {
  stoker_pack_options options;
  stoker_pack_options_init(&options, sizeof options);
  options.overwrite = overwrite;
  return merge_parts(&(merge_request){PARTS, COUNT_OF(PARTS), "out", &options, io}, summary,
                     &last_error);
}

static int refuse_link(const io_table *io, const char *from, const char *to) {
  (void)io, (void)from, (void)to;
  return EXDEV;
}

static nlink_t count_links(const char *path) {
  struct stat status;
  assert_int_equal(stat(path, &status), 0);
  return status.st_nlink;
}

static void test_copies_across_file_systems_equal_links(void **state) {
  (void)state;
  make_parts();
  merge_summary summary;
  assert_ok(merge(&io_posix, false, &summary));
  assert_int_equal(summary.splits[0].copied, 0);
  assert_int_equal(count_links(shard_path("b", 1).text), 2);
  uint64_t linked = directory_hash("out");

  io_table elsewhere = io_posix;
  elsewhere.link = refuse_link;
  assert_ok(merge(&elsewhere, true, &summary));
  assert_int_equal(summary.splits[0].copied, 4);
  assert_int_equal(count_links(shard_path("b", 1).text), 1);
  assert_int_equal(directory_hash("out"), linked);
  assert_int_equal(count_damage("out", NULL), 0);
}

static void test_no_flipped_byte_is_copied(void **state) {
  (void)state;
  make_parts();
  io_table elsewhere = io_posix;
  elsewhere.link = refuse_link;
  short_path shard = shard_path("b", 1);
  byte_buffer bytes = read_file(shard.text);
  for (size_t at = 0; at < bytes.size; at += 3) {
    flip_byte(shard.text, at);
    merge_summary summary;
    assert_fails(merge(&elsewhere, false, &summary), STOKER_ERROR_CORRUPT, shard.text);
    assert_false(exists("out"));
    flip_byte(shard.text, at);
  }
  buffer_free(&bytes);
}

/* Gives whether the fault struck. */
static bool survives(faulty_disk *disk, disk_fault fault, int64_t at, bool has_old,
                     uint64_t expected) {
  remove_tree("out");
  if (has_old)
    assert_ok(write_made_up("out", OLD));
  merge_summary summary;
  disk_set_fault(disk, fault, at);
  stoker_status status = merge(&disk->table, has_old, &summary);
  disk_lose_power(disk, at % 3);

  manifest found;
  bool is_there = manifest_read(&io_posix, "out", &found, NULL) == STOKER_OK;
  bool is_new = is_there && found.records != OLD.records;
  manifest_free(&found);
  assert_true(is_new || status != STOKER_OK);
  if (is_new)
    assert_int_equal(count_damage("out", NULL), 0);
  else if (has_old)
    assert_made_up("out", OLD);
  else
    assert_false(exists("out/manifest.json"));

  assert_ok(merge(&io_posix, has_old, &summary));
  assert_int_equal(directory_hash("out"), expected);
  return disk->has_struck;
}

static void test_a_stopped_merge_leaves_the_old_or_the_new_and_can_be_run_again(void **state) {
  (void)state;
  make_parts();
  merge_summary summary;
  assert_ok(merge(&io_posix, false, &summary));
  uint64_t expected = directory_hash("out"), parts = directory_hash("a") + directory_hash("b");
  faulty_disk disk;
  disk_open(&disk);
  int faults = 0;
  for (int kind = 0; kind < 4; kind++) {
    disk.table.link = kind & 1 ? io_posix.link : refuse_link;
    for (disk_fault fault = DISK_FAILS_ONCE; fault <= DISK_STOPS; fault++)
      for (int64_t at = 1; survives(&disk, fault, at, kind & 2, expected); at++)
        faults++;
  }
  print_message("%d faults\n", faults);
  assert_int_equal(directory_hash("a") + directory_hash("b"), parts);
  disk_close(&disk);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      scratch_test(test_copies_across_file_systems_equal_links),
      scratch_test(test_no_flipped_byte_is_copied),
      scratch_test(test_a_stopped_merge_leaves_the_old_or_the_new_and_can_be_run_again),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
