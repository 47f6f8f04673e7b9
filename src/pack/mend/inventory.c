#include "pack/mend/inventory.h"

#include <stdlib.h>

#include "format/directory.h"
#include "format/json.h"

#define WHICH_BELONG                                                                               \
  "With the manifest lost, nothing tells which belong together. Move away those that don't, "      \
  "which their dates may show"

/* ---- Which shards there were ---- */

static stoker_status add_file(inventory *inventory, const char *name, stoker_error *error) {
  return name && entry_kind_of(name) == ENTRY_SHARD ? name_list_add(&inventory->files, name, error)
                                                    : STOKER_OK;
}

static int visit_file(void *context, const char *name) {
  inventory *inventory = context;
  inventory->has_lock |= entry_kind_of(name) == ENTRY_LOCK;
  return add_file(inventory, name, NULL) == STOKER_OK ? 0 : ENOMEM;
}

/* A web server lists no files, so there only the manifest names them. */
static stoker_status list_files(inventory *inventory, stoker_error *error) {
  const io_table *io = inventory->io;
  int failure = io->list(io, inventory->directory, visit_file, inventory);
  bool has_no_list = io->is_remote ? failure != ENOMEM && name_list_count(&inventory->files) == 0
                                   : failure == ENOENT || failure == ENOTDIR;
  if (!has_no_list)
    TRY(io_status(failure, "list", inventory->directory, error));
  for (size_t i = 0; i < inventory->manifest.shard_count; i++)
    TRY(name_list_add(&inventory->files, inventory->manifest.shards[i].name, error));
  for (size_t i = 0; failure && i < json_array_size(inventory->hints.shards); i++) {
    const json_t *entry = json_array_get(inventory->hints.shards, i);
    TRY(add_file(inventory, json_string_value(json_object_get(entry, "name")), error));
  }
  name_list_sort(&inventory->files, 0, BY_CODE_POINT);
  return STOKER_OK;
}

static stoker_status read_hints(inventory *inventory, stoker_error *error) {
  char *path = path_join(inventory->directory, MANIFEST_NAME);
  if (!path)
    return FAIL_MEMORY(error);
  byte_buffer text = {0};
  int failure = io_read_file(inventory->io, path, MAX_JSON_SIZE, &text);
  bool is_lost = failure == ENOENT || failure == ENOTDIR || failure == EFBIG ||
                 (failure == EIO && !inventory->io->is_remote);
  stoker_status status =
      failure ? io_status(is_lost ? 0 : failure, "read", path, error)
              : hints_read((byte_span){text.data, text.size}, &inventory->hints, error);
  buffer_free(&text);
  free(path);
  return status;
}

static int compare_numbers(const void *left, const void *right) {
  const known_shard *a = left, *b = right;
  return a->number == b->number  ? strcmp(a->entry.name, b->entry.name)
         : a->number < b->number ? -1
                                 : 1;
}

/* A packer that replaces a data set leaves the old shards beside the new ones for a moment. */
static stoker_status refuse_mixture(const inventory *inventory, stoker_error *error) {
  for (const known_shard *shard = inventory->shards + 1;
       shard < inventory->shards + inventory->count; shard++)
    if (shard->number == shard[-1].number)
      return FAIL(error, STOKER_ERROR_CORRUPT,
                  "%s holds the shards of more than one data set, such as %s and %s. " WHICH_BELONG
                  ".",
                  inventory->directory, shard[-1].entry.name, shard->entry.name);
  if (inventory->has_lock && !inventory->hints.shards)
    return FAIL(error, STOKER_ERROR_CORRUPT,
                "a packer is writing to %s or was stopped there, so its shards may be of two data "
                "sets. " WHICH_BELONG ", and then " LOCK_NAME ". Or finish that packing.",
                inventory->directory);
  return STOKER_OK;
}

static stoker_status list_by_names(inventory *inventory, const reporter *reporter,
                                   stoker_error *error) {
  inventory->end = json_array_size(inventory->hints.shards);
  for (size_t i = 0; i < name_list_count(&inventory->files); i++) {
    known_shard shard = {.entry.name = name_list_names(&inventory->files)[i]};
    char *dash;
    shard.number = MIN(strtoull(shard.entry.name, &dash, 10), UINT32_MAX);
    parse_hash(dash + 1, &shard.entry.id);
    if (inventory->hints.shards &&
        !hints_have_shard(&inventory->hints, shard.number, shard.entry.id)) {
      report_warning(reporter, "left out %s, which the damaged manifest doesn't list",
                     shard.entry.name);
      continue;
    }
    inventory->shards[inventory->count++] = shard;
    inventory->end = MAX(inventory->end, shard.number + 1);
  }
  qsort(inventory->shards, inventory->count, sizeof *inventory->shards, compare_numbers);
  return refuse_mixture(inventory, error);
}

static stoker_status list_shards(inventory *inventory, const reporter *reporter,
                                 stoker_error *error) {
  stoker_error complaint;
  const manifest *manifest = &inventory->manifest;
  stoker_status status =
      manifest_read(inventory->io, inventory->directory, &inventory->manifest, &complaint);
  bool is_lost = status == STOKER_ERROR_CORRUPT || status == STOKER_ERROR_IO;
  if (is_lost)
    TRY(read_hints(inventory, error));
  if (is_lost || status == STOKER_OK)
    TRY(list_files(inventory, error));
  size_t room = MAX(name_list_count(&inventory->files), manifest->shard_count);
  if (status != STOKER_OK && room == 0)
    return FAIL(error, status, "%s", complaint.message);
  if (!(inventory->shards = calloc(room + 1, sizeof *inventory->shards)))
    return FAIL_MEMORY(error);
  if (is_lost)
    return list_by_names(inventory, reporter, error);
  inventory->end = inventory->count = manifest->shard_count;
  for (size_t i = 0; i < manifest->shard_count; i++)
    inventory->shards[i] = (known_shard){.entry = manifest->shards[i], .number = i};
  return STOKER_OK;
}

/* ---- Which file holds each ---- */

/* A footer that has strayed from another shard leaves the rest of the file what it was. */
static void check_identity(known_shard *shard) {
  shard_ends *ends = &shard->ends;
  if (!ends->footer.magic || ends->footer.id == shard->entry.id)
    return;
  if (!ends->header.magic || ends->header.salt == ends->footer.salt)
    shard->absence = "another shard has taken its name";
  ends->footer = (shard_footer){0};
  ends->last = NULL;
}

/* `shard` gets the file with this name, and its ends. */
static stoker_status examine(inventory *inventory, const char *name, known_shard *shard,
                             stoker_error *error) {
  if (!(shard->path = path_join(inventory->directory, name)))
    return FAIL_MEMORY(error);
  shard_file file;
  stoker_status status = shard_file_open(&file, inventory->io, shard->path, error);
  if (status == STOKER_OK)
    status =
        shard_ends_read(&file, shard->entry.bytes, &inventory->descriptions, &shard->ends, error);
  else
    shard->absence = file.is_missing ? "the shard is missing" : "the disk can't open the shard";
  shard_file_close(&file);
  return unless_damage(status);
}

/* Gives the file to the shard that lacks one, if its footer has that one's id. */
static stoker_status offer(inventory *inventory, const char *name, stoker_error *error) {
  known_shard found = {0};
  stoker_status status = examine(inventory, name, &found, error);
  for (known_shard *shard = inventory->shards; status == STOKER_OK && found.ends.footer.magic &&
                                               shard < inventory->shards + inventory->count;
       shard++) {
    if (!shard->absence || shard->entry.id != found.ends.footer.id)
      continue;
    free(shard->path);
    shard->path = found.path;
    shard->ends = found.ends;
    shard->absence = NULL;
    return STOKER_OK;
  }
  free(found.path);
  return status;
}

static void settle_ends(known_shard *shard, const description *descriptions) {
  shard_ends *ends = &shard->ends;
  if (shard->absence)
    *ends = (shard_ends){0};
  if (ends->footer.magic)
    check_header_salt(ends, ends->footer.salt);
  if (ends->footer.magic && !ends->last)
    ends->last = description_find(descriptions, ends->footer.description_hash);
}

stoker_status inventory_take(inventory *inventory, reporter *reporter, stoker_error *error) {
  TRY(list_shards(inventory, reporter, error));
  bool lacks_any = false;
  for (size_t i = 0; i < inventory->count; i++) {
    known_shard *shard = &inventory->shards[i];
    TRY(examine(inventory, shard->entry.name, shard, error));
    check_identity(shard);
    lacks_any |= shard->absence != NULL;
    TRY(report_progress_if_due(reporter, error));
  }
  for (size_t i = 0; lacks_any && i < name_list_count(&inventory->files); i++) {
    TRY(offer(inventory, name_list_names(&inventory->files)[i], error));
    TRY(report_progress_if_due(reporter, error));
  }
  for (size_t i = 0; i < inventory->count; i++)
    settle_ends(&inventory->shards[i], inventory->descriptions);
  return STOKER_OK;
}

void inventory_free(inventory *inventory) {
  for (size_t i = 0; i < inventory->count; i++)
    free(inventory->shards[i].path);
  free(inventory->shards);
  descriptions_free(inventory->descriptions);
  name_list_free(&inventory->files);
  hints_free(&inventory->hints);
  manifest_free(&inventory->manifest);
}
