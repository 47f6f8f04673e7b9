#include "pack/pack.h"

#include <inttypes.h>

#include "format/json.h"
#include "format/shard_reader.h"
#include "format/store.h"
#include "format/store_writer.h"
#include "pack/options.h"
#include "pack/pipeline.h"

typedef struct {
  pack_request request;
  stoker_pack_options options;
  reporter reporter;
  source source;
  schema schema;
  store_writer *writer; /* NULL while the source is only hashed */
  uint64_t source_hash; /* of the class names, and the files' keys and contents, in order */
  json_t *identity;     /* the run's object in the manifest's `packs` */
} packer;

/* ---- Going through the files ---- */

static void hash_text(uint64_t *hash, const char *text) {
  *hash = hash_bytes(text, strlen(text), *hash);
}

static stoker_status take_result(packer *packer, const source_file *file, file_result *result,
                                 stoker_error *error) {
  reporter *reporter = &packer->reporter;
  hash_text(&packer->source_hash, file->key);
  packer->source_hash = hash_bytes(&result->hash, sizeof result->hash, packer->source_hash);
  if (result->status == STOKER_ERROR_SOURCE)
    return packer->writer ? report_unusable(reporter, file->key, result->cause, error) : STOKER_OK;
  if (result->status != STOKER_OK) {
    error_write(error, "%s. Try fewer threads.", result->cause ? result->cause : "out of memory");
    name_source_file(reporter, file->key, error);
    return result->status;
  }
  reporter->counts.packed++;
  reporter->counts.source_bytes += (int64_t)result->size;
  if (packer->writer) {
    TRY(store_writer_add(packer->writer, &result->record, error));
    reporter->counts.stored_bytes = (int64_t)store_writer_bytes(packer->writer);
  }
  return STOKER_OK;
}

static stoker_status take_results(packer *packer, pipeline *line, stoker_error *error) {
  for (size_t i = 0; i < source_file_count(&packer->source);) {
    TRY(report_progress_if_due(&packer->reporter, error));
    file_result *result = pipeline_peek(line, packer->reporter.next_call);
    if (result) {
      TRY(take_result(packer, &source_files(&packer->source)[i++], result, error));
      pipeline_advance(line);
    }
  }
  return STOKER_OK;
}

/* Hashes the source and, if there is a writer, packs it. */
static stoker_status read_source(packer *packer, stoker_error *error) {
  packer->source_hash = 0;
  for (size_t i = 0; i < source_class_count(&packer->source); i++)
    hash_text(&packer->source_hash, source_classes(&packer->source)[i]);
  packer->reporter.counts.packed = packer->reporter.counts.source_bytes = 0;

  size_t budget = packer->request.budget;
  pipeline_options options = {.root = packer->request.source,
                              .source = &packer->source,
                              .how = packer->options.store,
                              .hash_only = !packer->writer,
                              .threads = packer->options.threads,
                              .budget = budget ? budget
                                               : pipeline_default_budget(packer->options.threads)};
  pipeline *line;
  TRY(pipeline_start(&options, &line, error));
  stoker_status status = take_results(packer, line, error);
  pipeline_stop(line);
  TRY(status);
  if (json_object_set_new(packer->identity, "source", hash_to_json(packer->source_hash)))
    return FAIL_MEMORY(error);
  return STOKER_OK;
}

/* ---- Packing the same again ---- */

/* All that decides the data set's bytes, but for the source's hash. NULL if memory runs out. */
static json_t *describe_run(const packer *packer) {
  const stoker_pack_options *options = &packer->options;
  return json_pack("{ss, sI, so, sI}", "store", pack_store_name(options->store), "shard_size",
                   (json_int_t)options->shard_size, "shuffle",
                   options->shuffle ? hash_to_json(options->seed) : json_null(), "files",
                   (json_int_t)source_file_count(&packer->source));
}

/* Whether the data set was packed in one run, which agrees with what is known of this one. */
static bool agrees(const packer *packer, const manifest *manifest) {
  const char *name;
  json_t *value;
  json_object_foreach(packer->identity, name, value) {
    if (!json_equal(value, json_object_get(json_array_get(manifest->packs, 0), name)))
      return false;
  }
  return json_array_size(manifest->packs) == 1;
}

static bool has_all_shards(store *store) {
  for (size_t i = 0; i < store_manifest(store)->shard_count; i++)
    if (shard_load(store_shard(store, i), NULL) != STOKER_OK)
      return false;
  return true;
}

static stoker_status compare_with(packer *packer, store *store, bool *was_there,
                                  stoker_error *error) {
  const manifest *manifest = store_manifest(store);
  if (!agrees(packer, manifest))
    return STOKER_OK;
  TRY(read_source(packer, error));
  if (!agrees(packer, manifest))
    return STOKER_OK;

  /* Packing again harms nothing. It mends a lost shard, and names a strict run's unusable file. */
  int64_t skipped = (int64_t)(source_file_count(&packer->source) - manifest->records);
  if (!has_all_shards(store) || (skipped && packer->options.strict)) {
    packer->options.overwrite = true;
    return STOKER_OK;
  }
  if (skipped)
    report_warning(&packer->reporter,
                   "%" PRId64 " of the files were unusable when this was packed, and are the same "
                   "now. Pack with --overwrite to have them named again.",
                   skipped);
  stoker_pack_progress *counts = &packer->reporter.counts;
  counts->packed = (int64_t)manifest->records;
  counts->skipped += skipped;
  counts->stored_bytes = (int64_t)manifest->bytes;
  *was_there = true;
  return report_progress(&packer->reporter, error);
}

/* This needs no lock, so it works on a read-only output, and for all the ranks of a job at once. */
static stoker_status look_for_same(packer *packer, bool *was_there, stoker_error *error) {
  store *store;
  stoker_status status = store_open_with(packer->request.io, packer->request.out, &store, error);
  if (status != STOKER_OK)
    return status == STOKER_ERROR_MEMORY ? status : STOKER_OK;
  status = compare_with(packer, store, was_there, error);
  store_release(store);
  return status;
}

/* ---- The run ---- */

static stoker_status fail_for_no_images(const packer *packer, stoker_error *error) {
  error_write(error, " has no usable image. Give a folder of JPEG or PNG files, or of class "
                     "folders that hold them.");
  error_prepend(error, "%s", packer->request.source);
  return STOKER_ERROR_SOURCE;
}

static stoker_status write_data_set(packer *packer, stoker_error *error) {
  stoker_status status =
      schema_for_folder((const char *const *)source_classes(&packer->source),
                        source_class_count(&packer->source), &packer->schema, error);
  TRY(status == STOKER_ERROR_ARGUMENT ? STOKER_ERROR_SOURCE : status);
  store_writer_options storing = {packer->request.io, &packer->schema, packer->options.shard_size,
                                  packer->options.overwrite};
  TRY(store_writer_open(packer->request.out, &storing, &packer->writer, error));
  TRY(read_source(packer, error));
  if (packer->reporter.counts.packed == 0)
    return fail_for_no_images(packer, error);

  TRY(store_writer_end_shard(packer->writer, error));
  packer->reporter.counts.stored_bytes = (int64_t)store_writer_bytes(packer->writer);
  TRY(report_progress(&packer->reporter, error));
  json_t *packs = json_pack("[O]", packer->identity);
  status = packs ? store_writer_commit(packer->writer, packs, error) : FAIL_MEMORY(error);
  json_decref(packs);
  return status;
}

static stoker_status run(packer *packer, bool *was_there, stoker_error *error) {
  const pack_request *request = &packer->request;
  if (!request->source || !*request->source || !request->out || !*request->out)
    return FAIL(error, STOKER_ERROR_ARGUMENT, "packing needs the paths of a source and an output");
  TRY(pack_options_read(request->options, &packer->options, error));
  packer->reporter = (reporter){&packer->options, request->source, {.total = -1}, 0};

  TRY(source_scan_folder(&packer->source, request->out, &packer->reporter, error));
  size_t count = source_file_count(&packer->source);
  if (count == 0)
    return fail_for_no_images(packer, error);
  packer->reporter.counts.total = (int64_t)count + packer->reporter.counts.skipped;
  if (packer->options.shuffle)
    TRY(source_shuffle(&packer->source, packer->options.seed, error));

  if (!(packer->identity = describe_run(packer)))
    return FAIL_MEMORY(error);
  if (!packer->options.overwrite)
    TRY(look_for_same(packer, was_there, error));
  return *was_there ? STOKER_OK : write_data_set(packer, error);
}

stoker_status pack_folder(const pack_request *request, pack_summary *summary, stoker_error *error) {
  packer packer = {.request = *request};
  if (!request->io)
    packer.request.io = &io_posix;
  *summary = (pack_summary){0};
  stoker_status status = run(&packer, &summary->was_there, error);
  summary->counts = packer.reporter.counts;
  summary->class_count = source_class_count(&packer.source);
  store_writer_close(packer.writer);
  json_decref(packer.identity);
  schema_free(&packer.schema);
  source_free(&packer.source);
  return status;
}

stoker_status stoker_pack(const char *source, const char *out, const stoker_pack_options *options,
                          stoker_error *error) {
  pack_summary summary;
  return pack_folder(&(pack_request){.source = source, .out = out, .options = options}, &summary,
                     error);
}
