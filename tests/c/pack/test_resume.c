/* What a stopped run's shards are trusted for, and what they are not. */
#include <stdlib.h>
#include <unistd.h>

#include "faulty_disk.h"
#include "format/directory.h"
#include "pack/pack.h"
#include "packing.h"

#define TEMPORARY "out/" TEMPORARY_PREFIX

/* Each photo has a shard to itself. */
enum { PHOTOS = 8, KEPT = 4 };

static short_path photo_path(int number) {
  short_path path;
  snprintf(path.text, sizeof path.text, "in/%d.jpg", number);
  return path;
}

static stoker_pack_options small_shards(void) {
  stoker_pack_options options = listening();
  options.shard_size = 1;
  return options;
}

static stoker_status pack(const stoker_pack_options *options, const io_table *io) {
  return pack_source(&(pack_request){"in", "out", options, io, 0}, &(pack_summary){0}, &last_error);
}

static int refuse_a_shard(const io_table *io, const char *path, io_file *file) {
  return strstr(path, "-00004") ? ENOSPC : io_posix.create(io, path, file);
}

static void stop_early(stoker_pack_options options) {
  io_table io = io_posix;
  io.create = refuse_a_shard;
  assert_status(pack(&options, &io), STOKER_ERROR_IO);
  assert_contains(warnings, "kept 4 whole shards in out. Pack the same again to resume.");
}

static void write_source(void) {
  for (int i = 0; i < PHOTOS; i++)
    write_photo(photo_path(i).text, i);
}

static void begin(void) {
  remove_tree("in");
  remove_tree("out");
  write_source();
  stop_early(small_shards());
}

/* Holds the result against an undisturbed run's, and gives how many shards were written. */
static int finish(stoker_pack_options options) {
  assert_ok(stoker_pack("in", "undisturbed", &options, &last_error));
  warnings[0] = '\0';
  faulty_disk disk;
  disk_open(&disk);
  assert_ok(pack(&options, &disk.table));
  disk_close(&disk);
  assert_int_equal(directory_hash("out"), directory_hash("undisturbed"));
  remove_tree("undisturbed");
  return disk.shards_made;
}

static void test_resuming_says_so_and_writes_only_the_rest(void **state) {
  (void)state;
  begin();
  stoker_pack_options options = small_shards();
  options.threads = 3;
  assert_int_equal(finish(options), PHOTOS - KEPT);
  assert_contains(warnings, "resuming out after the 4 images in 4 whole shards");
}

/* The file after a shard's last decides where the shard ends, so it counts too. */
static void test_shards_from_a_changed_file_on_are_written_again(void **state) {
  (void)state;
  for (int changed = 0; changed < PHOTOS; changed++) {
    begin();
    write_photo(photo_path(changed).text, 100);
    assert_int_equal(finish(small_shards()), PHOTOS - MIN(MAX(changed - 1, 0), KEPT));
    assert_int_equal(strstr(warnings, "the source has changed") != NULL, changed <= KEPT);
  }
}

static void test_other_files_or_options_start_afresh(void **state) {
  (void)state;
  stoker_pack_options changed[] = {small_shards(), small_shards(), small_shards(), small_shards()};
  changed[0].store = STOKER_STORE_ORIGINAL;
  changed[1].shard_size = 2;
  changed[2].shuffle = 1;
  changed[3].max_side = 20;
  for (size_t i = 0; i < COUNT_OF(changed); i++) {
    begin();
    assert_int_equal(finish(changed[i]), PHOTOS);
    assert_contains(warnings, "starting out afresh");
  }
  begin();
  write_photo("in/9.jpg", 9);
  assert_int_equal(finish(small_shards()), PHOTOS + 1);
  begin();
  assert_int_equal(rename("in/1.jpg", "in/1b.jpg"), 0);
  assert_int_equal(finish(small_shards()), PHOTOS);
}

static void test_damaged_shard_or_note_is_not_trusted(void **state) {
  (void)state;
  static const char *const files[] = {TEMPORARY "00002", TEMPORARY "00002" NOTE_SUFFIX};
  enum { PLACES = 6 };
  for (size_t i = 0; i < COUNT_OF(files); i++)
    for (size_t place = 0; place <= PLACES + 2; place++) {
      begin();
      byte_buffer file = read_file(files[i]);
      if (place <= PLACES)
        flip_byte(files[i], (file.size - 1) * place / PLACES);
      else
        assert_int_equal(place % 2 ? truncate(files[i], (off_t)file.size - 1) : unlink(files[i]),
                         0);
      buffer_free(&file);
      assert_int_equal(finish(small_shards()), PHOTOS - 2);
    }
}

static void test_shard_and_note_in_another_place_are_not_trusted(void **state) {
  (void)state;
  begin();
  assert_int_equal(rename(TEMPORARY "00003", TEMPORARY "00001"), 0);
  assert_int_equal(rename(TEMPORARY "00003" NOTE_SUFFIX, TEMPORARY "00001" NOTE_SUFFIX), 0);
  assert_int_equal(finish(small_shards()), PHOTOS - 1);
}

static void test_skipped_files_are_named_again_and_fail_a_strict_run(void **state) {
  (void)state;
  write_source();
  write_text("in/1b.jpg", "\xFF\xD8\xFF, and no more");
  stop_early(small_shards());
  stoker_pack_options options = small_shards();
  options.strict = 1;
  assert_fails(pack(&options, NULL), STOKER_ERROR_SOURCE, "in/1b.jpg");
  assert_int_equal(finish(small_shards()), PHOTOS - KEPT);
  assert_contains(warnings, "skipped in/1b.jpg");
  assert_true(last_progress.packed == PHOTOS && last_progress.skipped == 1);
}

static void test_strict_run_resumes_once_its_bad_file_is_mended(void **state) {
  (void)state;
  write_source();
  write_text("in/6.jpg", "");
  stoker_pack_options options = small_shards();
  options.strict = 1;
  assert_fails(pack(&options, NULL), STOKER_ERROR_SOURCE, "in/6.jpg");
  write_photo("in/6.jpg", 6);
  assert_int_equal(finish(options), 3);
}

static void test_count_of_shrunk_images_is_carried_over(void **state) {
  (void)state;
  write_source();
  stoker_pack_options options = small_shards();
  options.max_side = 50;
  stop_early(options);
  assert_int_equal(finish(options), PHOTOS - KEPT);
}

static void write_mask(int number, int bits) {
  char path[32];
  snprintf(path, sizeof path, "masks/%d.png", number);
  byte_buffer file = test_png_make(
      &(test_png){16 + number % 7 * 20, 40, number, TEST_NOISE, .channels = 1, .bits = bits});
  write_file(path, file.data, file.size);
  buffer_free(&file);
}

static void test_masks_are_narrow_again_once_the_deep_one_is_gone(void **state) {
  (void)state;
  write_source();
  for (int i = 0; i < PHOTOS; i++)
    write_mask(i, i == 1 ? 16 : 8);
  stoker_pack_options options = small_shards();
  options.masks = "masks";
  stop_early(options);
  write_mask(1, 8);
  finish(options);
}

static int refuse_the_manifest(const io_table *io, const char *from, const char *to) {
  return strstr(to, MANIFEST_NAME) ? EIO : io_posix.rename(io, from, to);
}

static void test_stopped_append_outlasts_a_look_but_not_another_append(void **state) {
  (void)state;
  write_source();
  write_photo("first/a.jpg", 20);
  write_photo("other/b.jpg", 21);
  stoker_pack_options options = small_shards();
  options.append = 1;
  io_table io = io_posix;
  io.rename = refuse_the_manifest;
  assert_ok(stoker_pack("first", "out", NULL, &last_error));
  assert_status(pack(&options, &io), STOKER_ERROR_IO);
  uint64_t stopped = directory_hash("out");
  assert_ok(stoker_pack("first", "out", NULL, &last_error));
  assert_fails(stoker_pack("other", "out", NULL, &last_error), STOKER_ERROR_IO, "--overwrite");
  assert_int_equal(directory_hash("out"), stopped);

  assert_ok(stoker_pack("other", "out", &options, &last_error));
  assert_ok(stoker_pack("first", "undisturbed", NULL, &last_error));
  assert_ok(stoker_pack("other", "undisturbed", &options, &last_error));
  assert_int_equal(directory_hash("out"), directory_hash("undisturbed"));
}

/* ---- Two packers ---- */

static int rivals_refused;

static int create_after_a_rival(const io_table *io, const char *path, io_file *file) {
  stoker_pack_options options = small_shards();
  options.overwrite = rivals_refused++ % 2;
  uint64_t before = directory_hash("out");
  assert_fails(pack(&options, NULL), STOKER_ERROR_IO, "another packer");
  assert_int_equal(directory_hash("out"), before);
  return io_posix.create(io, path, file);
}

static void test_second_packer_is_refused_at_every_step_and_harms_nothing(void **state) {
  (void)state;
  begin();
  stoker_pack_options options = small_shards();
  io_table io = io_posix;
  io.create = create_after_a_rival;
  assert_ok(pack(&options, &io));
  assert_true(rivals_refused > PHOTOS - KEPT);
  assert_int_equal(finish(options), 0);
}

static int lock_after_a_rival(const io_table *io, const char *path, io_file *lock) {
  stoker_pack_options options = small_shards();
  options.append = 1;
  assert_ok(pack(&options, NULL));
  return io_posix.lock(io, path, lock);
}

static void test_two_appends_of_one_source_add_it_once(void **state) {
  (void)state;
  write_photo("first/a.jpg", 20);
  write_photo("in/b.jpg", 21);
  assert_ok(stoker_pack("first", "out", NULL, &last_error));
  stoker_pack_options options = small_shards();
  options.append = 1;
  io_table io = io_posix;
  io.lock = lock_after_a_rival;
  assert_fails(pack(&options, &io), STOKER_ERROR_IO, "Run it again");
  assert_ok(pack(&options, NULL));
  assert_contents("out", "| a.jpg=-1 b.jpg=-1");
}

static void test_shards_that_lost_their_manifest_outlast_a_killed_run(void **state) {
  (void)state;
  write_source();
  write_photo("first/a.jpg", 20);
  assert_ok(stoker_pack("first", "out", NULL, &last_error));
  short_path orphan = shard_path("out", 0);
  assert_int_equal(unlink("out/" MANIFEST_NAME), 0);
  stop_early(small_shards());
  write_text("out/" LOCK_NAME, "");
  assert_ok(pack(NULL, NULL));
  assert_true(exists(orphan.text));
}

int main(void) {
  const struct CMUnitTest tests[] = {
      scratch_test(test_resuming_says_so_and_writes_only_the_rest),
      scratch_test(test_shards_from_a_changed_file_on_are_written_again),
      scratch_test(test_other_files_or_options_start_afresh),
      scratch_test(test_damaged_shard_or_note_is_not_trusted),
      scratch_test(test_shard_and_note_in_another_place_are_not_trusted),
      scratch_test(test_skipped_files_are_named_again_and_fail_a_strict_run),
      scratch_test(test_strict_run_resumes_once_its_bad_file_is_mended),
      scratch_test(test_count_of_shrunk_images_is_carried_over),
      scratch_test(test_masks_are_narrow_again_once_the_deep_one_is_gone),
      scratch_test(test_stopped_append_outlasts_a_look_but_not_another_append),
      scratch_test(test_second_packer_is_refused_at_every_step_and_harms_nothing),
      scratch_test(test_two_appends_of_one_source_add_it_once),
      scratch_test(test_shards_that_lost_their_manifest_outlast_a_killed_run),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
