/* Opening data sets and finding their records, at any size and from many threads. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/random.h"
#include "base/threads.h"
#include "fixtures.h"
#include "format/image_info.h"
#include "format/manifest.h"
#include "format/shard_layout.h"

static store *open_set(const io_table *io) {
  store *store;
  assert_ok(store_open_with(io, "set", &store, &last_error));
  return store;
}

static void assert_does_not_open(const char *path, stoker_status status, const char *part) {
  store *store;
  assert_fails(store_open(path, &store, &last_error), status, part);
  assert_contains(last_error.message, path);
  assert_null(store);
}

static int64_t label_of(store *store, uint64_t record) {
  store_row row;
  assert_ok(store_find(store, record, &row, &last_error));
  return (int64_t)load_u64(row.columns + sizeof(image_info));
}

static void test_records_come_back_across_pages_and_shards(void **state) {
  (void)state;
  static const made_up recipes[] = {{.records = 1},  {.records = 64},
                                    {.records = 65}, {.records = 9, .shard_size = 1},
                                    {.records = 0},  {.records = 700, .shard_size = 30000}};
  for (size_t i = 0; i < COUNT_OF(recipes); i++) {
    assert_ok(write_made_up("set", recipes[i]));
    assert_made_up("set", recipes[i]);
    remove_tree("set");
  }
}

static void test_shards_and_pages_are_read_once_and_only_when_needed(void **state) {
  (void)state;
  assert_ok(write_made_up("set", (made_up){.records = 30, .shard_size = 2500}));
  watched_io watched;
  watch_io(&watched, 0);
  store *store = open_set(&watched.table);
  assert_int_equal(watched.opens, 1);
  assert_int_equal(watched.reads, 1);
  label_of(store, 0);
  assert_int_equal(watched.reads, 4); /* a footer, a description and a page more */
  label_of(store, 29);
  assert_int_equal(watched.reads, 6); /* the description is shared */
  label_of(store, 1);
  assert_int_equal(watched.reads, 6);
  assert_int_equal(watched.opens, 3);
  store_release(store);
}

static void test_relative_path_survives_a_change_of_directory(void **state) {
  (void)state;
  assert_ok(write_made_up("set", (made_up){.records = 3}));
  store *store = open_set(&io_posix);
  assert_int_equal(chdir("/"), 0);
  assert_int_equal(label_of(store, 2), 1);
  store_release(store);
}

static void test_fingerprint_follows_the_content_and_not_the_place(void **state) {
  (void)state;
  uint64_t prints[3];
  for (size_t i = 0; i < COUNT_OF(prints); i++) {
    const char *path = (const char *[]){"a", "b", "c"}[i];
    store *store;
    assert_ok(write_made_up(path, (made_up){.records = 3, .shard_size = 1, .seed = i / 2}));
    assert_ok(store_open(path, &store, &last_error));
    prints[i] = store_fingerprint(store);
    store_release(store);
  }
  assert_true(prints[0] == prints[1] && prints[1] != prints[2]);
}

typedef struct {
  store *store;
  atomic_int seeds, right;
} crowd;

enum { CROWD_SIZE = 8, READS_EACH = 500 };

static void *read_at_random(void *context) {
  crowd *crowd = context;
  random_stream random = {crowd->seeds++};
  for (int i = 0; i < READS_EACH; i++) {
    bool is_right;
    read_made_up(crowd->store, random_below(&random, store_size(crowd->store)), 0, &is_right, NULL);
    crowd->right += is_right;
  }
  return NULL;
}

static void assert_crowd_reads_right(made_up recipe, rlim_t descriptors) {
  struct rlimit before;
  assert_int_equal(getrlimit(RLIMIT_NOFILE, &before), 0);
  assert_int_equal(setrlimit(RLIMIT_NOFILE, &(struct rlimit){descriptors, before.rlim_max}), 0);
  assert_ok(write_made_up("set", recipe));
  crowd crowd = {.store = open_set(&io_posix)};
  thread_pool pool;
  assert_ok(thread_pool_start(&pool, CROWD_SIZE, "reader", read_at_random, &crowd, &last_error));
  thread_pool_join(&pool);
  store_release(crowd.store);
  assert_int_equal(setrlimit(RLIMIT_NOFILE, &before), 0);
  assert_int_equal(crowd.right, CROWD_SIZE * READS_EACH);
}

static void test_threads_share_a_few_pages(void **state) {
  (void)state;
  assert_crowd_reads_right((made_up){.records = 200}, 64);
}

static void test_thousands_of_shards_work_with_few_descriptors(void **state) {
  (void)state;
  assert_crowd_reads_right((made_up){.records = 2000, .shard_size = 1}, 24);
}

static void test_classes_are_matched_by_name(void **state) {
  (void)state;
  assert_ok(write_made_up("set", (made_up){.records = 4}));
  edit_manifest("set", "\"ant\",\"bee\",\"cat\"", "\"cat\",\"new\",\"ant\",\"bee\"", true);
  store *store = open_set(&io_posix);
  static const int64_t labels[] = {-1, 2, 3, 0};
  for (size_t i = 0; i < COUNT_OF(labels); i++)
    assert_int_equal(label_of(store, i), labels[i]);
  store_release(store);

  const char *messages;
  edit_manifest("set", "\"bee\"", "\"wasp\"", true);
  assert_int_equal(count_damage("set", &messages), 1);
  assert_contains(messages, "lacks its class \"bee\"");
}

static void test_unknown_field_types_are_carried(void **state) {
  (void)state;
  static const char text[] =
      "{\"requires\":[],\"later\":1,\"fields\":[{\"name\":\"b\",\"type\":\"boxes\",\"column\":12},"
      "{\"name\":\"n\",\"type\":\"integer\",\"column\":8}]}";
  schema schema;
  assert_ok(schema_from_description((byte_span){(const uint8_t *)text, strlen(text)}, &schema,
                                    &last_error));
  assert_int_equal(schema.fields[0].type, FIELD_OTHER);
  assert_int_equal(schema_find(&schema, "n"), 1);
  assert_int_equal(schema.fields[1].column_at, 12);
  assert_int_equal(schema.columns_size, 20);
  schema_free(&schema);
}

static void test_what_is_not_a_data_set_is_explained(void **state) {
  (void)state;
  assert_does_not_open("nowhere", STOKER_ERROR_IO, "no such data set");
  write_text("photos/a.jpg", "x");
  assert_does_not_open("photos", STOKER_ERROR_IO, "stoker pack");
  assert_does_not_open("photos/a.jpg", STOKER_ERROR_IO, "is a file");
  write_text("begun/.stoker-lock", "");
  assert_does_not_open("begun", STOKER_ERROR_IO, "unfinished");
}

static void test_manifest_is_checked_beyond_its_checksum(void **state) {
  (void)state;
  static const struct {
    const char *from, *to, *message;
    stoker_status status;
  } edits[] = {
      {"_version\":1", "_version\":2", "Upgrade", STOKER_ERROR_UNSUPPORTED},
      {"\"requires\":[]", "\"requires\":[\"zip\"]", "\"zip\"", STOKER_ERROR_UNSUPPORTED},
      {"\"stoker\"", "\"other\"", "format", STOKER_ERROR_CORRUPT},
      {"\"00000-", "\"../00000-", "file name", STOKER_ERROR_CORRUPT},
      {"\"00000-", "\"a/00000-", "file name", STOKER_ERROR_CORRUPT},
      {"\"records\":4", "\"records\":0", "count", STOKER_ERROR_CORRUPT},
      {"\"records\":4", "\"records\":-4", "count", STOKER_ERROR_CORRUPT},
      {"\"records\":4", "\"records\":9223372036854775807", "count", STOKER_ERROR_CORRUPT},
      {"\"id\":\"", "\"id\":\"0", "id", STOKER_ERROR_CORRUPT},
      {"\"column\":8", "\"column\":4", "column", STOKER_ERROR_CORRUPT},
      {"\"image\",\"column\":16", "\"x\",\"column\":1024", "1024", STOKER_ERROR_CORRUPT},
      {"\"label\"", "\"image\"", "two fields", STOKER_ERROR_CORRUPT},
      {"\"bee\"", "\"ant\"", "two classes", STOKER_ERROR_CORRUPT},
      {"\"bee\"", "7", "not text", STOKER_ERROR_CORRUPT},
      {"\"shards\":", "\"shards\"", "not JSON", STOKER_ERROR_CORRUPT},
  };
  for (size_t i = 0; i < COUNT_OF(edits); i++) {
    assert_ok(write_made_up("set", (made_up){.records = 4, .overwrite = true}));
    edit_manifest("set", edits[i].from, edits[i].to, true);
    assert_does_not_open("set", edits[i].status, edits[i].message);
  }
}

static void test_newer_version_is_mentioned_when_the_checksum_fails(void **state) {
  (void)state;
  assert_ok(write_made_up("set", (made_up){.records = 1}));
  edit_manifest("set", "_version\":1", "_version\":2", false);
  assert_does_not_open("set", STOKER_ERROR_CORRUPT, "upgrade");
}

/* ---- Shards that exist only as they are read. Each has its number as its id. ---- */

enum { VAST_SHARDS = 2000, VAST_RECORDS = 50000, VAST_ROW = 48, VAST_RECORD_SIZE = 100000 };

static byte_buffer vast_description;

static shard_footer vast_footer(uint64_t id, uint64_t *footer_at) {
  shard_footer footer = {.records = VAST_RECORDS,
                         .description_at = (uint64_t)VAST_RECORDS * VAST_RECORD_SIZE,
                         .id = id,
                         .description_hash =
                             hash_bytes(vast_description.data, vast_description.size, 0),
                         .description_size = vast_description.size,
                         .row_size = VAST_ROW,
                         .version = 1,
                         .magic = SHARD_MAGIC};
  footer.index_at = footer.description_at + footer.description_size;
  *footer_at = footer.index_at + index_size(VAST_RECORDS, VAST_ROW);
  footer.checksum = hash_bytes(&footer, sizeof footer - CHECKSUM_SIZE, *footer_at);
  return footer;
}

static int vast_open(const io_table *io, const char *path, io_file *file, uint64_t *size) {
  if (!strstr(path, ".shard"))
    return io_posix.open(io, path, file, size);
  file->descriptor = ~(int)strtol(strrchr(path, '/') + 1, NULL, 10);
  vast_footer(0, size);
  *size += sizeof(shard_footer);
  return 0;
}

/* A row's head checksum is its record's number in the data set. */
static void vast_page(const shard_footer *footer, uint64_t offset, uint8_t *page, size_t size) {
  uint64_t number = (offset - footer->index_at) / index_size(PAGE_RECORDS, VAST_ROW);
  memset(page, 0, size);
  for (size_t i = 0; i < records_in_page(VAST_RECORDS, number); i++) {
    uint64_t record = number * PAGE_RECORDS + i;
    index_row row = {record * VAST_RECORD_SIZE, VAST_RECORD_SIZE, 0,
                     footer->id * VAST_RECORDS + record};
    memcpy(page + sizeof(key_page_place) + i * VAST_ROW, &row, sizeof row);
  }
  size -= CHECKSUM_SIZE;
  store_u64(page + size, hash_bytes(page, size, footer->id + offset));
}

static int vast_read(const io_table *io, io_file file, uint64_t offset, void *to, size_t size,
                     size_t *done) {
  if (file.descriptor >= 0)
    return io_posix.read(io, file, offset, to, size, done);
  uint64_t footer_at;
  shard_footer footer = vast_footer(~file.descriptor, &footer_at);
  if (offset == footer_at)
    memcpy(to, &footer, size);
  else if (offset == footer.description_at)
    memcpy(to, vast_description.data, size);
  else
    vast_page(&footer, offset, to, size);
  *done = size;
  return 0;
}

static int vast_close(const io_table *io, io_file file) {
  return file.descriptor >= 0 ? io_posix.close(io, file) : 0;
}

static void write_vast_manifest(void) {
  schema schema = folder_schema((const char *[]){"all"}, 1);
  assert_ok(schema_describe(&schema, &vast_description, &last_error));
  static shard_entry shards[VAST_SHARDS];
  uint64_t footer_at;
  vast_footer(0, &footer_at);
  for (size_t i = 0; i < VAST_SHARDS; i++)
    shards[i] = (shard_entry){NULL, footer_at + sizeof(shard_footer), VAST_RECORDS, i};
  byte_buffer text = {0};
  assert_ok(manifest_format(&schema, shards, VAST_SHARDS, NULL, &text, &last_error));
  write_file("set/manifest.json", text.data, text.size);
  buffer_free(&text);
  schema_free(&schema);
}

static void test_hundred_million_records_are_found(void **state) {
  (void)state;
  write_vast_manifest();
  io_table io = io_posix;
  io.open = vast_open;
  io.read = vast_read;
  io.close = vast_close;
  store *store = open_set(&io);
  assert_int_equal(store_size(store), 100000000);
  random_stream random = {2};
  for (int i = 0; i < 12000; i++) {
    uint64_t record = i ? random_below(&random, store_size(store)) : store_size(store) - 1;
    store_row row;
    assert_ok(store_find(store, record, &row, &last_error));
    assert_int_equal(row.place.head_checksum, record);
    assert_int_equal(row.place.offset, record % VAST_RECORDS * VAST_RECORD_SIZE);
  }
  store_release(store);
  buffer_free(&vast_description);
}

static void test_good_copy_renamed_over_a_damaged_shard_is_read(void **state) {
  (void)state;
  assert_ok(write_made_up("set", (made_up){.records = 1}));
  assert_ok(write_made_up("copy", (made_up){.records = 1}));
  store *store;
  store_row row;
  assert_ok(store_open("set", &store, &last_error));
  assert_ok(store_find(store, 0, &row, &last_error));
  flip_byte(shard_path("set", 0).text, row.place.offset);
  record_reader reader = {0};
  assert_status(store_blame(store, 0, record_open(&reader, &row.place, NULL), NULL),
                STOKER_ERROR_CORRUPT);
  assert_int_equal(rename(shard_path("copy", 0).text, shard_path("set", 0).text), 0);
  for (int i = 0; i < 2; i++)
    assert_ok(record_open(&reader, &row.place, &last_error));
  record_reader_free(&reader);
  store_release(store);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      scratch_test(test_good_copy_renamed_over_a_damaged_shard_is_read),
      scratch_test(test_records_come_back_across_pages_and_shards),
      scratch_test(test_shards_and_pages_are_read_once_and_only_when_needed),
      scratch_test(test_relative_path_survives_a_change_of_directory),
      scratch_test(test_fingerprint_follows_the_content_and_not_the_place),
      scratch_test(test_threads_share_a_few_pages),
      scratch_test(test_thousands_of_shards_work_with_few_descriptors),
      scratch_test(test_classes_are_matched_by_name),
      scratch_test(test_unknown_field_types_are_carried),
      scratch_test(test_what_is_not_a_data_set_is_explained),
      scratch_test(test_manifest_is_checked_beyond_its_checksum),
      scratch_test(test_newer_version_is_mentioned_when_the_checksum_fails),
      scratch_test(test_hundred_million_records_are_found),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
