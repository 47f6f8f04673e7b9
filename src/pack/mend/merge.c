#include "pack/mend/merge.h"

#include <jansson.h>
#include <stdlib.h>

#include "format/store_writer.h"
#include "io/url.h"
#include "pack/mend/earlier.h"
#include "pack/mend/parts.h"
#include "pack/mend/removal.h"
#include "pack/mend/shard_copy.h"
#include "pack/mend/shared.h"
#include "pack/options.h"
#include "pack/rerun.h"
#include "pack/splits_directory.h"

typedef struct {
  const merge_request *request;
  merge_summary *summary;
  stoker_pack_options options;
  reporter reporter;
  const io_table *io; /* the output's */
  part_list list;
  store_writer *writers[MOST_SPLITS]; /* NULL for a split that is there already */
  bool made_out;                      /* the directory around the splits */
} merger;

static const manifest *manifest_of(const merger *merger, size_t part, size_t split) {
  return store_manifest(merger->list.parts[part].splits[split]);
}

static stoker_status count_split(merger *merger, size_t split, stoker_error *error) {
  merged_split *own = &merger->summary->splits[split];
  memcpy(own->name, merger->list.splits.splits[split].name, SPLIT_NAME_SIZE);
  for (size_t part = 0; part < merger->list.count; part++) {
    const manifest *manifest = manifest_of(merger, part, split);
    own->records += manifest->records;
    own->bytes += manifest->bytes;
    own->shards += manifest->shard_count;
  }
  merger->reporter.counts.total += (int64_t)own->records;
  if (own->records)
    return STOKER_OK;
  return FAIL(error, STOKER_ERROR_SOURCE, "there is nothing to merge: %s and the rest are empty",
              store_path(merger->list.parts[0].splits[split]));
}

static bool is_this_merge(const merger *merger, size_t split, const manifest *found) {
  if (found->shard_count != merger->summary->splits[split].shards ||
      !json_equal(found->schema.json, merger->list.fields.json))
    return false;
  const shard_entry *next = found->shards;
  for (size_t part = 0; part < merger->list.count; part++) {
    const manifest *own = manifest_of(merger, part, split);
    for (size_t i = 0; i < own->shard_count; i++)
      if (next++->id != own->shards[i].id)
        return false;
  }
  return true;
}

/* For a data set that is this very merge. */
static stoker_status decide_to_keep(merger *merger, size_t split, store *found, bool *keeps,
                                    stoker_error *error) {
  if (!merger->options.remove_parts) {
    *keeps = store_has_all_shards(found);
    return STOKER_OK;
  }
  TRY(earlier_weigh(&merger->list, split, store_manifest(found), store_path(found), error));
  return earlier_check_own(&merger->list, split, found, &merger->reporter, keeps, error);
}

static stoker_status open_writer(merger *merger, size_t split, const char *path,
                                 const store_writer_options *options, stoker_error *error) {
  TRY(store_writer_open(path, options, &merger->writers[split], error));
  const output_directory *output = store_writer_output(merger->writers[split]);
  if (merger->options.remove_parts)
    TRY(earlier_weigh(&merger->list, split, &output->displaced, path, error));
  return earlier_check_parts(&merger->list, split, output, &merger->reporter, error);
}

/* The same merge again does only what a stopped one left undone. */
static stoker_status claim_path(merger *merger, size_t split, const char *path,
                                stoker_error *error) {
  store_writer_options options = {.io = merger->io, .overwrite = merger->options.overwrite};
  bool *was_there = &merger->summary->splits[split].was_there;
  store *found;
  bool may_keep = !options.overwrite || merger->options.remove_parts;
  if (may_keep && store_open_with(options.io, path, &found, NULL) == STOKER_OK) {
    bool is_same = is_this_merge(merger, split, store_manifest(found));
    options.overwrite |= is_same;
    stoker_status status =
        is_same ? decide_to_keep(merger, split, found, was_there, error) : STOKER_OK;
    store_release(found);
    TRY(status);
  }
  if (!*was_there)
    return open_writer(merger, split, path, &options, error);
  merger->reporter.counts.packed += (int64_t)merger->summary->splits[split].records;
  return output_finish_commit(options.io, path, error);
}

static stoker_status claim_split(merger *merger, size_t split, stoker_error *error) {
  char *path = split_path(merger->request->out, merger->summary->splits[split].name);
  stoker_status status = path ? STOKER_OK : FAIL_MEMORY(error);
  for (size_t i = 0; i < merger->list.count && status == STOKER_OK; i++)
    status = refuse_output_within(merger->list.parts[i].path, path, error);
  if (status == STOKER_OK)
    status = claim_path(merger, split, path, error);
  free(path);
  return status;
}

static stoker_status take_shard(merger *merger, size_t split, shard_reader *shard,
                                stoker_error *error) {
  char *path = store_writer_next_path(merger->writers[split]);
  if (!path)
    return FAIL_MEMORY(error);
  bool was_copied = false;
  stoker_status status =
      shard_link_or_copy(shard, merger->io, path, &merger->reporter, &was_copied, error);
  free(path);
  TRY(status);
  file_cache_forget(shard->commons->files, shard->number);
  TRY(store_writer_adopt(merger->writers[split], shard->entry, error));
  merger->summary->splits[split].copied += was_copied;
  merger->reporter.counts.packed += (int64_t)shard->entry->records;
  merger->reporter.counts.stored_bytes += (int64_t)shard->entry->bytes;
  return report_progress_if_due(&merger->reporter, error);
}

static stoker_status take_shards(merger *merger, size_t split, stoker_error *error) {
  for (const part *own = merger->list.parts; own < merger->list.parts + merger->list.count; own++) {
    for (size_t i = 0; i < store_manifest(own->splits[split])->shard_count; i++)
      TRY(take_shard(merger, split, store_shard(own->splits[split], i), error));
    if (own->reads)
      long_reads_free(own->reads);
  }
  return STOKER_OK;
}

/* Each part gives at least one run, so that the result never seems to be one run's work. It is no
 * part itself. */
static stoker_status add_runs(json_t *runs, const manifest *part, stoker_error *error) {
  for (size_t i = 0; i < MAX(json_array_size(part->packs), 1); i++) {
    json_t *own = json_array_get(part->packs, i);
    json_t *run = own ? json_copy(own) : json_pack("{sI}", "records", (json_int_t)part->records);
    json_object_del(run, "part");
    if (json_array_append_new(runs, run))
      return FAIL_MEMORY(error);
  }
  return STOKER_OK;
}

static stoker_status prepare(merger *merger, size_t split, stoker_error *error) {
  json_t *runs = json_array();
  stoker_status status = STOKER_OK;
  for (size_t part = 0; part < merger->list.count && status == STOKER_OK; part++)
    status = add_runs(runs, manifest_of(merger, part, split), error);
  if (status == STOKER_OK)
    status = store_writer_prepare(merger->writers[split], &merger->list.fields, runs, error);
  json_decref(runs);
  return status;
}

static stoker_status read_request(merger *merger, stoker_error *error) {
  const merge_request *request = merger->request;
  bool has_paths = request->parts && request->count && request->out && *request->out;
  for (size_t i = 0; has_paths && i < request->count; i++)
    has_paths = request->parts[i] && *request->parts[i];
  if (!has_paths)
    return REFUSE(error, "merging needs the paths of at least one part, and of an output");
  TRY(pack_options_read(request->options, &merger->options, error));
  for (size_t i = 0; merger->options.remove_parts && i < request->count; i++)
    if (path_is_url(request->parts[i]) && !url_is_s3(request->parts[i]))
      return REFUSE(error, "--remove-parts needs parts at local paths or s3:// URLs");
  merger->reporter = (reporter){.options = &merger->options, .counts.total = -1};
  report_while_waiting(&merger->reporter);
  return io_connect_output(request->out, request->io, &merger->io, error);
}

static stoker_status claim_splits(merger *merger, stoker_error *error) {
  const source_set *splits = &merger->list.splits;
  merger->reporter.counts.total = 0;
  for (size_t i = 0; i < splits->count; i++)
    TRY(count_split(merger, i, error));
  if (*splits->splits[0].name) {
    store *neighbour = NULL;
    stoker_status status = splits_directory_prepare(merger->io, merger->request->out, splits, false,
                                                    &merger->made_out, &neighbour, error);
    store_release(neighbour);
    TRY(status);
  }
  for (size_t i = 0; i < splits->count; i++)
    TRY(claim_split(merger, i, error));
  return STOKER_OK;
}

static void tell_done(const merger *merger, const merged_split *split) {
  stoker_pack_progress counts = {.packed = (int64_t)split->records,
                                 .total = (int64_t)split->records,
                                 .stored_bytes = (int64_t)split->bytes};
  if (merger->options.done)
    merger->options.done(merger->options.context, split->name, &counts);
}

static stoker_status run(merger *merger, stoker_error *error) {
  const merge_request *request = merger->request;
  TRY(read_request(merger, error));
  TRY(parts_open(&merger->list, request->io, request->parts, request->count, request->out,
                 &merger->reporter, error));
  size_t count = merger->summary->count = merger->list.splits.count;
  merger->summary->class_count = count_classes(&merger->list.fields);
  TRY(claim_splits(merger, error));
  for (size_t i = 0; i < count; i++)
    if (merger->writers[i])
      TRY(take_shards(merger, i, error));
  TRY(report_progress(&merger->reporter, error));
  for (size_t i = 0; i < count; i++)
    if (merger->writers[i])
      TRY(prepare(merger, i, error));
  for (size_t i = 0; i < count; i++)
    if (merger->writers[i])
      TRY(store_writer_publish(merger->writers[i], error));
  for (size_t i = 0; i < count; i++) {
    if (merger->writers[i])
      store_writer_finish(merger->writers[i]);
    tell_done(merger, &merger->summary->splits[i]);
  }
  if (merger->options.remove_parts)
    parts_remove(&merger->list, request->io, &merger->reporter);
  return STOKER_OK;
}

stoker_status merge_parts(const merge_request *request, merge_summary *summary,
                          stoker_error *error) {
  *summary = (merge_summary){0};
  merger merger = {.request = request, .summary = summary};
  stoker_status status = run(&merger, error);
  for (size_t i = 0; i < MOST_SPLITS; i++)
    store_writer_close(merger.writers[i]);
  if (status != STOKER_OK && merger.made_out)
    merger.io->remove(merger.io, request->out);
  parts_close(&merger.list);
  if (merger.io != request->io)
    io_release(merger.io);
  return report_end_waiting(status, error);
}

stoker_status stoker_merge(const char *const *parts, size_t count, const char *out,
                           const stoker_pack_options *options, stoker_error *error) {
  merge_summary summary;
  return merge_parts(&(merge_request){parts, count, out, options, &io_posix}, &summary, error);
}
