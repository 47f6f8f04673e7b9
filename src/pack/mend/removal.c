#include "pack/mend/removal.h"

#include <jansson.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "format/directory.h"
#include "format/output_directory.h"
#include "pack/mend/shard_copy.h"
#include "pack/rerun.h"

/* ---- What the output held before ---- */

/* Looks from `*at` onwards and then around, since a part's shards follow one another. */
static bool find_shard(const manifest *in, uint64_t id, size_t *at) {
  for (size_t tried = 0; tried < in->shard_count; tried++, *at = (*at + 1) % in->shard_count)
    if (in->shards[*at].id == id)
      return true;
  return false;
}

/* Whether it has all the parts' shards, in any order, and others too. */
static bool has_more_than(const manifest *earlier, const part_list *list, size_t split) {
  size_t at = 0, count = 0;
  for (const part *own = list->parts; own < list->parts + list->count; own++) {
    const manifest *manifest = store_manifest(own->splits[split]);
    for (size_t i = 0; i < manifest->shard_count; i++, count++)
      if (!find_shard(earlier, manifest->shards[i].id, &at))
        return false;
  }
  return count < earlier->shard_count;
}

stoker_status removal_weigh_output(part_list *list, size_t split, const manifest *earlier,
                                   const char *path, stoker_error *error) {
  /* No name tells that a folder is a mounted bucket, or that two buckets are one. */
  for (part *own = list->parts; own < list->parts + list->count; own++)
    for (size_t i = 0; i < list->splits.count; i++)
      own->may_be_output |= json_equal(earlier->json, store_manifest(own->splits[i])->json);
  if (!has_more_than(earlier, list, split))
    return STOKER_OK;
  return FAIL(error, STOKER_ERROR_SOURCE,
              "%s holds these parts already, and other records, of which it may be the only copy. "
              "If a merge was stopped while removing its parts, remove the rest yourself. To "
              "replace it anyway, leave out --remove-parts.",
              path);
}

/* STOKER_ERROR_CORRUPT if it is damaged, or is a symbolic link, perhaps to the part's. */
static stoker_status check_shard(shard_reader *merged, const shard_reader *original,
                                 reporter *reporter, stoker_error *error) {
  struct stat own, other;
  if (!path_is_url(merged->path) && lstat(merged->path, &own) == 0) {
    if (S_ISLNK(own.st_mode))
      return STOKER_ERROR_CORRUPT;
    if (!path_is_url(original->path) && stat(original->path, &other) == 0 &&
        own.st_dev == other.st_dev && own.st_ino == other.st_ino)
      return STOKER_OK;
  }
  return shard_check_whole(merged, reporter, error);
}

static stoker_status check_shards(const part_list *list, size_t split, store *merged,
                                  reporter *reporter, stoker_error *error) {
  size_t next = 0;
  for (const part *own = list->parts; own < list->parts + list->count; own++) {
    store *original = own->splits[split];
    for (size_t i = 0; i < store_manifest(original)->shard_count; i++)
      TRY(check_shard(store_shard(merged, next++), store_shard(original, i), reporter, error));
  }
  return STOKER_OK;
}

/* Opens a data set again, to read it whole. Release it, and then free `reads`, even after a
 * failure. */
static stoker_status reopen(const store *known, const io_table *io, long_reads *reads,
                            store **opened, stoker_error *error) {
  long_reads_init(reads, io);
  TRY(store_open_with(&reads->table, store_path(known), opened, error));
  if (store_fingerprint(*opened) == store_fingerprint(known))
    return STOKER_OK;
  return FAIL(error, STOKER_ERROR_IO, "%s is being replaced", store_path(known));
}

static stoker_status check_merged(const part_list *list, size_t split, const store *earlier,
                                  reporter *reporter, stoker_error *error) {
  long_reads reads;
  store *merged = NULL;
  stoker_status status = reopen(earlier, store_io(earlier), &reads, &merged, error);
  if (status == STOKER_OK)
    status = check_shards(list, split, merged, reporter, error);
  store_release(merged);
  long_reads_free(&reads);
  return status;
}

/* Through an output's table, since a cache's copy says nothing of what the server would copy. */
static stoker_status check_part(const store *known, reporter *reporter, stoker_error *error) {
  const io_table *io;
  TRY(io_connect_output(store_path(known), store_io(known), &io, error));
  long_reads reads;
  store *part = NULL;
  stoker_status status = reopen(known, io, &reads, &part, error);
  for (size_t i = 0; status == STOKER_OK && i < store_manifest(part)->shard_count; i++)
    status = shard_check_whole(store_shard(part, i), reporter, error);
  store_release(part);
  long_reads_free(&reads);
  if (io != store_io(known))
    io_release(io);
  return status;
}

stoker_status removal_check_output(const part_list *list, size_t split, store *earlier,
                                   reporter *reporter, bool *is_sound, stoker_error *error) {
  stoker_status status = store_has_all_shards(earlier)
                             ? check_merged(list, split, earlier, reporter, error)
                             : STOKER_ERROR_CORRUPT;
  *is_sound = status == STOKER_OK;
  if (status != STOKER_ERROR_CORRUPT)
    return status;
  for (const part *own = list->parts; own < list->parts + list->count; own++)
    TRY(check_part(own->splits[split], reporter, error));
  return STOKER_OK;
}

/* ---- Removing ---- */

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
