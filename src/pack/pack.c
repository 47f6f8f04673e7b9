#include "pack/pack.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/hash.h"
#include "base/threads.h"
#include "format/directory.h"
#include "format/json.h"
#include "format/manifest.h"
#include "pack/destination.h"
#include "pack/inputs.h"
#include "pack/options.h"
#include "pack/pipeline.h"
#include "pack/rerun.h"

static const double LEAST_SHARE = 1e-6; /* of a stream, to estimate its length from */

/* One source, on its way to one data set. */
typedef struct {
  source *source;
  char *out;
  split_summary *summary;
  json_t *run;             /* its object in the manifest's `packs` */
  destination destination; /* closed while the source is only hashed */
  schema fields;           /* as the destination's began, for the workers */
  store *kept;             /* the data set, if it holds this run already */
  bool must_replace;       /* the same run is there, and is to be done again */
  uint64_t hash;           /* of the items, in order */
  int64_t named;           /* unusable items that have been reported, by any attempt */
  byte_buffer old_keys;    /* of the data set that is appended to */
  examples repeated_keys;
} split;

typedef struct {
  pack_request request;
  stoker_pack_options options;
  reporter reporter;
  source_request opening;
  inputs inputs;
  schema fields; /* with the classes of all the splits */
  split splits[MOST_SPLITS];
  size_t split_count;
  bool made_out;         /* the directory around the splits */
  bool needs_wide_masks; /* one was met, so all must be packed again as uint16 */
  uint16_t peak;
} packer;

#define EACH_SPLIT(packer, split)                                                                  \
  for (__auto_type split = (packer)->splits; split < (packer)->splits + (packer)->split_count;     \
       split++)

/* ---- Going through the items ---- */

static stoker_status show_progress(packer *packer, stoker_error *error) {
  stoker_pack_progress *sum = &packer->reporter.counts;
  *sum = (stoker_pack_progress){0};
  EACH_SPLIT(packer, split) {
    const stoker_pack_progress *counts = &split->summary->counts;
    sum->packed += counts->packed;
    sum->skipped += counts->skipped;
    sum->total += counts->total < 0 ? 0 : counts->total;
    sum->source_bytes += counts->source_bytes;
    sum->stored_bytes += counts->stored_bytes;
  }
  sum->total = sum->total ? sum->total : -1;
  return report_progress(&packer->reporter, error);
}

static void reset_counts(split *split) {
  const source *source = split->source;
  split->summary->counts =
      (stoker_pack_progress){.skipped = source->skipped,
                             .total = source->count < 0 ? -1 : source->count + source->skipped};
  split->summary->shrunk = 0;
  split->repeated_keys = (examples){0};
}

static stoker_status take_failure(packer *packer, split *split, const item_result *result,
                                  stoker_error *error) {
  if (!result->cause)
    return FAIL_MEMORY(error);
  if (result->status == STOKER_ERROR_SOURCE && result->notes.fault == FAULT_OTHER) {
    int64_t skipped = ++split->summary->counts.skipped;
    if (!split->destination.writer || skipped <= split->named)
      return STOKER_OK;
    split->named = skipped;
    return report_unusable(&packer->reporter, result->key, result->cause, error);
  }
  packer->needs_wide_masks = result->notes.fault == FAULT_MASK_DEPTH;
  error_write(error, "%s%s", result->cause,
              result->status == STOKER_ERROR_MEMORY ? ". Try fewer threads." : "");
  if (*result->key)
    name_source_file(&packer->reporter, result->key, error);
  return result->status;
}

static stoker_status take_result(packer *packer, split *split, item_result *result,
                                 stoker_error *error) {
  split->hash = hash_bytes(&result->hash, sizeof result->hash, split->hash);
  if (result->status != STOKER_OK)
    return take_failure(packer, split, result, error);
  stoker_pack_progress *counts = &split->summary->counts;
  counts->packed++;
  counts->source_bytes += (int64_t)result->size;
  store_writer *writer = split->destination.writer;
  if (!writer)
    return STOKER_OK;
  split->summary->shrunk += result->notes.was_shrunk;
  packer->peak = MAX(packer->peak, result->notes.peak);
  byte_span key = record_built_key(&result->record);
  if (keys_have(&split->old_keys, key))
    examples_add(&split->repeated_keys, "%.*s", (int)key.size, (const char *)key.data);
  stoker_status status =
      destination_add(&split->destination, &result->record, &result->names, error);
  if (status == STOKER_ERROR_SOURCE)
    error_prepend(error, "%.*s: ", (int)key.size, (const char *)key.data);
  counts->stored_bytes = (int64_t)store_writer_bytes(writer);
  return status;
}

static stoker_status take_results(packer *packer, split *split, pipeline *line,
                                  stoker_error *error) {
  stoker_pack_progress *counts = &split->summary->counts;
  for (;;) {
    if (clock_now() >= packer->reporter.next_call)
      TRY(show_progress(packer, error));
    item_result *result = pipeline_peek(line, packer->reporter.next_call);
    if (!result)
      continue;
    if (result->status == STOKER_END)
      break;
    TRY(take_result(packer, split, result, error));
    /* An estimate stays above the count, as the two are equal only at the end. */
    int64_t done = counts->packed + counts->skipped;
    if (split->source->count < 0 && result->share > LEAST_SHARE)
      counts->total = (int64_t)((double)done / MIN(result->share, 1)) + 1;
    pipeline_advance(line);
  }
  counts->total = counts->packed + counts->skipped;
  return STOKER_OK;
}

/* Hashes the source and, if the destination is open, packs it. */
static stoker_status read_source(packer *packer, split *split, stoker_error *error) {
  /* Items give classes by the source's own numbers. */
  split->hash = 0;
  for (size_t i = 0; i < split->source->field_count; i++)
    for (size_t j = 0; j < split->source->fields[i].class_count; j++) {
      const char *name = split->source->fields[i].classes[j];
      split->hash = hash_bytes(name, strlen(name), split->hash);
    }
  packer->reporter.source = split->source->place ? split->source->place : packer->request.source;
  bool hash_only = !split->destination.writer;
  size_t budget = packer->request.budget;
  pipeline_options options = {.source = split->source,
                              .schema = hash_only ? &packer->fields : &split->fields,
                              .pack = &packer->options,
                              .hash_only = hash_only,
                              .threads = packer->options.threads,
                              .budget = budget ? budget
                                               : pipeline_default_budget(packer->options.threads)};
  pipeline *line;
  TRY(pipeline_start(&options, &line, error));
  stoker_status status = take_results(packer, split, line, error);
  pipeline_stop(line);
  TRY(status);
  return run_set_hash(split->run, split->hash, error);
}

/* ---- Packing the same again ---- */

static size_t count_classes(const schema *schema) {
  for (size_t i = 0; i < schema->field_count; i++)
    if (schema->fields[i].class_count)
      return schema->fields[i].class_count;
  return 0;
}

static stoker_status compare_with(packer *packer, split *split, store *store, stoker_error *error) {
  bool is_appending = packer->options.append;
  if (run_find(store, split->run, is_appending) >= 0)
    TRY(read_source(packer, split, error));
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
  TRY(read_source(packer, split, error));
  stoker_pack_progress *counts = &split->summary->counts;
  if (counts->packed == 0)
    return fail_for_no_images(packer->reporter.source, error);
  TRY(store_writer_end_shard(split->destination.writer, error));
  counts->stored_bytes = (int64_t)store_writer_bytes(split->destination.writer);
  return STOKER_OK;
}

/* All are claimed first, so that a refusal comes before the work. */
static stoker_status write_splits(packer *packer, stoker_error *error) {
  EACH_SPLIT(packer, split) {
    destination_close(&split->destination);
    if (!split->summary->was_there) {
      reset_counts(split);
      TRY(open_destination(packer, split, error));
    }
  }
  packer->needs_wide_masks = false;
  EACH_SPLIT(packer, split) {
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
  EACH_SPLIT(packer, split) {
    const manifest *earlier =
        split->kept ? store_manifest(split->kept) : store_writer_base(split->destination.writer);
    if (earlier && earlier->schema.field_count == numbering->field_count)
      TRY(numbering_add(numbering, &earlier->schema, error));
    if (!split->kept)
      found[count++] = &split->destination.schema;
  }
  TRY(numbering_add(numbering, &packer->fields, error));
  TRY(numbering_add_sorted(numbering, found, count, BY_VALUE, error));
  for (size_t i = 0; i < numbering->field_count && !own->summary->class_count; i++)
    own->summary->class_count = name_list_count(&numbering->lists[i]);
  return STOKER_OK;
}

static stoker_status commit(packer *packer, split *split, stoker_error *error) {
  TRY(run_set_records(split->run, split->summary->counts.packed, error));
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
  EACH_SPLIT(packer, split) {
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
  EACH_SPLIT(packer, split) {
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
  EACH_SPLIT(packer, split) {
    reset_counts(split);
    TRY(run_describe(&packer->options, &packer->fields, split->source->count, &split->run, error));
  }
  return STOKER_OK;
}

static stoker_status make_room_for_splits(packer *packer, stoker_error *error) {
  const char *out = packer->request.out;
  unsigned kinds;
  int failure = directory_survey(packer->request.io, out, &kinds);
  if (!failure && (kinds & ENTRY_MANIFEST) && (kinds & ENTRY_SHARD))
    return FAIL(error, STOKER_ERROR_IO,
                "%s: it is one data set, and the source has splits, which would be packed inside "
                "it. Choose another directory, or give one split as the source.",
                out);
  if (failure)
    failure = io_make_directories(packer->request.io, out, &packer->made_out);
  return io_status(failure, "make the directory", out, error);
}

static stoker_status run(packer *packer, pack_summary *summary, stoker_error *error) {
  const pack_request *request = &packer->request;
  if (!request->source || !*request->source || !request->out || !*request->out)
    return REFUSE(error, "packing needs the paths of a source and an output");
  TRY(pack_options_read(request->options, &packer->options, error));
  packer->reporter = (reporter){&packer->options, request->source, {.total = -1}, 0};
  packer->opening =
      (source_request){request->source, request->out, &packer->options, &packer->reporter};
  TRY(inputs_open(&packer->inputs, &packer->opening, error));
  TRY(plan_splits(packer, summary, error));
  if (*summary->splits[0].name)
    TRY(make_room_for_splits(packer, error));
  EACH_SPLIT(packer, split) {
    if (!packer->options.overwrite)
      TRY(look_for_same(packer, split, error));
  }

  stoker_status status = write_splits(packer, error);
  if (packer->needs_wide_masks)
    status = write_splits(packer, error);
  TRY(status);
  TRY(show_progress(packer, error));
  EACH_SPLIT(packer, split) {
    if (split->destination.writer)
      TRY(number_classes(packer, split, error));
  }
  EACH_SPLIT(packer, split) {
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
  EACH_SPLIT(&packer, split) {
    destination_close(&split->destination);
    schema_free(&split->fields);
    store_release(split->kept);
    buffer_free(&split->old_keys);
    json_decref(split->run);
    free(split->out);
  }
  if (status != STOKER_OK && packer.made_out)
    packer.request.io->remove(packer.request.io, request->out);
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
