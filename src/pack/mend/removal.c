#include "pack/mend/removal.h"

#include <jansson.h>
#include <stdlib.h>

#include "format/directory.h"
#include "format/output_directory.h"

static stoker_status remove_file(const output_directory *output, const char *name,
                                 stoker_error *error) {
  char *path = path_join(output->path, name);
  if (!path)
    return FAIL_MEMORY(error);
  int failure = output->io->remove(output->io, path);
  stoker_status status = io_status(failure == ENOENT ? 0 : failure, "remove", path, error);
  free(path);
  return status;
}

/* The manifest goes first, so that what a stop leaves is plainly no data set. */
static stoker_status empty(output_directory *output, const manifest *merged, stoker_error *error) {
  if (!json_equal(output->displaced.json, merged->json))
    return FAIL(error, STOKER_ERROR_IO, "it has changed since it was merged");
  TRY(remove_file(output, MANIFEST_NAME, error));
  TRY(output_sync(output, error));
  for (size_t i = 0; i < merged->shard_count; i++)
    TRY(remove_file(output, merged->shards[i].name, error));
  output->keeps_shards = false;
  output->is_new = true;
  return STOKER_OK;
}

static stoker_status remove_split(const io_table *io, const store *split, stoker_error *error) {
  output_directory output;
  stoker_status status = output_claim(&output, io, store_path(split), OUTPUT_APPEND, error);
  if (status == STOKER_OK)
    status = empty(&output, store_manifest(split), error);
  output_release(&output);
  return status;
}

static stoker_status remove_part(const part *part, const source_set *splits, const io_table *local,
                                 stoker_error *error) {
  if (part->may_be_output)
    return FAIL(error, STOKER_ERROR_IO,
                "the output was the same data set already, so this may be the output under another "
                "name. If it is not, remove it yourself.");
  const io_table *io;
  TRY(io_connect_output(part->path, local, &io, error));
  stoker_status status = STOKER_OK;
  for (size_t i = 0; i < splits->count && status == STOKER_OK; i++)
    status = remove_split(io, part->splits[i], error);
  if (status == STOKER_OK && *splits->splits[0].name)
    io->remove(io, part->path);
  if (io != local)
    io_release(io);
  return status;
}

void parts_remove(const part_list *list, const io_table *local, const reporter *reporter) {
  for (const part *own = list->parts; own < list->parts + list->count; own++) {
    stoker_error error;
    if (remove_part(own, &list->splits, local, &error) != STOKER_OK)
      report_warning(reporter, "%s is merged, but not removed: %s", own->path, error.message);
  }
}
