#include "packing.h"

#include <stdio.h>

#include "codec/restore.h"

char warnings[8192];
stoker_pack_progress last_progress;

#define APPEND(text, ...) snprintf((text) + strlen(text), sizeof(text) - strlen(text), __VA_ARGS__)

static void keep_warning(void *context, const char *message) {
  (void)context;
  APPEND(warnings, "%s\n", message);
}

static int keep_progress(void *context, const stoker_pack_progress *progress) {
  (void)context;
  last_progress = *progress;
  return 0;
}

stoker_pack_options listening(void) {
  stoker_pack_options options;
  stoker_pack_options_init(&options, sizeof options);
  options.warn = keep_warning;
  options.progress = keep_progress;
  warnings[0] = '\0';
  return options;
}

byte_buffer make_photo(uint64_t seed) {
  return test_jpeg_make(&(test_jpeg){.width = 16 + seed % 7 * 20, .height = 40, .seed = seed});
}

void write_photo(const char *path, uint64_t seed) {
  byte_buffer file = make_photo(seed);
  write_file(path, file.data, file.size);
  buffer_free(&file);
}

void assert_contents(const char *path, const char *expected) {
  store *store;
  assert_ok(store_open(path, &store, &last_error));
  const schema_field *label = &store_schema(store)->fields[1];
  char contents[2 * STOKER_KEY_SIZE] = "", key[STOKER_KEY_SIZE];
  for (size_t i = 0; i < label->class_count; i++)
    APPEND(contents, "%s ", label->classes[i]);
  APPEND(contents, "|");
  for (uint64_t i = 0; i < store_size(store); i++) {
    store_row row;
    assert_ok(store_find(store, i, &row, &last_error));
    assert_ok(store_key(store, i, key, &last_error));
    APPEND(contents, " %s=%d", key, (int)load_u64(row.columns + label->column_at));
  }
  store_release(store);
  assert_string_equal(contents, expected);
  assert_int_equal(count_damage(path, NULL), 0);
}

void assert_stored_file(const char *path, uint64_t record, byte_span expected) {
  store *store;
  store_row row;
  record_reader reader = {0};
  byte_buffer file = {0};
  assert_ok(store_open(path, &store, &last_error));
  assert_ok(store_find(store, record, &row, &last_error));
  assert_ok(record_open(&reader, &row.place, &last_error));
  image_info info = image_info_load(row.columns);
  assert_ok(image_restore(&reader, 0, &info, &file, &last_error));
  assert_int_equal(file.size, expected.size);
  assert_memory_equal(file.data, expected.data, file.size);
  buffer_free(&file);
  record_reader_free(&reader);
  store_release(store);
}
