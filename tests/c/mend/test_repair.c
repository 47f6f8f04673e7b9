/* What a repair says, what it refuses, and how it meets a disk that fails. */
#include <stdio.h>
#include <unistd.h>

#include "faulty_disk.h"
#include "format/directory.h"
#include "format/shard_layout.h"
#include "specimen.h"

static const made_up THREE_SHARDS = {.records = 9, .shard_size = 1000};
static const bool NONE[MOST_RECORDS];

static specimen *make(made_up recipe) {
  assert_ok(write_made_up("set", recipe));
  return specimen_make(NULL);
}

static void repair_touched(const specimen *specimen) {
  bool lost[MOST_RECORDS];
  find_touched(specimen, lost);
  assert_repair_loses(specimen, lost);
}

static uint64_t index_page_at(const specimen_shard *shard, uint64_t page) {
  shard_footer footer;
  memcpy(&footer, shard->bytes.data + shard->bytes.size - sizeof footer, sizeof footer);
  return footer.index_at + index_size(page * PAGE_RECORDS, footer.row_size);
}

static void test_with_no_record_lost_the_files_are_those_that_were_packed(void **state) {
  (void)state;
  specimen *specimen = specimen_make("everything");
  uint64_t packed = directory_hash("set");
  const specimen_shard *shards = specimen->shards;
  flip_byte(shards[0].path.text, shards[0].bytes.size - 1);
  flip_byte(shards[1].path.text, index_page_at(&shards[1], 0));
  flip_byte(shards[2].path.text, 0);
  assert_int_equal(truncate(shards[3].path.text, (off_t)index_page_at(&shards[3], 0) - 1), 0);
  assert_int_equal(truncate(shards[4].path.text, (off_t)shards[4].bytes.size + 1), 0);
  assert_false(assert_repair_loses(specimen, NONE).is_changed);
  assert_string_equal(told, "");
  assert_int_equal(directory_hash("out"), packed);
  specimen_free(specimen);
}

static void test_records_are_numbered_from_both_ends_of_a_lost_page(void **state) {
  (void)state;
  specimen *specimen = make((made_up){.records = 200});
  const char *path = specimen->shards[0].path.text;
  flip_byte(path, index_page_at(&specimen->shards[0], 1));
  flip_byte(path, specimen->records[70].offset);
  flip_byte(path, specimen->records[100].offset + specimen->records[100].size - 1);
  repair_touched(specimen);
  assert_contains(told, "record 70: no index or head is left\n");
  assert_contains(told, "record 100 (key/100): chunk 1 fails its checksum\n");

  flip_byte(path, specimen->records[110].offset);
  repair_touched(specimen);
  assert_contains(told, "2 of records 70 to 110: ");
  assert_contains(told, "a record (key/100): ");
  specimen_free(specimen);
}

static void test_missing_and_cut_shards_are_listed(void **state) {
  (void)state;
  specimen *specimen = make(THREE_SHARDS);
  assert_int_equal(unlink(specimen->shards[1].path.text), 0);
  assert_int_equal(truncate(specimen->shards[2].path.text, (off_t)specimen->records[8].offset - 1),
                   0);
  repair_touched(specimen);
  assert_contains(told, "records 3 to 5: the shard is missing\n");
  assert_contains(told, "record 7 (key/7): the shard is cut short\n");
  assert_contains(told, "record 8: the shard is cut short\n");

  assert_int_equal(unlink(MANIFEST), 0);
  repair_touched(specimen);
  assert_contains(told, "shard 1 is missing\n");
  assert_contains(told, "its own record 1 (key/7): ");
  assert_contains(told, "its own records from 2 on, how many is not known: ");
  specimen_free(specimen);
}

/* ---- Other data sets' shards ---- */

static void move_other_shard(size_t number, const char *to) {
  short_path from = shard_path("other", number), own;
  snprintf(own.text, sizeof own.text, "set%s", strchr(from.text, '/'));
  assert_int_equal(rename(from.text, to ? to : own.text), 0);
}

static void test_shards_of_a_displaced_data_set_stay_out(void **state) {
  (void)state;
  specimen *specimen = make(THREE_SHARDS);
  assert_ok(write_made_up("other", (made_up){.records = 12, .shard_size = 1000, .seed = 1}));
  move_other_shard(3, NULL);
  assert_repair_loses(specimen, NONE);
  flip_byte(MANIFEST, 0);
  assert_repair_loses(specimen, NONE);
  assert_contains(told, "left out 00003-");

  repair_summary summary;
  remove_tree("out");
  assert_int_equal(unlink(MANIFEST), 0);
  write_text("set/" LOCK_NAME, "");
  assert_fails(repair_through(&io_posix, &io_posix, &summary), STOKER_ERROR_CORRUPT,
               "two data sets");
  assert_int_equal(unlink("set/" LOCK_NAME), 0);
  move_other_shard(0, NULL);
  assert_fails(repair_through(&io_posix, &io_posix, &summary), STOKER_ERROR_CORRUPT,
               "more than one data set");
  assert_false(exists("out"));
  specimen_free(specimen);
}

static void test_another_shard_under_the_name_is_not_saved(void **state) {
  (void)state;
  specimen *specimen = make(THREE_SHARDS);
  const specimen_shard *shard = &specimen->shards[1];
  assert_ok(write_made_up("other", (made_up){.records = 9, .shard_size = 1000, .seed = 1}));
  move_other_shard(1, shard->path.text);
  repair_touched(specimen);
  assert_contains(told, "records 3 to 5: another shard has taken its name");
  flip_byte(shard->path.text, shard->bytes.size - 1);
  repair_touched(specimen);
  assert_contains(told, "records 3 to 5: the file holds another shard's records");
  specimen_free(specimen);
}

static void test_a_stray_start_of_another_shard_is_not_believed(void **state) {
  (void)state;
  specimen *specimen = make(THREE_SHARDS);
  const specimen_shard *shard = &specimen->shards[1];
  byte_buffer bytes = read_file(shard->path.text);
  memcpy(bytes.data, specimen->shards[0].bytes.data, specimen->records[1].offset);
  for (size_t cut = 0; cut <= 1; cut++) {
    write_file(shard->path.text, bytes.data, bytes.size - cut);
    assert_repair_loses(specimen, (bool[MOST_RECORDS]){[3] = true});
  }
  buffer_free(&bytes);
  specimen_free(specimen);
}

static void test_an_early_description_that_lies_is_not_copied(void **state) {
  (void)state;
  specimen *specimen = make(THREE_SHARDS);
  const specimen_shard *shard = &specimen->shards[0];
  size_t hashed = specimen->records[0].offset - CHECKSUM_SIZE;
  static const char *const words[] = {"image", "bee"};
  for (size_t i = 0; i < COUNT_OF(words); i++) {
    byte_buffer bytes = read_file(shard->path.text);
    *(uint8_t *)memmem(bytes.data, hashed, words[i], strlen(words[i])) = 'x';
    store_u64(bytes.data + hashed, hash_bytes(bytes.data, hashed, 0));
    write_file(shard->path.text, bytes.data, bytes.size);
    buffer_free(&bytes);
    assert_repair_loses(specimen, NONE);
    specimen_restore(specimen);
  }
  specimen_free(specimen);
}

/* A data set that began with the same record has the same salt, so its heads pass in their places.
 */
static void test_a_stale_record_with_the_same_salt_is_not_saved(void **state) {
  (void)state;
  specimen *specimen = make((made_up){.records = 70});
  const specimen_shard *shard = &specimen->shards[0];
  byte_buffer bytes = read_file(shard->path.text);
  uint64_t offset = specimen->records[66].offset;
  uint8_t *head = bytes.data + offset;
  uint32_t size = load_u32(head + HEAD_SIZE_AT);
  head[HEAD_COLUMNS_AT] ^= 1;
  store_u64(head + size - CHECKSUM_SIZE,
            head_checksum(head, size, load_u32(head + HEAD_SALT_AT), offset));
  write_file(shard->path.text, bytes.data, bytes.size);
  repair_touched(specimen);

  flip_byte(shard->path.text, index_page_at(shard, 1));
  bool lost[MOST_RECORDS] = {0};
  memset(lost + PAGE_RECORDS, true, specimen->count - PAGE_RECORDS);
  assert_repair_loses(specimen, lost);
  assert_contains(told, "records 64 to 69: the file holds another shard's records");
  buffer_free(&bytes);
  specimen_free(specimen);
}

/* ---- Disks that fail ---- */

static uint64_t bad_from, bad_to;

static int read_around_bad_sector(const io_table *io, io_file file, uint64_t offset, void *to,
                                  size_t size, size_t *done) {
  return offset < bad_to && offset + size > bad_from
             ? EIO
             : io_posix.read(io, file, offset, to, size, done);
}

static void test_a_bad_sector_costs_only_the_records_in_it(void **state) {
  (void)state;
  enum { SECTOR = 4096 };
  specimen *specimen = make((made_up){.records = 200});
  io_table disk = io_posix;
  disk.read = read_around_bad_sector;
  for (bad_from = 0; bad_from < specimen->shards[0].bytes.size; bad_from += SECTOR) {
    bad_to = bad_from + SECTOR;
    bool lost[MOST_RECORDS];
    for (size_t i = 0; i < specimen->count; i++)
      lost[i] = specimen->records[i].offset < bad_to &&
                specimen->records[i].offset + specimen->records[i].size > bad_from;
    repair_summary summary;
    remove_tree("out");
    assert_ok(repair_through(&disk, &io_posix, &summary));
    assert_saved(specimen, lost, &summary);
  }
  specimen_free(specimen);
}

static void test_a_failing_network_ends_the_repair_and_costs_no_record(void **state) {
  (void)state;
  specimen *specimen = make(THREE_SHARDS);
  faulty_disk disk;
  disk_open(&disk);
  disk.table.is_remote = true;
  size_t failures = 0;
  for (int64_t at = 1; at == 1 || disk.has_struck; at++) {
    remove_tree("out");
    disk_set_fault(&disk, DISK_FAILS_ONCE, at);
    repair_summary summary;
    stoker_status status = repair_through(&disk.table, &io_posix, &summary);
    failures += status != STOKER_OK;
    if (status == STOKER_OK)
      assert_saved(specimen, NONE, &summary);
    else
      assert_true(status == STOKER_ERROR_IO && !exists("out"));
  }
  assert_true(failures > 2 * specimen->shard_count);
  disk_close(&disk);
  specimen_free(specimen);
}

static void test_a_stopped_repair_leaves_no_data_set_and_can_be_run_again(void **state) {
  (void)state;
  specimen *specimen = make(THREE_SHARDS);
  flip_byte(specimen->shards[1].path.text, specimen->records[4].offset);
  repair_touched(specimen);
  uint64_t expected = directory_hash("out");
  faulty_disk disk;
  disk_open(&disk);
  int faults = 0;
  for (disk_fault fault = DISK_FAILS_ONCE; fault <= DISK_STOPS; fault++) {
    for (int64_t at = 1; at == 1 || disk.has_struck; at++) {
      remove_tree("out");
      disk_set_fault(&disk, fault, at);
      repair_summary summary;
      stoker_status status = repair_through(&io_posix, &disk.table, &summary);
      faults += disk.has_struck;
      disk_lose_power(&disk, at % 2);
      if (!exists("out/manifest.json")) {
        assert_int_not_equal(status, STOKER_OK);
        assert_ok(repair_through(&io_posix, &io_posix, &summary));
        assert_int_equal(directory_hash("out"), expected);
      }
      assert_saved(specimen, (bool[MOST_RECORDS]){[4] = true}, &summary);
    }
  }
  print_message("%d faults\n", faults);
  disk_close(&disk);
  specimen_free(specimen);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      scratch_test(test_with_no_record_lost_the_files_are_those_that_were_packed),
      scratch_test(test_records_are_numbered_from_both_ends_of_a_lost_page),
      scratch_test(test_missing_and_cut_shards_are_listed),
      scratch_test(test_shards_of_a_displaced_data_set_stay_out),
      scratch_test(test_another_shard_under_the_name_is_not_saved),
      scratch_test(test_a_stray_start_of_another_shard_is_not_believed),
      scratch_test(test_an_early_description_that_lies_is_not_copied),
      scratch_test(test_a_stale_record_with_the_same_salt_is_not_saved),
      scratch_test(test_a_bad_sector_costs_only_the_records_in_it),
      scratch_test(test_a_failing_network_ends_the_repair_and_costs_no_record),
      scratch_test(test_a_stopped_repair_leaves_no_data_set_and_can_be_run_again),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
