#include "pack/mend/earlier.h"

#include <jansson.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "pack/mend/shard_copy.h"
#include "pack/rerun.h"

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

stoker_status earlier_weigh(part_list *list, size_t split, const manifest *earlier,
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

static bool is_hard_link(const char *path, const char *original) {
  struct stat own, other;
  return !path_is_url(path) && !path_is_url(original) && lstat(path, &own) == 0 &&
         stat(original, &other) == 0 && own.st_dev == other.st_dev && own.st_ino == other.st_ino;
}

/* STOKER_ERROR_CORRUPT if it is damaged, or is a symbolic link, perhaps to the part's. */
static stoker_status check_shard(shard_reader *merged, const shard_reader *original,
                                 reporter *reporter, stoker_error *error) {
  struct stat own;
  if (!path_is_url(merged->path) && lstat(merged->path, &own) == 0 && S_ISLNK(own.st_mode))
    return STOKER_ERROR_CORRUPT;
  if (is_hard_link(merged->path, original->path))
    return STOKER_OK;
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

/* Opens a data set again, to read it whole. Release it before freeing `reads`, even after a
 * failure. */
static stoker_status reopen(const store *known, long_reads *reads, store **opened,
                            stoker_error *error) {
  TRY(store_open_with(&reads->table, store_path(known), opened, error));
  if (store_fingerprint(*opened) == store_fingerprint(known))
    return STOKER_OK;
  return FAIL(error, STOKER_ERROR_IO, "%s is being replaced", store_path(known));
}

static stoker_status check_merged(const part_list *list, size_t split, const store *earlier,
                                  reporter *reporter, stoker_error *error) {
  long_reads reads;
  long_reads_init(&reads, store_io(earlier));
  store *merged = NULL;
  stoker_status status = reopen(earlier, &reads, &merged, error);
  if (status == STOKER_OK)
    status = check_shards(list, split, merged, reporter, error);
  store_release(merged);
  long_reads_free(&reads);
  return status;
}

stoker_status earlier_check_own(const part_list *list, size_t split, store *earlier,
                                reporter *reporter, bool *is_sound, stoker_error *error) {
  stoker_status status = store_has_all_shards(earlier)
                             ? check_merged(list, split, earlier, reporter, error)
                             : STOKER_ERROR_CORRUPT;
  *is_sound = status == STOKER_OK;
  return status == STOKER_ERROR_CORRUPT ? STOKER_OK : status;
}

/* Whether the output has this shard in a file of its own. In doubt, it has. */
static bool has_own_copy(const output_directory *output, const shard_reader *shard, size_t *at) {
  if (!find_shard(&output->displaced, shard->entry->id, at))
    return false;
  char *path = path_join(output->path, output->displaced.shards[*at].name);
  bool is_own = !path || !is_hard_link(path, shard->path);
  free(path);
  return is_own;
}

static stoker_status check_part(store *known, const output_directory *output, size_t *at,
                                reporter *reporter, stoker_error *error) {
  long_reads reads;
  long_reads_init(&reads, store_io(known));
  store *part = NULL;
  stoker_status status = STOKER_OK;
  for (size_t i = 0; status == STOKER_OK && i < store_manifest(known)->shard_count; i++) {
    if (!has_own_copy(output, store_shard(known, i), at))
      continue;
    if (!part)
      status = reopen(known, &reads, &part, error);
    if (status == STOKER_OK)
      status = shard_check_whole(store_shard(part, i), reporter, error);
  }
  store_release(part);
  long_reads_free(&reads);
  return status;
}

stoker_status earlier_check_parts(const part_list *list, size_t split,
                                  const output_directory *output, reporter *reporter,
                                  stoker_error *error) {
  size_t at = 0;
  for (const part *own = list->parts; own < list->parts + list->count; own++) {
    /* What is fetched or uploaded is checked on its way. */
    bool is_carried = own->reads || (!own->remote && output->io->is_remote);
    if (!is_carried)
      TRY(check_part(own->splits[split], output, &at, reporter, error));
  }
  return STOKER_OK;
}
