#include "format/output_directory.h"

#include <stdlib.h>
#include <unistd.h>

#include "format/directory.h"
#include "format/leftovers.h"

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

  bool is_foreign = (*kinds & ENTRY_FOREIGN) && !(*kinds & (ENTRY_LOCK | ENTRY_TEMPORARY));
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
                  "(overwrite=True), add to it with `stoker pack --append`, or choose another "
                  "directory.",
                  error);
  return STOKER_OK;
}

/* Shards with no manifest may be a data set that can still be saved, unless a commit left them. */
static stoker_status find_stopped_commit(const output_directory *output, bool *found,
                                         stoker_error *error) {
  char *path = path_join(output->path, TEMPORARY_MANIFEST_NAME);
  if (!path)
    return FAIL_MEMORY(error);
  *found = !file_is_absent(output->io, path);
  free(path);
  return STOKER_OK;
}

/* A server's lock can be taken from a packer that has only stalled. Without this file, its commit
 * fails, however late it comes. */
static stoker_status stop_late_commit(const output_directory *output, stoker_error *error) {
  int failure = remove_path(output->io, path_join(output->path, TEMPORARY_MANIFEST_NAME));
  return io_status(failure, "remove files in", output->path, error);
}

stoker_status output_claim(output_directory *output, const io_table *io, const char *path,
                           output_mode mode, stoker_error *error) {
  *output = (output_directory){
      .io = io, .path = path_absolute(path), .process = getpid(), .keeps_shards = true};
  if (!output->path || !(output->lock_path = path_join(output->path, LOCK_NAME)))
    return FAIL_MEMORY(error);
  TRY(io_status(io_make_directories(io, path, &output->is_new), "make the directory", path, error));

  /* Look before the lock is made, so as not to touch a directory that is refused, and again after,
   * since another packer may have committed in between. */
  unsigned kinds;
  TRY(inspect(output, path, mode, &kinds, error));
  int failure = io->lock(io, output->lock_path, &output->lock);
  if (failure == EWOULDBLOCK) {
    output->is_new = false;
    return refuse(path, "another packer is writing to it. Wait for that one to finish.", error);
  }
  TRY(io_status(failure, "write to", path, error));
  output->is_locked = true;
  if (io->is_remote)
    TRY(stop_late_commit(output, error));
  TRY(inspect(output, path, mode, &kinds, error));
  output->is_anchored = kinds & ENTRY_MANIFEST;
  output->may_sweep = mode == OUTPUT_REPLACE;
  return kinds & ENTRY_MANIFEST || output->may_sweep
             ? STOKER_OK
             : find_stopped_commit(output, &output->may_sweep, error);
}

/* Any of the directories on the way may have been made by this run, or by one that was killed. */
static stoker_status sync_ancestors(const output_directory *output, stoker_error *error) {
  char *path = strdup(output->path);
  stoker_status status = path ? STOKER_OK : FAIL_MEMORY(error);
  for (char *slash; status == STOKER_OK && (slash = strrchr(path, '/'));) {
    bool is_at_end = !slash[1];
    *slash = '\0';
    int failure = is_at_end ? 0 : output->io->sync_directory(output->io, *path ? path : "/");
    /* A directory may let us pass through it, and not open it. */
    if (failure != EACCES && failure != EPERM && failure != EROFS)
      status = io_status(failure, "sync the directories around", output->path, error);
  }
  free(path);
  return status;
}

stoker_status output_sync(output_directory *output, stoker_error *error) {
  TRY(io_status(output->io->sync_directory(output->io, output->path),
                output->io->is_remote ? "upload to" : "sync", output->path, error));
  if (!output->is_anchored)
    TRY(sync_ancestors(output, error));
  output->is_anchored = true;
  return STOKER_OK;
}

stoker_status output_finish_commit(const io_table *io, const char *path, stoker_error *error) {
  unsigned kinds;
  if (directory_survey(io, path, &kinds) || !(kinds & (ENTRY_LOCK | ENTRY_TEMPORARY)))
    return STOKER_OK;
  output_directory output;
  stoker_status status = STOKER_OK;
  if (output_claim(&output, io, path, OUTPUT_APPEND, NULL) == STOKER_OK) {
    status = output_sync(&output, error);
    output.keeps_shards = status != STOKER_OK || leftovers_have_work(&output);
  }
  output_release(&output);
  return status;
}

void output_release(output_directory *output) {
  const io_table *io = output->io;
  bool is_ours = output->process == getpid();
  if (output->is_locked && is_ours) {
    leftovers_remove_unkept(output);
    io->remove(io, output->lock_path);
  }
  if (output->is_locked)
    io->close(io, output->lock);
  if (output->is_new && is_ours)
    io->remove(io, output->path);
  manifest_free(&output->displaced);
  free(output->lock_path);
  free(output->path);
  *output = (output_directory){0};
}
