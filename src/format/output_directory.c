#include "format/output_directory.h"

#include <stdlib.h>

#include "format/directory.h"
#include "format/shard_layout.h"

/* ---- Removing what Stoker wrote ---- */

typedef struct {
  const output_directory *output;
  entry_kind kind;
  const shard_entry *kept;
  size_t kept_count;
} sweep;

static bool is_kept(const sweep *sweep, const char *name) {
  size_t number = strtoull(name, NULL, 10);
  if (number >= sweep->kept_count)
    return false;
  char kept_name[SHARD_NAME_SIZE];
  shard_name(number, sweep->kept[number].id, kept_name);
  return strcmp(name, kept_name) == 0;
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

static bool is_named(const manifest *manifest, const char *name) {
  for (size_t i = 0; i < manifest->shard_count; i++)
    if (strcmp(manifest->shards[i].name, name) == 0)
      return true;
  return false;
}

/* A file that can't be removed does no harm, since no manifest names it. */
static int sweep_entry(void *context, const char *name) {
  const sweep *sweep = context;
  if (entry_kind_of(name) != sweep->kind || (sweep->kind == ENTRY_SHARD && is_kept(sweep, name)))
    return 0;
  const output_directory *output = sweep->output;
  char *path = path_join(output->path, name);
  if (path && (sweep->kind == ENTRY_TEMPORARY || starts_as_shard(output->io, path) ||
               is_named(&output->displaced, name)))
    output->io->remove(output->io, path);
  free(path);
  return 0;
}

static void remove_temporary_files(const output_directory *output) {
  output->io->list(output->io, output->path, sweep_entry,
                   &(sweep){.output = output, .kind = ENTRY_TEMPORARY});
}

void output_sweep(const output_directory *output, const shard_entry *kept, size_t kept_count) {
  if (output->may_sweep)
    output->io->list(output->io, output->path, sweep_entry,
                     &(sweep){output, ENTRY_SHARD, kept, kept_count});
}

/* ---- Claiming ---- */

static stoker_status refuse(const char *path, const char *cause, stoker_error *error) {
  error_write(error, "%s", cause);
  error_prepend(error, "%s: ", path);
  return STOKER_ERROR_IO;
}

/* Fails unless a data set may be written over what the directory holds now. */
static stoker_status inspect(output_directory *output, const char *path, output_mode mode,
                             unsigned *kinds, stoker_error *error) {
  int failure = directory_survey(output->io, path, kinds);
  if (failure == ENOTDIR)
    return refuse(path, "it is a file, and a data set is a directory. Choose another name.", error);
  TRY(io_status(failure, "list", path, error));

  bool is_foreign = (*kinds & ENTRY_FOREIGN) && !(*kinds & ENTRY_LOCK);
  if (*kinds & ENTRY_MANIFEST) {
    manifest_free(&output->displaced);
    stoker_status status = manifest_read(output->io, path, &output->displaced, error);
    if (status == STOKER_ERROR_IO || status == STOKER_ERROR_MEMORY ||
        (status != STOKER_OK && mode == OUTPUT_APPEND))
      return status;
    /* Other programs write a manifest.json too. */
    is_foreign = status == STOKER_ERROR_CORRUPT && !(*kinds & ENTRY_SHARD);
  }
  if (is_foreign)
    return refuse(path,
                  "it is not empty, and is not a data set. Stoker won't write among other files: "
                  "choose a new or empty directory.",
                  error);
  if ((*kinds & ENTRY_MANIFEST) && mode == OUTPUT_NEW)
    return refuse(path,
                  "it already holds a different data set. Replace that with --overwrite "
                  "(overwrite=True), add to it with --append, or choose another directory.",
                  error);
  return STOKER_OK;
}

stoker_status output_claim(output_directory *output, const io_table *io, const char *path,
                           output_mode mode, stoker_error *error) {
  *output = (output_directory){.io = io, .path = path_absolute(path)};
  if (!output->path || !(output->lock_path = path_join(output->path, LOCK_NAME)))
    return FAIL_MEMORY(error);
  TRY(io_status(io_make_directories(io, path, &output->is_new), "make the directory", path, error));

  /* Look before the lock is made, so as not to touch a directory that is refused, and again after,
   * since another packer may have committed in between. */
  unsigned kinds;
  TRY(inspect(output, path, mode, &kinds, error));
  /* Shards with no manifest and no lock may be a data set that can still be saved. */
  output->may_sweep = mode == OUTPUT_REPLACE || (mode == OUTPUT_NEW && (kinds & ENTRY_LOCK));
  int failure = io->lock(io, output->lock_path, &output->lock);
  if (failure == EWOULDBLOCK) {
    output->is_new = false;
    return refuse(path, "another packer is writing to it. Wait for that one to finish.", error);
  }
  TRY(io_status(failure, "write to", path, error));
  output->is_locked = true;
  TRY(inspect(output, path, mode, &kinds, error));
  remove_temporary_files(output);
  return STOKER_OK;
}

void output_release(output_directory *output) {
  const io_table *io = output->io;
  if (output->is_locked) {
    remove_temporary_files(output);
    io->remove(io, output->lock_path);
    io->close(io, output->lock);
  }
  if (output->is_new)
    io->remove(io, output->path);
  manifest_free(&output->displaced);
  free(output->lock_path);
  free(output->path);
  *output = (output_directory){0};
}
