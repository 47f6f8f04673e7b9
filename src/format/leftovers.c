#include "format/leftovers.h"

#include <stdlib.h>

#include "format/directory.h"
#include "format/shard_layout.h"
#include "format/shard_note.h"

typedef struct {
  const output_directory *output;
  const shard_entry *kept;
  size_t first, end; /* the numbers of the shards that stay */
  size_t found;
} sweep;

static int visit_all(sweep *sweep, int (*visit)(void *context, const char *name)) {
  const output_directory *output = sweep->output;
  return output->io->list(output->io, output->path, visit, sweep);
}

static bool is_named(const manifest *manifest, const char *name, size_t likely_place) {
  for (size_t i = 0; i < manifest->shard_count; i++)
    if (strcmp(manifest->shards[(likely_place + i) % manifest->shard_count].name, name) == 0)
      return true;
  return false;
}

/* ---- The work of earlier runs ---- */

static bool stays(const sweep *sweep, const char *name) {
  size_t number;
  return (is_temporary_shard(name, "", &number) ||
          is_temporary_shard(name, NOTE_SUFFIX, &number)) &&
         number >= sweep->first && number < sweep->end;
}

/* 0 if this entry is the note of a shard that the data set lacks, and ENOENT if it is not. */
static int read_pending_note(const output_directory *output, const char *name, shard_note *note) {
  size_t number;
  if (!is_temporary_shard(name, NOTE_SUFFIX, &number))
    return ENOENT;
  stoker_error error;
  stoker_status status = shard_note_read(output->io, output->path, number, note, &error);
  if (status == STOKER_ERROR_IO)
    return io_explain("%s", error.message);
  if (status != STOKER_OK)
    return status == STOKER_ERROR_MEMORY ? ENOMEM : ENOENT;
  buffer_free(&note->text);
  char real_name[SHARD_NAME_SIZE];
  shard_name(number, note->entry.id, real_name);
  return is_named(&output->displaced, real_name, number) ? ENOENT : 0;
}

/* Shards have their real names on a server, and after a commit that was cut short. */
static int remove_renamed_shard(void *context, const char *name) {
  const sweep *sweep = context;
  const output_directory *output = sweep->output;
  shard_note note;
  int failure = stays(sweep, name) ? ENOENT : read_pending_note(output, name, &note);
  if (failure)
    return failure == ENOENT ? 0 : failure;
  char *temporary = temporary_path(output->path, note.number, "");
  if (!temporary)
    return ENOMEM;
  if (file_is_absent(output->io, temporary))
    failure = remove_path(output->io, named_shard_path(output->path, note.number, note.entry.id));
  free(temporary);
  return failure;
}

static int remove_unless_it_stays(void *context, const char *name) {
  const sweep *sweep = context;
  if (entry_kind_of(name) != ENTRY_TEMPORARY || stays(sweep, name))
    return 0;
  return remove_path(sweep->output->io, path_join(sweep->output->path, name));
}

stoker_status leftovers_clear(const output_directory *output, size_t first, size_t end,
                              stoker_error *error) {
  sweep sweep = {.output = output, .first = first, .end = end};
  int failure = visit_all(&sweep, remove_renamed_shard);
  if (!failure)
    failure = visit_all(&sweep, remove_unless_it_stays);
  return io_status(failure, "clear what an earlier run left in", output->path, error);
}

static int stop_at_work(void *context, const char *name) {
  const sweep *sweep = context;
  shard_note note;
  return read_pending_note(sweep->output, name, &note) != ENOENT;
}

bool leftovers_have_work(const output_directory *output) {
  return visit_all(&(sweep){.output = output}, stop_at_work);
}

/* ---- At the end of a run ---- */

static bool is_note_or_has_one(const output_directory *output, const char *name) {
  size_t number;
  if (!is_temporary_shard(name, "", &number))
    return is_temporary_shard(name, NOTE_SUFFIX, &number);
  char *note = temporary_path(output->path, number, NOTE_SUFFIX);
  bool has_note = !note || !file_is_absent(output->io, note);
  free(note);
  return has_note;
}

static int remove_temporary(void *context, const char *name) {
  const sweep *sweep = context;
  if (!sweep->output->keeps_shards || !is_note_or_has_one(sweep->output, name))
    remove_unless_it_stays(context, name);
  return 0;
}

void leftovers_remove_unkept(const output_directory *output) {
  sweep sweep = {.output = output};
  if (output->keeps_shards || output->is_committed || !visit_all(&sweep, remove_renamed_shard))
    visit_all(&sweep, remove_temporary);
}

static bool is_kept(const sweep *sweep, const char *name) {
  size_t number = strtoull(name, NULL, 10);
  if (number < sweep->first || number >= sweep->end)
    return false;
  char kept_name[SHARD_NAME_SIZE];
  shard_name(number, sweep->kept[number].id, kept_name);
  return strcmp(name, kept_name) == 0;
}

static int count_kept(void *context, const char *name) {
  sweep *sweep = context;
  sweep->found += is_kept(sweep, name);
  return 0;
}

stoker_status leftovers_find_shards(const output_directory *output, const shard_entry *shards,
                                    size_t first, size_t end, stoker_error *error) {
  sweep sweep = {.output = output, .kept = shards, .first = first, .end = end};
  TRY(io_status(visit_all(&sweep, count_kept), "list", output->path, error));
  if (sweep.found >= end - first)
    return STOKER_OK;
  return FAIL(error, STOKER_ERROR_IO,
              "%s: something else has removed %zu of the new shards. Run this again.", output->path,
              end - first - sweep.found);
}

static bool starts_as_shard(const io_table *io, const char *path) {
  io_file file;
  uint64_t size, magic = 0;
  size_t done;
  if (io->open(io, path, &file, &size))
    return false;
  int failure = io->read(io, file, 0, &magic, sizeof magic, &done);
  io->close(io, file);
  return !failure && magic == SHARD_MAGIC;
}

static int remove_shard(void *context, const char *name) {
  const sweep *sweep = context;
  if (entry_kind_of(name) != ENTRY_SHARD || is_kept(sweep, name))
    return 0;
  const output_directory *output = sweep->output;
  char *path = path_join(output->path, name);
  if (path && (is_named(&output->displaced, name, strtoull(name, NULL, 10)) ||
               starts_as_shard(output->io, path)))
    output->io->remove(output->io, path);
  free(path);
  return 0;
}

void leftovers_remove_shards(const output_directory *output, const shard_entry *kept,
                             size_t kept_count) {
  visit_all(&(sweep){.output = output, .kept = kept, .end = kept_count}, remove_shard);
}
