#include "pack/pack.h"

#include <inttypes.h>
#include <stdlib.h>

#include "format/json.h"
#include "format/manifest.h"
#include "format/output_directory.h"
#include "pack/options.h"
#include "pack/packer.h"
#include "pack/remote_search.h"
#include "pack/rerun.h"
#include "pack/selection.h"
#include "pack/splits_directory.h"
#include "pack/writing.h"

/* ---- Packing the same again ---- */

static stoker_status compare_with(packer *packer, split *split, store *store, stoker_error *error) {
  bool is_appending = packer->options.append;
  if (run_find(store, split->run, is_appending) >= 0)
    TRY(packer_pass(packer, split, error));
  int64_t records = run_find(store, split->run, is_appending);
  if (records < 0)
    return is_appending ? keys_gather(store, &split->old_keys, error) : STOKER_OK;

  /* Packing again harms nothing. It mends a lost shard, and names a strict run's unusable file. */
  stoker_pack_progress *counts = &split->summary->counts;
  int64_t skipped = counts->total - split->source->skipped - records;
  split->must_replace =
      !is_appending && (!store_has_all_shards(store) || (skipped && packer->options.strict));
  if (split->must_replace)
    return STOKER_OK;
  if (skipped)
    report_warning(&packer->reporter,
                   "%" PRId64 " of the files were unusable when %s was packed, and are the same "
                   "now. Pack with --overwrite to have them named again.",
                   skipped, split->out);
  counts->packed = records;
  counts->skipped = split->source->skipped + skipped;
  counts->stored_bytes = (int64_t)store_manifest(store)->bytes;
  split->summary->was_there = true;
  split->summary->class_count = count_classes(store_schema(store));
  store_retain(split->kept = store);
  return STOKER_OK;
}

/* This needs no lock, so it works on a read-only output, and for all the ranks of a job at once. */
static stoker_status look_for_same(packer *packer, split *split, stoker_error *error) {
  store *store;
  stoker_status status = store_open_with(packer->request.io, split->out, &store, error);
  if (status != STOKER_OK)
    return status == STOKER_ERROR_MEMORY ? status : STOKER_OK;
  split->seen = store_size(store);
  status = compare_with(packer, split, store, error);
  store_release(store);
  return status;
}

/* ---- The run ---- */

static stoker_status unite_classes(packer *packer, numbering *numbering, schema *own,
                                   stoker_error *error) {
  EACH_SPLIT(packer) {
    schema_free(own);
    stoker_status status =
        schema_from_fields(split->source->fields, split->source->field_count, own, error);
    TRY(status == STOKER_ERROR_ARGUMENT ? STOKER_ERROR_SOURCE : status);
    if (split == packer->splits)
      TRY(numbering_start(numbering, own, packer->options.classes_from, error));
    if (own->field_count != numbering->field_count)
      return FAIL(error, STOKER_ERROR_SOURCE,
                  "the splits of %s differ in their fields. Pack each by itself.",
                  packer->request.source);
    TRY(numbering_add(numbering, own, error));
  }
  return numbering_apply(numbering, own, &packer->fields, error);
}

static stoker_status plan_splits(packer *packer, pack_summary *summary, stoker_error *error) {
  source_set *set = &packer->inputs.sources;
  int64_t skipped_outside = packer->reporter.counts.skipped;
  summary->count = packer->split_count = set->count;
  EACH_SPLIT(packer) {
    size_t number = split - packer->splits;
    const char *name = set->splits[number].name;
    split->source = set->splits[number].source;
    split->summary = &summary->splits[number];
    memcpy(split->summary->name, name, SPLIT_NAME_SIZE);
    if (!(split->out = split_path(packer->request.out, name)))
      return FAIL_MEMORY(error);
    skipped_outside -= split->source->skipped;
  }
  packer->splits[0].source->skipped += MAX(skipped_outside, 0);
  EACH_SPLIT(packer) {
    source **own = &set->splits[split - packer->splits].source;
    TRY(source_select(own, &packer->opening, &split->identity, error));
    split->source = *own;
  }

  numbering numbering = {0};
  schema own = {0};
  stoker_status status = unite_classes(packer, &numbering, &own, error);
  schema_free(&own);
  numbering_free(&numbering);
  TRY(status);
  EACH_SPLIT(packer) {
    split_reset_counts(split);
    TRY(run_describe(&packer->options, &packer->fields, split->source->count, &split->run, error));
    if (packer->options.part)
      TRY(run_set_part(split->run, &packer->options, &packer->fields, split->identity, error));
    TRY(run_hash(split->run, 0, &split->description, error));
  }
  return STOKER_OK;
}

/* From here on, URLs go by names that hold no secret. */
static stoker_status open_inputs(packer *packer, stoker_error *error) {
  remote_files *remote = &packer->inputs.remote;
  const char **paths[MOST_URLS] = {&packer->request.source, &packer->options.labels,
                                   &packer->options.masks};
  for (size_t i = 0; i < COUNT_OF(paths); i++)
    TRY(remote_search_url(remote, paths[i], error));
  packer->reporter.source = packer->request.source;
  packer->opening = (source_request){packer->request.source, packer->request.out, &packer->options,
                                     &packer->reporter, remote};
  return inputs_open(&packer->inputs, &packer->opening, error);
}

static stoker_status run(packer *packer, pack_summary *summary, stoker_error *error) {
  const pack_request *request = &packer->request;
  if (!request->source || !*request->source || !request->out || !*request->out)
    return REFUSE(error, "packing needs the paths of a source and an output");
  TRY(pack_options_read(request->options, &packer->options, error));
  TRY(io_connect_output(request->out, request->io, &packer->request.io, error));
  packer->reporter = (reporter){.options = &packer->options, .counts.total = -1};
  report_while_waiting(&packer->reporter);
  TRY(open_inputs(packer, error));
  TRY(plan_splits(packer, summary, error));
  bool must_write = false;
  EACH_SPLIT(packer) {
    if (!packer->options.overwrite)
      TRY(look_for_same(packer, split, error));
    must_write |= !split->summary->was_there;
  }
  if (must_write && *summary->splits[0].name)
    TRY(splits_directory_prepare(request->io, request->out, &packer->inputs.sources,
                                 packer->options.append, &packer->made_out, &packer->neighbour,
                                 error));

  TRY(packer_write(packer, error));
  EACH_SPLIT(packer) {
    if (split->summary->was_there)
      TRY(output_finish_commit(request->io, split->out, error));
  }
  for (size_t i = 0; packer->options.done && i < summary->count; i++)
    packer->options.done(packer->options.context, summary->splits[i].name,
                         &summary->splits[i].counts);
  return STOKER_OK;
}

stoker_status pack_source(const pack_request *request, pack_summary *summary, stoker_error *error) {
  packer packer = {.request = *request};
  *summary = (pack_summary){0};
  stoker_status status = run(&packer, summary, error);
  packer_close_outputs(&packer, status);
  EACH_SPLIT(&packer) {
    store_release(split->kept);
    buffer_free(&split->old_keys);
    json_decref(split->run);
    free(split->out);
  }
  if (status != STOKER_OK && packer.made_out)
    packer.request.io->remove(packer.request.io, request->out);
  store_release(packer.neighbour);
  schema_free(&packer.fields);
  inputs_close(&packer.inputs);
  if (packer.request.io != request->io)
    io_release(packer.request.io);
  return report_end_waiting(status, error);
}

stoker_status stoker_pack(const char *source, const char *out, const stoker_pack_options *options,
                          stoker_error *error) {
  pack_summary summary;
  return pack_source(&(pack_request){.source = source, .out = out, .options = options}, &summary,
                     error);
}
