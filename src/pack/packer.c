#include "pack/packer.h"

#include "base/hash.h"
#include "base/threads.h"
#include "pack/pipeline.h"
#include "pack/rerun.h"

static const double LEAST_SHARE = 1e-6; /* of a stream, to estimate its length from */

stoker_status packer_show_progress(packer *packer, stoker_error *error) {
  stoker_pack_progress *sum = &packer->reporter.counts;
  *sum = (stoker_pack_progress){0};
  EACH_SPLIT(packer) {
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

void split_reset_counts(split *split) {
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
      TRY(packer_show_progress(packer, error));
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

stoker_status packer_pass(packer *packer, split *split, stoker_error *error) {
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
