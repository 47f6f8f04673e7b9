#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "census.h"
#include "codec/restore.h"
#include "command.h"
#include "file_tree.h"
#include "format/shard_reader.h"
#include "meter.h"

static const struct option OPTIONS[] = {{"overwrite", no_argument, NULL, 1}, {0}};

static const char HELP[] =
    "Writes each record's image to DIR/<key>, with the pixels and metadata that were packed, and\n"
    "from --store original with the very bytes. A record that can't be written is named on\n"
    "stderr. The others are still written, and the exit status is 1.\n"
    "\n"
    "  --overwrite  replace files that are there and differ\n";

static bool overwrite;

typedef struct {
  store *store;
  const schema_field *image;
  const char *directory;
  int root;
  record_reader reader;
  byte_buffer file;
  uint64_t written, were_there, failed;
  bool must_stop;
} unpacker;

/* Its messages give the cause alone. */
static stoker_status restore(unpacker *unpacker, const store_row *row, char key[STOKER_KEY_SIZE],
                             stoker_error *error) {
  TRY(record_open(&unpacker->reader, &row->place, error));
  /* The head's key still serves where the key page is damaged. */
  byte_span stored_key = record_key(&unpacker->reader);
  memcpy(key, stored_key.data, stored_key.size);
  key[stored_key.size] = '\0';
  image_info info = image_info_load(row->columns + unpacker->image->column_at);
  if (strlen(key) != stored_key.size || !image_size_is_valid(info.width, info.height))
    return FAIL(error, STOKER_ERROR_CORRUPT, "its key or its image's size is impossible");
  uint16_t field = unpacker->image - store_schema(unpacker->store)->fields;
  return image_restore(&unpacker->reader, field, &info, &unpacker->file, error);
}

static const char *put_problem(int result) {
  switch (result) {
  case PUT_DIFFERS:
    return "a different file is there. Use --overwrite to replace it.";
  case PUT_BAD_KEY:
    return "the key is not a plain relative path, so it could lead outside the directory";
  case PUT_BLOCKED:
    return "a file or a link stands where it needs a folder";
  default:
    return strerror(result);
  }
}

static void put(unpacker *unpacker, uint64_t record, const char *key) {
  byte_span content = {unpacker->file.data, unpacker->file.size};
  int result = file_tree_put(unpacker->root, key, content, overwrite);
  unpacker->written += result == 0;
  unpacker->were_there += result == PUT_WAS_THERE;
  if (result == 0 || result == PUT_WAS_THERE)
    return;
  complain("can't write record %" PRIu64 " to %s/%s: %s", record, unpacker->directory, key,
           put_problem(result));
  unpacker->failed++;
  unpacker->must_stop = result == ENOSPC || result == EDQUOT || result == EROFS;
}

static void unpack_record(unpacker *unpacker, uint64_t record) {
  store_row row;
  char key[STOKER_KEY_SIZE];
  stoker_error error;
  stoker_status status = store_find(unpacker->store, record, &row, &error);
  if (status == STOKER_OK && (status = restore(unpacker, &row, key, &error)) != STOKER_OK)
    store_blame(unpacker->store, record, status, &error);
  if (status == STOKER_OK) {
    put(unpacker, record, key);
  } else {
    complain("%s", error.message);
    unpacker->failed++;
  }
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

static int open_directory(const char *path, int *root) {
  bool made;
  int failure = io_make_directories(&io_posix, path, &made);
  if (!failure && (*root = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC)) < 0)
    failure = errno;
  return failure;
}

static void print_summary(const unpacker *unpacker) {
  uint64_t untried =
      store_size(unpacker->store) - unpacker->written - unpacker->were_there - unpacker->failed;
  print_text(unpacker->directory);
  printf(": wrote %" PRIu64 " file%s", unpacker->written, plural(unpacker->written, "s"));
  if (unpacker->were_there)
    printf("; %" PRIu64 " already there", unpacker->were_there);
  if (unpacker->failed)
    printf("; %" PRIu64 " failed", unpacker->failed);
  if (untried)
    printf("; stopped with %" PRIu64 " to go", untried);
  putchar('\n');
}

static int unpack(store *store, char *const *operands) {
  unpacker unpacker = {.store = store,
                       .image = first_field(store_schema(store), FIELD_IMAGE),
                       .directory = operands[1]};
  if (!unpacker.image) {
    complain("%s has no field of images to unpack", operands[0]);
    return EXIT_FAILED;
  }
  stoker_error error;
  stoker_status status = io_status(open_directory(operands[1], &unpacker.root),
                                   "make the directory", operands[1], &error);
  if (status != STOKER_OK)
    return exit_status_for(status, &error);

  catch_interrupts();
  meter_start("records");
  for (size_t i = 0; i < store_manifest(store)->shard_count && !unpacker.must_stop; i++)
    unpack_shard(&unpacker, store_shard(store, i));
  meter_erase();
  print_summary(&unpacker);
  close(unpacker.root);
  record_reader_free(&unpacker.reader);
  buffer_free(&unpacker.file);
  return unpacker.written + unpacker.were_there == store_size(store) ? EXIT_DONE : EXIT_FAILED;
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
    .summary = "write a data set's images back to files",
    .operands = "DATASET DIR",
    .operand_count = 2,
    .help = HELP,
    .options = OPTIONS,
    .set_option = set_option,
    .run = run,
};
