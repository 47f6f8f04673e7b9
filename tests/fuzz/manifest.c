/* A manifest, under a checksum that holds. One that is accepted must open as a data set, and come
 * back the same when it is written and read again. */
#include <inttypes.h>
#include <stdio.h>

#include "base/hash.h"
#include "format/class_map.h"
#include "format/manifest.h"
#include "fuzz.h"
#include "scratch.h"

enum { CHECKSUM_AT = 13, CHECKSUM_DIGITS = 16, HASHED_AT = 31 };

/* One that starts with a letter after "f" is left wrong. */
static void mend_checksum(uint8_t *text, size_t size) {
  if (size < HASHED_AT || text[CHECKSUM_AT] > 'f')
    return;
  char digits[CHECKSUM_DIGITS + 1];
  snprintf(digits, sizeof digits, "%016" PRIx64, hash_bytes(text + HASHED_AT, size - HASHED_AT, 0));
  memcpy(text + CHECKSUM_AT, digits, CHECKSUM_DIGITS);
}

static stoker_status open_text(byte_span text, store **opened) {
  write_file(scratch_path("manifest.json").text, text.data, text.size);
  return store_open(scratch_path("").text, opened, &last_error);
}

static void check_fields(const schema *schema) {
  for (const schema_field *field = schema->fields; field < schema->fields + schema->field_count;
       field++) {
    char form[64];
    schema_field_form(field, form, sizeof form);
    CHECK(schema_find(schema, field->name) == field - schema->fields);
    CHECK(field->column_at + field->column_size <= MAX_COLUMNS_SIZE);
    for (size_t i = 0; i < field->class_count; i++)
      CHECK(schema_find_class(field, field->classes[i]) == (int64_t)i);
  }
  byte_buffer description = {0};
  class_map_list maps = {.schema = schema};
  const class_map *map;
  assert_ok(schema_describe(schema, &description, &last_error));
  assert_ok(class_map_add(&maps, test_span(description), &map, &last_error));
  class_map_list_free(&maps);
  buffer_free(&description);
}

static void check_written_again(const store *first) {
  const manifest *read = store_manifest(first);
  byte_buffer text = {0};
  store *second;
  assert_ok(manifest_format(&read->schema, read->shards, read->shard_count, read->packs, &text,
                            &last_error));
  assert_ok(open_text(test_span(text), &second));
  CHECK(schemas_match(store_schema(first), store_schema(second)));
  CHECK(store_size(first) == store_size(second));
  CHECK(store_fingerprint(first) == store_fingerprint(second));
  store_release(second);
  buffer_free(&text);
}

void fuzz_input(uint8_t *input, size_t size) {
  mend_checksum(input, size);
  store *opened;
  stoker_status status = open_text((byte_span){input, size}, &opened);
  if (status != STOKER_OK) {
    CHECK(status == STOKER_ERROR_CORRUPT || status == STOKER_ERROR_UNSUPPORTED);
    return;
  }
  check_fields(store_schema(opened));
  store_row row;
  if (store_size(opened)) /* and no shard is there */
    CHECK(store_find(opened, store_size(opened) - 1, &row, &last_error) != STOKER_OK);
  check_written_again(opened);
  store_release(opened);
}

void fuzz_make_seeds(void) {
  static const char *const classes[] = {"ant", "bee", "caf\xC3\xA9"};
  static const stoker_field fields[] = {
      {.name = "image", .type = STOKER_FIELD_IMAGE, .channels = 1},
      {.name = "label", .type = STOKER_FIELD_CLASS, .classes = classes, .class_count = 3},
      {.name = "mask", .type = STOKER_FIELD_MASK, .dtype = STOKER_DTYPE_UINT16},
      {.name = "tags", .type = STOKER_FIELD_CLASSES, .classes = classes, .class_count = 2},
      {"boxes", STOKER_FIELD_ARRAY, .dtype = STOKER_DTYPE_FLOAT32, .ndim = 2, .shape = {-1, 4}},
      {.name = "count", .type = STOKER_FIELD_INTEGER},
      {.name = "caption", .type = STOKER_FIELD_TEXT},
      {.name = "extra", .type = STOKER_FIELD_BYTES}};
  static const shard_entry shards[] = {{NULL, 5000, 70, 1}, {NULL, 300, 1, 2}};
  for (size_t first = 0; first < COUNT_OF(fields); first++) {
    schema schema;
    byte_buffer text = {0};
    size_t count = first ? 1 : COUNT_OF(fields);
    assert_ok(schema_from_fields(fields + first, count, &schema, &last_error));
    assert_ok(manifest_format(&schema, shards, 2 - first % 3, NULL, &text, &last_error));
    add_seed_in_parts((byte_span){0}, text);
    schema_free(&schema);
  }
}
