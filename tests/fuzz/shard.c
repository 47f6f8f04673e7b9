/* A shard under checksums that hold: checked, read as a data set, and repaired. The first byte says
 * whether it then loses its manifest, its end or its header. */

#include "format/image_info.h"
#include "format/manifest.h"
#include "format/verify.h"
#include "fuzz.h"
#include "mend.h"
#include "pack/mend/repair.h"
#include "scratch.h"

enum { LOSES_MANIFEST = 1, LOSES_END = 2, LOSES_HEADER = 4, MOST_VALUES_READ = 4 };

static void write_manifest(const uint8_t *shard, size_t size, const shard_footer *footer) {
  schema schema;
  if (footer->description_at > size || footer->description_size > size - footer->description_at ||
      schema_from_description((byte_span){shard + footer->description_at, footer->description_size},
                              &schema, NULL) != STOKER_OK)
    schema = folder_schema(NULL, 0);
  shard_entry entry = {"00000-0000000000000000.shard", size, footer->records, footer->id};
  byte_buffer text = {0};
  assert_ok(manifest_format(&schema, &entry, 1, NULL, &text, &last_error));
  write_file(scratch_path("in/manifest.json").text, text.data, text.size);
  buffer_free(&text);
  schema_free(&schema);
}

static void count_message(void *count, const char *message) {
  CHECK(strlen(message) > 0);
  ++*(size_t *)count;
}

static bool is_intact(store *opened) {
  size_t damages = 0;
  assert_ok(store_verify(opened, &(verify_hooks){.report = count_message, .context = &damages},
                         &last_error));
  return damages == 0;
}

static void read_values(const stoker_dataset *dataset, const schema *schema, const store_row *row) {
  for (const schema_field *field = schema->fields; field < schema->fields + schema->field_count;
       field++) {
    if (field->type == FIELD_IMAGE || field->type == FIELD_MASK) {
      image_info info = image_info_load(row->columns + field->column_at);
      if (image_size_is_valid(info.width, info.height) && !is_small_image(info.width, info.height))
        continue;
    }
    const stoker_tensor *value;
    CHECK(stoker_dataset_value(dataset, field->name, (int64_t)row->record, &value, &last_error) !=
          STOKER_ERROR_MEMORY);
    stoker_tensor_release(value);
  }
}

/* Whatever the check passes must be found. Gives the number of records if it passes, and else 0. */
static uint64_t read_records(const char *path) {
  store *opened;
  if (store_open(path, &opened, &last_error) != STOKER_OK)
    return 0;
  stoker_dataset *dataset = NULL;
  stoker_dataset_open(path, NULL, &dataset, &last_error);
  bool intact = is_intact(opened);
  uint64_t count = store_size(opened);
  for (uint64_t i = 0; i < MIN(count, MOST_VALUES_READ); i++) {
    uint64_t record = i % 2 ? count - 1 - i / 2 : i / 2;
    store_row row;
    char key[STOKER_KEY_SIZE];
    CHECK(store_key(opened, record, key, &last_error) == STOKER_OK || !intact);
    bool is_found = store_find(opened, record, &row, &last_error) == STOKER_OK;
    CHECK(is_found || !intact);
    if (is_found && dataset)
      read_values(dataset, store_schema(opened), &row);
  }
  stoker_dataset_close(dataset);
  store_release(opened);
  return intact ? count : 0;
}

/* Checksums don't vouch for class numbers, and a repair must drop a list that has a wrong one. */
static uint64_t count_unreadable_lists(const char *path) {
  store *opened;
  assert_ok(store_open(path, &opened, &last_error));
  stoker_dataset *dataset = NULL;
  stoker_dataset_open(path, NULL, &dataset, &last_error);
  const schema *schema = store_schema(opened);
  uint64_t count = 0;
  for (int64_t record = 0; record < (int64_t)store_size(opened); record++) {
    bool is_readable = true;
    for (size_t i = 0; is_readable && i < schema->field_count; i++) {
      const stoker_tensor *value = NULL;
      if (schema->fields[i].type == FIELD_CLASSES)
        is_readable = dataset && stoker_dataset_value(dataset, schema->fields[i].name, record,
                                                      &value, &last_error) == STOKER_OK;
      stoker_tensor_release(value);
    }
    count += !is_readable;
  }
  stoker_dataset_close(dataset);
  store_release(opened);
  return count;
}

void fuzz_input(uint8_t *input, size_t size) {
  uint8_t losses = input[0], *shard = input + 1;
  shard_footer footer = mend_shard(shard, --size);
  short_path in = scratch_path("in"), out = scratch_path("out");
  if (!(losses & LOSES_MANIFEST))
    write_manifest(shard, size, &footer);
  if (losses & LOSES_HEADER)
    memset(shard, 0, MIN(size, sizeof(shard_header)));
  write_file(scratch_path("in/00000-0000000000000000.shard").text, shard,
             losses & LOSES_END ? MIN(size, footer.description_at) : size);
  uint64_t intact = read_records(in.text);

  size_t told = 0;
  repair_request request = {&io_posix, in.text, &io_posix, out.text, NULL, count_message, &told};
  repair_summary summary;
  stoker_status status = repair_dataset(&request, &summary, &last_error);
  CHECK(status != STOKER_ERROR_MEMORY);
  uint64_t saved = status == STOKER_OK ? summary.saved : 0;
  CHECK(!intact || saved == intact ||
        (saved < intact && saved + count_unreadable_lists(in.text) >= intact));
  CHECK(status != STOKER_OK || (summary.saved && read_records(out.text) == summary.saved));
  remove_tree(in.text);
  remove_tree(out.text);
}

static void add_shard_seeds(const stoker_field *fields, size_t field_count,
                            const stoker_value *values, int records) {
  short_path path = scratch_path("seed");
  stoker_writer *writer;
  assert_ok(stoker_writer_open(path.text, fields, field_count, NULL, &writer, &last_error));
  for (int i = 0; i < records; i++)
    assert_ok(stoker_writer_add(writer, "k", values, &last_error));
  assert_ok(stoker_writer_commit(writer, &last_error));
  stoker_writer_close(writer);
  for (int losses = 0; losses < 2 * LOSES_HEADER; losses++)
    add_seed(losses, read_file(shard_path(path.text, 0).text));
  remove_tree(path.text);
}

void fuzz_make_seeds(void) {
  static const char *const classes[] = {"ant", "bee"};
  static const uint32_t words[] = {1, 0};
  static const stoker_field fields[] = {
      {.name = "count", .type = STOKER_FIELD_INTEGER},
      {.name = "image", .type = STOKER_FIELD_IMAGE},
      {.name = "label", .type = STOKER_FIELD_CLASS},
      {.name = "mask", .type = STOKER_FIELD_MASK},
      {.name = "tags", .type = STOKER_FIELD_CLASSES, .classes = classes, .class_count = 2},
      {"pairs", STOKER_FIELD_ARRAY, .dtype = STOKER_DTYPE_UINT16, .ndim = 2, .shape = {-1, 2}},
      {.name = "caption", .type = STOKER_FIELD_TEXT}};
  const stoker_value pixels = {words, sizeof words, .height = 2, 4, .channels = 1, .bits = 8};
  const stoker_value list = {words, .size = sizeof words}, text = {"cat", .size = 3};
  const stoker_value values[] = {{.number = 7}, pixels, text, pixels, list, list, text};
  add_shard_seeds(fields, 1, values, PAGE_RECORDS + 1);
  add_shard_seeds(fields + 1, 2, values + 1, 3);
  add_shard_seeds(fields, COUNT_OF(fields), values, 1);
}
