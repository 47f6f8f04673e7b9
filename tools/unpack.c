#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "codec/restore.h"
#include "command.h"
#include "field_value.h"
#include "file_tree.h"
#include "format/shard_reader.h"
#include "meter.h"
#include "record_table.h"

static const struct option OPTIONS[] = {{"overwrite", no_argument, NULL, 1}, {0}};

static const char HELP[] =
    "Writes each record's image to DIR/<key>, with the pixels and metadata that were packed, and\n"
    "from --store original with the very bytes. With masks, arrays, text or bytes, each field goes "
    "to\n"
    "a folder of its own. Labels that the folders don't tell go to DIR/labels.csv. A record that\n"
    "can't be written is named on stderr. The others are still written, and the exit status is 1.\n"
    "DIR may be an s3:// URL.\n"
    "\n"
    "  --overwrite  replace files that are there and differ\n";

static bool overwrite;

#define TABLE_NAME "labels.csv"

typedef struct {
  store *store;
  const schema_field *image; /* the first, or NULL */
  bool has_folders;          /* one for each field */
  file_tree tree;
  record_reader reader;
  byte_buffer file;
  record_table table;
  uint64_t written, were_there; /* files */
  uint64_t done, failed;        /* records */
  bool must_stop;
} unpacker;

static bool makes_files(const schema_field *field) {
  return field->type != FIELD_OTHER && !is_tabular(field);
}

static const char *put_problem(int result) {
  switch (result) {
  case PUT_DIFFERS:
    return "a different file is there. Use --overwrite to replace it.";
  case PUT_BAD_KEY:
    return "the key is not a plain relative path, so it could lead outside the directory";
  case PUT_BLOCKED:
    return "a file or a link stands where it needs a folder";
  case IO_EXPLAINED:
    return io_explanation();
  default:
    return strerror(result);
  }
}

/* Gives 0, or what file_tree_put found wrong. */
static int put(unpacker *unpacker, const char *path, const byte_buffer *content) {
  int result =
      file_tree_put(&unpacker->tree, path, (byte_span){content->data, content->size}, overwrite);
  unpacker->written += result == 0;
  unpacker->were_there += result == PUT_WAS_THERE;
  unpacker->must_stop |= result == ENOSPC || result == EDQUOT || result == EROFS ||
                         result == IO_EXPLAINED || result == ECANCELED;
  return result == PUT_WAS_THERE ? 0 : result;
}

/* The extension is added to the key, since in place of the key's own it could make two keys one. */
static const char *ending_for(const char *key, const char *extension) {
  const char *own = strrchr(key, '.');
  return own && strcasecmp(own, extension) == 0 ? "" : extension;
}

/* A record on its way out. */
typedef struct {
  store_row row;
  char key[STOKER_KEY_SIZE];
  const char *image_ending;
  bool has_failed;
} outgoing;

static stoker_status unpack_field(unpacker *unpacker, outgoing *record, size_t number,
                                  stoker_error *error) {
  const schema_field *field = &store_schema(unpacker->store)->fields[number];
  const char *ending;
  TRY(field_file_make(unpacker->store, &record->row, &unpacker->reader, number, &unpacker->file,
                      &ending, error));
  if (!ending)
    return STOKER_OK;
  ending = ending_for(record->key, ending);
  if (field == unpacker->image) {
    image_info info = image_info_load(record->row.columns + field->column_at);
    ending = record->image_ending = image_restored_extension(&info) ? ending : "";
  }
  char *path;
  if (asprintf(&path, "%s%s%s%s", unpacker->has_folders ? field->name : "",
               unpacker->has_folders ? "/" : "", record->key, ending) < 0)
    return FAIL_MEMORY(error);
  int result = put(unpacker, path, &unpacker->file);
  if (result)
    complain("can't write record %" PRIu64 " to %s/%s: %s", record->row.record, unpacker->tree.path,
             path, put_problem(result));
  record->has_failed |= result != 0;
  free(path);
  return STOKER_OK;
}

/* Its messages give the cause alone. */
static stoker_status unpack_fields(unpacker *unpacker, outgoing *record, stoker_error *error) {
  TRY(record_open(&unpacker->reader, &record->row.place, error));
  /* The head's key still serves where the key page is damaged. */
  byte_span key = record_key(&unpacker->reader);
  if (memchr(key.data, 0, key.size))
    return FAIL(error, STOKER_ERROR_CORRUPT, "its key has a zero byte");
  memcpy(record->key, key.data, key.size);
  const schema *schema = store_schema(unpacker->store);
  for (size_t i = 0; i < schema->field_count; i++)
    if (makes_files(&schema->fields[i]))
      TRY(unpack_field(unpacker, record, i, error));
  char file[sizeof record->key + sizeof ".webp"];
  snprintf(file, sizeof file, "%s%s", record->key, record->image_ending);
  return record_table_add(&unpacker->table, unpacker->store, &record->row, &unpacker->reader, file,
                          error);
}

static void unpack_record(unpacker *unpacker, uint64_t number) {
  outgoing record = {.image_ending = ""};
  stoker_error error;
  stoker_status status = store_find(unpacker->store, number, &record.row, &error);
  if (status == STOKER_OK && (status = unpack_fields(unpacker, &record, &error)) != STOKER_OK)
    store_blame(unpacker->store, number, status, &error);
  if (status != STOKER_OK)
    complain("%s", error.message);
  /* Each further record would wait out its retries. */
  unpacker->must_stop |= status == STOKER_ERROR_IO && store_io(unpacker->store)->is_remote;
  if (status != STOKER_OK || record.has_failed)
    unpacker->failed++;
  else
    unpacker->done++;
}

/* A shard that doesn't open is named once, and not for each of its records. */
static void unpack_shard(unpacker *unpacker, shard_reader *shard) {
  uint64_t end = shard->first_record + shard->entry->records;
  stoker_error error;
  stoker_status status = shard_load(shard, &error);
  if (status != STOKER_OK) {
    name_records(shard->first_record, shard->entry->records, &error);
    shard_blame(shard, status, &error);
    complain("%s", error.message);
    unpacker->failed += shard->entry->records;
    return;
  }
  for (uint64_t record = shard->first_record; record < end && !unpacker->must_stop; record++) {
    unpack_record(unpacker, record);
    meter_update((int64_t)record + 1, (int64_t)store_size(unpacker->store));
    unpacker->must_stop |= is_interrupted();
  }
}

static void print_summary(const unpacker *unpacker) {
  uint64_t untried = store_size(unpacker->store) - unpacker->done - unpacker->failed;
  print_text(unpacker->tree.path);
  printf(": wrote %" PRIu64 " file%s", unpacker->written, plural(unpacker->written, "s"));
  if (unpacker->were_there)
    printf("; %" PRIu64 " already there", unpacker->were_there);
  if (unpacker->failed)
    printf("; %" PRIu64 " failed", unpacker->failed);
  if (untried)
    printf("; stopped with %" PRIu64 " to go", untried);
  putchar('\n');
}

static void choose_layout(unpacker *unpacker) {
  const schema *schema = store_schema(unpacker->store);
  unpacker->image = schema_first(schema, FIELD_IMAGE);
  for (const schema_field *field = schema->fields; field < schema->fields + schema->field_count;
       field++) {
    unpacker->has_folders |= makes_files(field) && field != unpacker->image;
    if (field->type == FIELD_OTHER)
      complain("warning: passed over the field \"%s\", whose type needs a newer Stoker",
               field->name);
  }
}

/* The table of a stopped run would stand in the way of the next one's. */
static bool put_table(unpacker *unpacker) {
  int result = unpacker->table.is_needed && !unpacker->must_stop
                   ? put(unpacker, TABLE_NAME, &unpacker->table.text)
                   : 0;
  if (result)
    complain("can't write %s/" TABLE_NAME ": %s", unpacker->tree.path, put_problem(result));
  return result == 0;
}

static int unpack(store *store, char *const *operands) {
  unpacker unpacker = {.store = store};
  choose_layout(&unpacker);
  stoker_error error;
  stoker_status status = file_tree_open(&unpacker.tree, operands[1], &error);
  if (status != STOKER_OK)
    return exit_status_for(status, &error);

  catch_interrupts();
  meter_start("records");
  for (size_t i = 0; i < store_manifest(store)->shard_count && !unpacker.must_stop; i++)
    unpack_shard(&unpacker, store_shard(store, i));
  bool has_table = put_table(&unpacker);
  meter_erase();
  print_summary(&unpacker);
  file_tree_close(&unpacker.tree);
  record_reader_free(&unpacker.reader);
  buffer_free(&unpacker.file);
  record_table_free(&unpacker.table);
  return has_table && unpacker.done == store_size(store) ? EXIT_DONE : EXIT_FAILED;
}

static const char *set_option(int option, const char *value) {
  (void)option;
  (void)value;
  overwrite = true;
  return NULL;
}

static int run(char *const *operands) {
  return with_store(operands, unpack);
}

const command unpack_command = {
    .name = "unpack",
    .summary = "write a data set's records back to files",
    .operands = "DATASET DIR",
    .operand_count = 2,
    .help = HELP,
    .options = OPTIONS,
    .set_option = set_option,
    .run = run,
};
