#include "pack/pack.h"

#include <inttypes.h>
#include <stdlib.h>

#include "format/json.h"
#include "format/manifest.h"
#include "pack/options.h"
#include "pack/packer.h"
#include "pack/rerun.h"
#include "pack/splits_directory.h"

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
  status = compare_with(packer, split, store, error);
  store_release(store);
  return status;
}

/* ---- Writing ---- */

static stoker_status open_destination(packer *packer, split *split, stoker_error *error) {
  const source *source = split->source;
  stoker_field *fields = calloc(source->field_count, sizeof *fields);
  if (!fields)
    return FAIL_MEMORY(error);
  for (size_t i = 0; i < source->field_count; i++) {
    fields[i] = source->fields[i];
    if (fields[i].type == STOKER_FIELD_MASK && packer->needs_wide_masks)
      fields[i].dtype = STOKER_DTYPE_UINT16;
  }
  stoker_pack_options options = packer->options;
  options.overwrite |= split->must_replace;
  stoker_status status = destination_open(&split->destination, packer->request.io, split->out,
                                          fields, source->field_count, &options, error);
  for (size_t i = 0; i < source->field_count && status == STOKER_OK; i++)
    fields[i] = split->destination.schema.fields[i].view;
  schema_free(&split->fields);
  if (status == STOKER_OK)
    status = schema_from_fields(fields, source->field_count, &split->fields, error);
  free(fields);
  return status;
}

static stoker_status write_split(packer *packer, split *split, stoker_error *error) {
  TRY(packer_pass(packer, split, error));
  stoker_pack_progress *counts = &split->summary->counts;
  if (counts->packed == 0)
    return fail_for_no_images(packer->reporter.source, error);
  TRY(store_writer_end_shard(split->destination.writer, error));
  counts->stored_bytes = (int64_t)store_writer_bytes(split->destination.writer);
  return STOKER_OK;
}

/* All are claimed first, so that a refusal comes before the work. */
static stoker_status write_splits(packer *packer, stoker_error *error) {
  EACH_SPLIT(packer) {
    destination_close(&split->destination);
    if (!split->summary->was_there) {
      split_reset_counts(split);
      TRY(open_destination(packer, split, error));
    }
  }
  packer->needs_wide_masks = false;
  EACH_SPLIT(packer) {
    if (split->destination.writer)
      TRY(write_split(packer, split, error));
  }
  return STOKER_OK;
}

/* Every split gets the classes of all: first those that have numbers in the output, then those that
 * the sources declare, and then those that came by name. */
static stoker_status number_classes(packer *packer, split *own, stoker_error *error) {
  numbering *numbering = &own->destination.numbering;
  const schema *found[MOST_SPLITS];
  size_t count = 0;
  EACH_SPLIT(packer) {
    const manifest *earlier =
        split->kept ? store_manifest(split->kept) : store_writer_base(split->destination.writer);
    if (earlier && earlier->schema.field_count == numbering->field_count)
      TRY(numbering_add(numbering, &earlier->schema, error));
    if (!split->kept)
      found[count++] = &split->destination.schema;
  }
  if (packer->neighbour && store_schema(packer->neighbour)->field_count == numbering->field_count)
    TRY(numbering_add(numbering, store_schema(packer->neighbour), error));
  TRY(numbering_add(numbering, &packer->fields, error));
  TRY(numbering_add_sorted(numbering, found, count, BY_VALUE, error));
  for (size_t i = 0; i < numbering->field_count && !own->summary->class_count; i++)
    own->summary->class_count = name_list_count(&numbering->lists[i]);
  return STOKER_OK;
}

static stoker_status commit(packer *packer, split *split, stoker_error *error) {
  TRY(run_set_counts(split->run, split->summary->counts.packed, split->summary->shrunk, error));
  TRY(destination_commit(&split->destination, split->run, error));
  if (split->repeated_keys.count)
    report_warning(&packer->reporter,
                   "%s already had records with %zu of these keys, and now has both: %s",
                   split->out, split->repeated_keys.count, examples_text(&split->repeated_keys));
  if (split->source->conclude)
    split->source->conclude(split->source, &packer->reporter);
  return STOKER_OK;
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
  const source_set *set = &packer->inputs.sources;
  int64_t skipped_outside = packer->reporter.counts.skipped;
  summary->count = packer->split_count = set->count;
  EACH_SPLIT(packer) {
    size_t number = split - packer->splits;
    const char *name = set->splits[number].name;
    split->source = set->splits[number].source;
    split->summary = &summary->splits[number];
    memcpy(split->summary->name, name, SPLIT_NAME_SIZE);
    if (!(split->out = *name ? path_join(packer->request.out, name) : strdup(packer->request.out)))
      return FAIL_MEMORY(error);
    skipped_outside -= split->source->skipped;
  }
  packer->splits[0].source->skipped += MAX(skipped_outside, 0);

  numbering numbering = {0};
  schema own = {0};
  stoker_status status = unite_classes(packer, &numbering, &own, error);
  schema_free(&own);
  numbering_free(&numbering);
  TRY(status);
  EACH_SPLIT(packer) {
    split_reset_counts(split);
    TRY(run_describe(&packer->options, &packer->fields, split->source->count, &split->run, error));
  }
  return STOKER_OK;
}

static stoker_status run(packer *packer, pack_summary *summary, stoker_error *error) {
  const pack_request *request = &packer->request;
  if (!request->source || !*request->source || !request->out || !*request->out)
    return REFUSE(error, "packing needs the paths of a source and an output");
  TRY(pack_options_read(request->options, &packer->options, error));
  TRY(path_refuse_url(request->source, error));
  TRY(path_refuse_url(request->out, error));
  packer->reporter = (reporter){&packer->options, request->source, {.total = -1}, 0};
  packer->opening =
      (source_request){request->source, request->out, &packer->options, &packer->reporter};
  TRY(inputs_open(&packer->inputs, &packer->opening, error));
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

  stoker_status status = write_splits(packer, error);
  if (packer->needs_wide_masks)
    status = write_splits(packer, error);
  TRY(status);
  TRY(packer_show_progress(packer, error));
  EACH_SPLIT(packer) {
    if (split->destination.writer)
      TRY(number_classes(packer, split, error));
  }
  EACH_SPLIT(packer) {
    if (split->destination.writer)
      TRY(commit(packer, split, error));
  }
  report_peak(&packer->reporter, packer->peak);
  for (size_t i = 0; packer->options.done && i < summary->count; i++)
    packer->options.done(packer->options.context, summary->splits[i].name,
                         &summary->splits[i].counts);
  return STOKER_OK;
}

stoker_status pack_source(const pack_request *request, pack_summary *summary, stoker_error *error) {
  packer packer = {.request = *request};
  if (!request->io)
    packer.request.io = &io_posix;
  *summary = (pack_summary){0};
  stoker_status status = run(&packer, summary, error);
  EACH_SPLIT(&packer) {
    destination_close(&split->destination);
    schema_free(&split->fields);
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
  return status;
}

stoker_status stoker_pack(const char *source, const char *out, const stoker_pack_options *options,
                          stoker_error *error) {
  pack_summary summary;
  return pack_source(&(pack_request){.source = source, .out = out, .options = options}, &summary,
                     error);
}
