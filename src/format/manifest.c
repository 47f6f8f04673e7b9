#include "format/manifest.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>

#include "base/hash.h"
#include "format/directory.h"
#include "format/json.h"

#define CHECKSUM_OPENING "{\"checksum\":\""
#define CHECKSUM_CLOSING "\","
#define WAY_OUT "Copy the data set again, or run `stoker repair` to rebuild it from the shards."

enum {
  CHECKSUM_AT = sizeof CHECKSUM_OPENING - 1,
  HASHED_AT = CHECKSUM_AT + HASH_DIGITS + sizeof CHECKSUM_CLOSING - 1
};

/* What the first bytes of this manifest must be. */
static void make_opening(const byte_buffer *text, char opening[HASHED_AT + 1]) {
  snprintf(opening, HASHED_AT + 1, CHECKSUM_OPENING "%016" PRIx64 CHECKSUM_CLOSING,
           hash_bytes(text->data + HASHED_AT, text->size - HASHED_AT, 0));
}

static bool passes_checksum(const byte_buffer *text) {
  if (text->size < HASHED_AT)
    return false;
  char opening[HASHED_AT + 1];
  make_opening(text, opening);
  return memcmp(opening, text->data, HASHED_AT) == 0;
}

void describe_newer_format(uint64_t version, stoker_error *error) {
  error_write(error,
              "it has format version %" PRIu64 ", and Stoker " STOKER_VERSION
              " reads up to %d. Upgrade Stoker.",
              version, FORMAT_VERSION);
}

/* Zero if it states none. */
static uint64_t stated_version(const json_t *json) {
  uint64_t version;
  return member_count(json, "format_version", INT64_MAX, &version) ? version : 0;
}

static stoker_status read_shard(const json_t *object, manifest *manifest, stoker_error *error) {
  size_t number = manifest->shard_count++;
  shard_entry *shard = &manifest->shards[number];
  shard->name = json_string_value(json_object_get(object, "name"));
  if (!shard->name || !shard->name[0] || shard->name[0] == '.' || strchr(shard->name, '/'))
    return FAIL(error, STOKER_ERROR_CORRUPT, "shard %zu lacks a plain file name", number);
  const json_t *id = json_object_get(object, "id");
  /* A record takes more than a byte, so neither total can overflow. */
  if (!member_count(object, "bytes", INT64_MAX - manifest->bytes, &shard->bytes) ||
      !member_count(object, "records", shard->bytes, &shard->records) || shard->records == 0 ||
      json_string_length(id) != HASH_DIGITS || !parse_hash(json_string_value(id), &shard->id))
    return FAIL(error, STOKER_ERROR_CORRUPT, "shard %zu has an impossible size, count or id",
                number);
  manifest->bytes += shard->bytes;
  manifest->records += shard->records;
  return STOKER_OK;
}

static stoker_status read_members(manifest *manifest, stoker_error *error) {
  json_t *json = manifest->json;
  const char *format = json_string_value(json_object_get(json, "format"));
  if (!format || strcmp(format, "stoker") != 0 || stated_version(json) == 0)
    return FAIL(error, STOKER_ERROR_CORRUPT, "it lacks Stoker's `format` or `format_version`");
  if (stated_version(json) > FORMAT_VERSION) {
    describe_newer_format(stated_version(json), error);
    return STOKER_ERROR_UNSUPPORTED;
  }
  TRY(schema_from_json(json, &manifest->schema, error));
  manifest->packs = json_object_get(json, "packs");

  const json_t *shards = json_object_get(json, "shards");
  if (!json_is_array(shards))
    return FAIL(error, STOKER_ERROR_CORRUPT, "it has no list of shards");
  if (!(manifest->shards = calloc(json_array_size(shards) + 1, sizeof *manifest->shards)))
    return FAIL_MEMORY(error);
  for (size_t i = 0; i < json_array_size(shards); i++)
    TRY(read_shard(json_array_get(shards, i), manifest, error));
  return STOKER_OK;
}

static stoker_status parse(const byte_buffer *text, manifest *manifest, stoker_error *error) {
  stoker_status status =
      parse_json_object((byte_span){text->data, text->size}, &manifest->json, error);
  if (passes_checksum(text))
    return status == STOKER_OK ? read_members(manifest, error) : status;
  uint64_t version = stated_version(manifest->json);
  if (version > FORMAT_VERSION)
    return FAIL(error, STOKER_ERROR_CORRUPT,
                "it fails its checksum, and says that it has format version %" PRIu64
                ". If that is true, upgrade Stoker",
                version);
  return FAIL(error, STOKER_ERROR_CORRUPT, "it fails its checksum");
}

static bool is_unfinished(unsigned kinds) {
  return !(kinds & ENTRY_MANIFEST) && (kinds & (ENTRY_LOCK | ENTRY_TEMPORARY | ENTRY_SHARD));
}

typedef struct {
  const io_table *io;
  const char *directory;
  size_t count;
  bool has_unfinished;
  char first[NAME_MAX + 1];
} inner_sets;

static int note_inner_set(void *context, const char *name) {
  inner_sets *sets = context;
  char *path = path_join(sets->directory, name);
  unsigned kinds;
  if (!path || directory_survey(sets->io, path, &kinds))
    kinds = 0;
  sets->has_unfinished |= is_unfinished(kinds);
  if ((kinds & ENTRY_MANIFEST) && (kinds & ENTRY_SHARD)) {
    if (sets->count++ == 0 || strcmp(name, "train") == 0 ||
        (strcmp(sets->first, "train") != 0 && strcmp(name, sets->first) < 0))
      snprintf(sets->first, sizeof sets->first, "%s", name);
  }
  free(path);
  return 0;
}

/* It may hold data sets, as one of packed splits does. */
static void explain_directory(const io_table *io, const char *directory, unsigned kinds,
                              stoker_error *error) {
  inner_sets sets = {.io = io, .directory = directory, .has_unfinished = is_unfinished(kinds)};
  if (!sets.has_unfinished)
    io->list(io, directory, note_inner_set, &sets);
  if (sets.count)
    error_write(
        error, "it is not a data set itself, but holds %zu. Open one split, such as %s%s%s.",
        sets.count, directory, directory[strlen(directory) - 1] == '/' ? "" : "/", sets.first);
  else if (sets.has_unfinished)
    error_write(error, "it is unfinished: it has no " MANIFEST_NAME ", so packing or copying is "
                       "still running or was stopped. Wait for it, or run the same command again: "
                       "`stoker pack` resumes where it stopped. If the manifest was lost, "
                       "`stoker repair` saves the records.");
  else
    error_write(error, "it is not a data set, since it has no " MANIFEST_NAME
                       ". To make one from a folder of images, run `stoker pack`.");
}

static stoker_status explain_absence(const io_table *io, const char *directory,
                                     stoker_error *error) {
  unsigned kinds;
  int failure = directory_survey(io, directory, &kinds);
  if (failure == ENOTDIR)
    error_write(error, "it is a file, and a data set is a directory. Give the directory that "
                       "holds " MANIFEST_NAME ".");
  else if (failure)
    error_write(error,
                "there is no such data set (%s). Check the path, or make it with "
                "`stoker pack`.",
                strerror(failure));
  else
    explain_directory(io, directory, kinds, error);
  error_prepend(error, "%s: ", directory);
  return STOKER_ERROR_IO;
}

static stoker_status parse_file(const char *path, const byte_buffer *text, manifest *manifest,
                                stoker_error *error) {
  stoker_error cause;
  stoker_status status = parse(text, manifest, &cause);
  if (status == STOKER_OK)
    return status;
  error_write(error, "%s%s", cause.message, status == STOKER_ERROR_CORRUPT ? ". " WAY_OUT : "");
  error_prepend(error, "%s: ", path);
  manifest_free(manifest);
  return status;
}

stoker_status manifest_read(const io_table *io, const char *directory, manifest *manifest,
                            stoker_error *error) {
  memset(manifest, 0, sizeof *manifest);
  if (!io->is_remote)
    TRY(path_refuse_url(directory, error));
  char *path = path_join(directory, MANIFEST_NAME);
  if (!path)
    return FAIL_MEMORY(error);
  byte_buffer text = {0};
  int failure = *directory ? io_read_file(io, path, MAX_JSON_SIZE, &text) : ENOENT;
  stoker_status status = !io->is_remote && (failure == ENOENT || failure == ENOTDIR)
                             ? explain_absence(io, directory, error)
                             : io_status(failure, "read", path, error);
  unsigned kinds;
  if (io->is_remote && failure == ENOENT && !directory_survey(io, directory, &kinds) &&
      is_unfinished(kinds)) {
    explain_directory(io, directory, kinds, error);
    error_prepend(error, "%s: ", directory);
  }
  if (!failure)
    status = parse_file(path, &text, manifest, error);
  if (failure == EFBIG) {
    status = check_json_size(UINT64_MAX, error);
    error_prepend(error, "%s: ", path);
  }
  buffer_free(&text);
  free(path);
  return status;
}

void manifest_free(manifest *manifest) {
  schema_free(&manifest->schema);
  free(manifest->shards);
  json_decref(manifest->json);
  memset(manifest, 0, sizeof *manifest);
}

/* NULL if memory runs out. */
static json_t *shards_to_json(const shard_entry *shards, size_t count) {
  json_t *list = json_array();
  for (size_t i = 0; i < count; i++) {
    char name[SHARD_NAME_SIZE];
    shard_name(i, shards[i].id, name);
    json_t *object = json_pack("{ss, sI, sI, so}", "name", shards[i].name ? shards[i].name : name,
                               "bytes", (json_int_t)shards[i].bytes, "records",
                               (json_int_t)shards[i].records, "id", hash_to_json(shards[i].id));
    if (json_array_append_new(list, object)) {
      json_decref(list);
      return NULL;
    }
  }
  return list;
}

stoker_status manifest_format(const schema *schema, const shard_entry *shards, size_t shard_count,
                              json_t *packs, byte_buffer *text, stoker_error *error) {
  text->size = 0;
  json_t *json =
      json_pack("{so, ss, si, s[], sO, so, sO*}", "checksum", hash_to_json(0), "format", "stoker",
                "format_version", FORMAT_VERSION, "requires", "fields", schema->json, "shards",
                shards_to_json(shards, shard_count), "packs", packs);
  TRY(append_json(text, json, error));
  TRY(buffer_append(text, "\n", 1, error));
  char opening[HASHED_AT + 1];
  make_opening(text, opening);
  memcpy(text->data, opening, HASHED_AT);
  return STOKER_OK;
}
