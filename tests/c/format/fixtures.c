#include "fixtures.h"

#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/random.h"
#include "format/image_info.h"
#include "format/manifest.h"
#include "format/verify.h"

stoker_error last_error;

void check_status(stoker_status status, stoker_status expected, const char *file, int line) {
  if (status != expected)
    fail_msg("%s:%d: status %d, not %d: %s", file, line, status, expected, last_error.message);
}

void check_contains(const char *text, const char *part, const char *file, int line) {
  if (!strstr(text, part))
    fail_msg("%s:%d: \"%s\" is not in \"%s\"", file, line, part, text);
}

/* ---- Files ---- */

int enter_scratch(void **state) {
  const char *parent = getenv("TMPDIR");
  /* Syncing to a real disk would take most of the time. */
  if (!parent)
    parent = access("/dev/shm", W_OK) == 0 ? "/dev/shm" : "/tmp";
  char *path = *state = path_join(parent, "stoker-test-XXXXXX");
  return !path || !mkdtemp(path) || chdir(path);
}

int leave_scratch(void **state) {
  int failure = chdir("/");
  remove_tree(*state);
  free(*state);
  return failure;
}

bool exists(const char *path) {
  return access(path, F_OK) == 0;
}

void write_file(const char *path, const void *data, size_t size) {
  short_path folder;
  snprintf(folder.text, sizeof folder.text, "%s", path);
  bool made;
  assert_int_equal(io_make_directories(&io_posix, dirname(folder.text), &made), 0);
  io_file file = {creat(path, 0600)};
  assert_int_equal(io_posix.append(&io_posix, file, data, size), 0);
  assert_int_equal(close(file.descriptor), 0);
}

void write_and_free(const char *path, byte_buffer file) {
  write_file(path, file.data, file.size);
  buffer_free(&file);
}

void write_text(const char *path, const char *text) {
  write_file(path, text, strlen(text));
}

byte_buffer read_file(const char *path) {
  byte_buffer content = {0};
  assert_int_equal(io_read_file(&io_posix, path, SIZE_MAX, &content), 0);
  return content;
}

void flip_byte(const char *path, uint64_t offset) {
  int file = open(path, O_RDWR);
  uint8_t byte = 0;
  assert_int_equal(pread(file, &byte, 1, (off_t)offset), 1);
  byte ^= 1 << offset % 8;
  assert_int_equal(pwrite(file, &byte, 1, (off_t)offset), 1);
  close(file);
}

typedef struct {
  const char *directory;
  uint64_t sum;
} hashing;

static int add_file_hash(void *context, const char *name) {
  hashing *hashing = context;
  char *path = path_join(hashing->directory, name);
  byte_buffer content = read_file(path);
  hashing->sum += hash_bytes(content.data, content.size, hash_bytes(name, strlen(name), 0));
  buffer_free(&content);
  free(path);
  return 0;
}

uint64_t directory_hash(const char *path) {
  hashing hashing = {path, 0};
  assert_int_equal(io_posix.list(&io_posix, path, add_file_hash, &hashing), 0);
  return hashing.sum;
}

/* ---- Made-up data sets ---- */

enum { KEY_SIZE = 32 };

typedef struct {
  char key[KEY_SIZE];
  int64_t label;
  uint64_t data[3];
} made_up_record;

static made_up_record make_up(uint64_t number, uint64_t seed) {
  made_up_record record = {.label = (int64_t)(number % 4) - 1};
  snprintf(record.key, sizeof record.key, "key/%" PRIu64, number);
  random_stream random = {random_key(seed, number)};
  for (size_t i = 0; i < COUNT_OF(record.data); i++)
    record.data[i] = random_next(&random);
  return record;
}

static void build(record_builder *builder, const made_up_record *record) {
  const uint8_t *data = (const uint8_t *)record->data;
  assert_ok(record_begin(builder, record->key, sizeof(image_info) + sizeof(int64_t), NULL));
  store_u64(record_columns(builder) + sizeof(image_info), record->label);
  assert_ok(record_add_section(builder, "DATA", 0, true, (byte_span){0}, NULL));
  assert_ok(record_add_chunk(builder, (byte_span){data, 5}, NULL));
  assert_ok(record_add_chunk(builder, (byte_span){data + 5, sizeof record->data - 5}, NULL));
}

schema folder_schema(const char *const *classes, size_t class_count) {
  stoker_field fields[] = {{.name = "image", .type = STOKER_FIELD_IMAGE},
                           {.name = "label",
                            .type = STOKER_FIELD_CLASS,
                            .classes = classes,
                            .class_count = class_count}};
  schema made;
  assert_ok(schema_from_fields(fields, COUNT_OF(fields), &made, &last_error));
  return made;
}

stoker_status write_made_up(const char *path, made_up recipe) {
  schema schema = folder_schema((const char *[]){"ant", "bee", "cat"}, 3);
  store_writer_options options = {recipe.io ? recipe.io : &io_posix, &schema,
                                  recipe.shard_size ? recipe.shard_size : UINT64_MAX,
                                  .overwrite = recipe.overwrite, .append = recipe.append};
  store_writer *writer;
  record_builder builder = {0};
  stoker_status status = store_writer_open(path, &options, &writer, &last_error);
  for (size_t i = 0; i < recipe.records && status == STOKER_OK; i++) {
    made_up_record record = make_up(i, recipe.seed);
    build(&builder, &record);
    status = store_writer_add(writer, &builder, &last_error);
  }
  if (status == STOKER_OK)
    status = store_writer_commit(writer, &schema, NULL, &last_error);
  store_writer_close(writer);
  record_builder_free(&builder);
  schema_free(&schema);
  return status;
}

static stoker_status read_data(record_reader *reader, const store_row *row, byte_buffer *data,
                               stoker_error *error) {
  TRY(record_open(reader, &row->place, error));
  section section;
  if (!record_find_section(reader, "DATA", 0, &section))
    return FAIL(error, STOKER_ERROR_CORRUPT, "it has no data");
  return section_join_chunks(&section, data, error);
}

stoker_status read_made_up(store *store, uint64_t record, uint64_t seed, bool *is_right,
                           stoker_error *error) {
  *is_right = false;
  store_row row;
  char key[STOKER_KEY_SIZE];
  TRY(store_find(store, record, &row, error));
  TRY(store_key(store, record, key, error));
  record_reader reader = {0};
  byte_buffer data = {0};
  stoker_status status = read_data(&reader, &row, &data, error);
  made_up_record expected = make_up(record, seed);
  *is_right = data.size == sizeof expected.data && !memcmp(data.data, expected.data, data.size) &&
              !strcmp(key, expected.key) &&
              (int64_t)load_u64(row.columns + sizeof(image_info)) == expected.label;
  buffer_free(&data);
  record_reader_free(&reader);
  return status == STOKER_OK ? status : store_blame(store, record, status, error);
}

void assert_made_up(const char *path, made_up recipe) {
  store *store;
  assert_ok(store_open(path, &store, &last_error));
  assert_int_equal(store_size(store), recipe.records);
  for (size_t i = 0; i < recipe.records; i++) {
    bool is_right;
    assert_ok(read_made_up(store, i, recipe.seed, &is_right, &last_error));
    assert_true(is_right);
  }
  store_release(store);
  assert_int_equal(count_damage(path, NULL), 0);
}

short_path shard_path(const char *directory, size_t number) {
  manifest manifest;
  assert_ok(manifest_read(&io_posix, directory, &manifest, &last_error));
  assert_true(number < manifest.shard_count);
  short_path path;
  snprintf(path.text, sizeof path.text, "%s/%s", directory, manifest.shards[number].name);
  manifest_free(&manifest);
  return path;
}

void edit_manifest(const char *directory, const char *from, const char *to, bool mend_checksum) {
  enum { DIGITS_AT = 13, HASHED_AT = 31, ROOM = 4096 };
  char *path = path_join(directory, "manifest.json");
  byte_buffer old = read_file(path);
  assert_ok(buffer_append(&old, "", 1, NULL));
  const char *text = (const char *)old.data, *found = strstr(text, from);
  char edited[ROOM] = {0};
  assert_non_null(found);
  int size =
      snprintf(edited, ROOM, "%.*s%s%s", (int)(found - text), text, to, found + strlen(from));
  assert_in_range(size, HASHED_AT, ROOM - 1);
  if (mend_checksum) {
    uint64_t hash = hash_bytes(edited + HASHED_AT, size - HASHED_AT, 0);
    edited[DIGITS_AT + snprintf(edited + DIGITS_AT, ROOM - DIGITS_AT, "%016" PRIx64, hash)] = '"';
  }
  write_text(path, edited);
  buffer_free(&old);
  free(path);
}

static char damage_messages[16384];

static void add_damage(void *count, const char *message) {
  ++*(size_t *)count;
  size_t used = strlen(damage_messages);
  snprintf(damage_messages + used, sizeof damage_messages - used, "%s\n", message);
}

size_t count_damage(const char *directory, const char **messages) {
  store *store;
  size_t count = 0;
  damage_messages[0] = '\0';
  assert_ok(store_open(directory, &store, &last_error));
  assert_ok(store_verify(store, &(verify_hooks){add_damage, NULL, &count}, &last_error));
  store_release(store);
  if (messages)
    *messages = damage_messages;
  return count;
}

/* ---- Watched file operations ---- */

static bool change_fails(const io_table *io, char letter) {
  watched_io *watched = (watched_io *)io;
  size_t length = strlen(watched->log);
  if (length + 1 < sizeof watched->log)
    watched->log[length] = letter;
  return ++watched->changes == watched->fail_at;
}

static int watch_open(const io_table *io, const char *path, io_file *file, uint64_t *size) {
  ((watched_io *)io)->opens++;
  return io_posix.open(io, path, file, size);
}

static int watch_read(const io_table *io, io_file file, uint64_t offset, void *to, size_t size,
                      size_t *done) {
  ((watched_io *)io)->reads++;
  return io_posix.read(io, file, offset, to, size, done);
}

static int watch_create(const io_table *io, const char *path, io_file *file) {
  return change_fails(io, 0) ? ENOSPC : io_posix.create(io, path, file);
}

static int watch_append(const io_table *io, io_file file, const void *data, size_t size) {
  return change_fails(io, 0) ? ENOSPC : io_posix.append(io, file, data, size);
}

static int watch_sync(const io_table *io, io_file file) {
  return change_fails(io, 's') ? ENOSPC : io_posix.sync(io, file);
}

static int watch_rename(const io_table *io, const char *from, const char *to) {
  return change_fails(io, strstr(to, "manifest.json") ? 'm' : 'r') ? ENOSPC
                                                                   : io_posix.rename(io, from, to);
}

static int watch_make_directory(const io_table *io, const char *path) {
  return change_fails(io, 0) ? ENOSPC : io_posix.make_directory(io, path);
}

static int watch_sync_directory(const io_table *io, const char *path) {
  return change_fails(io, 'd') ? ENOSPC : io_posix.sync_directory(io, path);
}

void watch_io(watched_io *watched, int fail_at) {
  *watched = (watched_io){.table = io_posix, .fail_at = fail_at};
  watched->table.open = watch_open;
  watched->table.read = watch_read;
  watched->table.create = watch_create;
  watched->table.append = watch_append;
  watched->table.sync = watch_sync;
  watched->table.rename = watch_rename;
  watched->table.make_directory = watch_make_directory;
  watched->table.sync_directory = watch_sync_directory;
}
