#include "pack/packer.h"

#include <inttypes.h>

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

static stoker_status show_progress_if_due(void *context, stoker_error *error) {
  packer *packer = context;
  return clock_now() < packer->reporter.next_call ? STOKER_OK : packer_show_progress(packer, error);
}

void split_reset_counts(split *split) {
  const source *source = split->source;
  split->summary->counts =
      (stoker_pack_progress){.skipped = source->skipped,
                             .total = source->count < 0 ? -1 : source->count + source->skipped};
  split->summary->shrunk = 0;
  split->tally = (tally){0};
}

static stoker_status skip_item(packer *packer, split *split, const char *key, const char *cause,
                               stoker_error *error) {
  int64_t skipped = ++split->summary->counts.skipped;
  if (skipped <= split->named)
    return STOKER_OK;
  split->named = skipped;
  return report_unusable(&packer->reporter, key, cause, error);
}

/* ---- Resuming ---- */

/* Goes on as if this run had written the journal's shards. */
static stoker_status resume(packer *packer, split *split, stoker_error *error) {
  journal *journal = &split->journal;
  stoker_pack_progress *counts = &split->summary->counts;
  if (journal->count) {
    split->tally = journal_tally(journal, journal->count - 1);
    counts->packed = split->tally.packed;
    counts->source_bytes = split->tally.source_bytes;
    counts->skipped = split->source->skipped;
    report_warning(
        &packer->reporter,
        "resuming %s after the %" PRId64 " image%s in %zu whole shard%s of an earlier run%s%s",
        split->out, counts->packed, plural(counts->packed, "s"), journal->count,
        plural(journal->count, "s"), journal->loss ? ". The rest is packed again, as " : "",
        journal->loss ? journal->loss : "");
  } else if (journal->loss) {
    report_warning(&packer->reporter,
                   "starting %s afresh, and not from an earlier run's shards, as %s", split->out,
                   journal->loss);
  }
  for (skipped_item item = {0}; journal_next_skipped(journal, &item);)
    TRY(skip_item(packer, split, item.key, item.cause, error));
  return journal_resume(journal, error);
}

/* Holds the source so far against the journal. STOKER_END if they differ, so that the pass must be
 * made again with fewer of its shards. */
static stoker_status compare_with_journal(packer *packer, split *split, uint64_t hash, bool is_end,
                                          stoker_error *error) {
  journal *journal = &split->journal;
  if (!split->destination.writer || journal->has_resumed)
    return STOKER_OK;
  tally noted = journal_tally(journal, journal->matched);
  if (split->tally.items < noted.items && !is_end)
    return STOKER_OK;
  if (split->tally.items != noted.items || hash != noted.hash) {
    journal_cut(journal, journal->matched, "the source has changed");
    return STOKER_END;
  }
  return ++journal->matched == journal->count ? resume(packer, split, error) : STOKER_OK;
}

/* ---- Taking the items ---- */

static stoker_status take_failure(packer *packer, split *split, const item_result *result,
                                  stoker_error *error) {
  if (!result->cause)
    return FAIL_MEMORY(error);
  if (result->status == STOKER_ERROR_SOURCE && result->notes.fault == FAULT_OTHER) {
    if (!split->journal.has_resumed) {
      split->summary->counts.skipped++;
      return STOKER_OK;
    }
    TRY(journal_add_skipped(&split->journal, result->key, result->cause, error));
    return skip_item(packer, split, result->key, result->cause, error);
  }
  packer->needs_wide_masks = result->notes.fault == FAULT_MASK_DEPTH;
  error_write(error, "%s%s", result->cause,
              result->status == STOKER_ERROR_MEMORY ? ". Try fewer threads." : "");
  if (*result->key)
    name_source_file(&packer->reporter, result->key, error);
  return result->status;
}

static stoker_status keep_shard(split *split, uint64_t hash, stoker_error *error) {
  split->tally.packed = split->summary->counts.packed;
  split->tally.source_bytes = split->summary->counts.source_bytes;
  tally noted = split->tally;
  noted.hash = hash;
  return journal_keep_shard(&split->journal, &noted, error);
}

static stoker_status write_record(split *split, item_result *result, stoker_error *error) {
  tally *tally = &split->tally;
  store_writer *writer = split->destination.writer;
  byte_span key = record_built_key(&result->record);
  stoker_status status =
      destination_number(&split->destination, &result->record, &result->names, error);
  if (status == STOKER_ERROR_SOURCE)
    error_prepend(error, "%.*s: ", (int)key.size, (const char *)key.data);
  TRY(status);
  if (store_writer_is_full(writer, &result->record))
    TRY(keep_shard(split, tally->hash, error));
  tally->shrunk += result->notes.was_shrunk;
  tally->peak = MAX(tally->peak, result->notes.peak);
  if (keys_have(&split->old_keys, key))
    examples_add(&tally->repeated_keys, "%.*s", (int)key.size, (const char *)key.data);
  TRY(store_writer_add(writer, &result->record, error));
  split->summary->counts.stored_bytes = (int64_t)store_writer_bytes(writer);
  return STOKER_OK;
}

static stoker_status take_result(packer *packer, split *split, item_result *result,
                                 stoker_error *error) {
  /* A failure of the run says nothing of whether the source has changed. */
  if (result->status != STOKER_OK && result->status != STOKER_ERROR_SOURCE)
    return take_failure(packer, split, result, error);
  tally *tally = &split->tally;
  tally->hash = hash_bytes(&result->hash, sizeof result->hash, tally->hash);
  TRY(compare_with_journal(packer, split, tally->hash, false, error));
  tally->deep_masks += result->notes.has_deep_mask;
  if (result->status != STOKER_OK)
    return take_failure(packer, split, result, error);
  if (split->journal.has_resumed)
    TRY(write_record(split, result, error));
  split->summary->counts.packed++;
  split->summary->counts.source_bytes += (int64_t)result->size;
  return STOKER_OK;
}

static stoker_status take_end(packer *packer, split *split, stoker_error *error) {
  stoker_pack_progress *counts = &split->summary->counts;
  uint64_t hash = split->tally.hash, end_hash = ~hash;
  bool is_shard_open = split->journal.has_resumed && counts->packed;
  TRY(compare_with_journal(packer, split, end_hash, true, error));
  if (is_shard_open)
    TRY(keep_shard(split, end_hash, error));
  counts->total = counts->packed + counts->skipped;
  if (split->destination.writer)
    counts->stored_bytes = (int64_t)store_writer_bytes(split->destination.writer);
  split->summary->shrunk = split->tally.shrunk;
  return run_set_hash(split->run, hash, error);
}

static stoker_status take_results(packer *packer, split *split, pipeline *line,
                                  stoker_error *error) {
  stoker_pack_progress *counts = &split->summary->counts;
  for (;;) {
    TRY(show_progress_if_due(packer, error));
    item_result *result = pipeline_peek(line, packer->reporter.next_call);
    if (!result)
      continue;
    if (result->status == STOKER_END)
      return take_end(packer, split, error);
    TRY(take_result(packer, split, result, error));
    split->tally.items++;
    /* An estimate stays above the count, as the two are equal only at the end. */
    int64_t done = counts->packed + counts->skipped;
    if (split->source->count < 0 && result->share > LEAST_SHARE)
      counts->total = (int64_t)((double)done / MIN(result->share, 1)) + 1;
    pipeline_advance(line);
  }
}

static stoker_status make_pass(packer *packer, split *split, stoker_error *error) {
  split_reset_counts(split);
  /* Items give classes by the source's own numbers. */
  for (size_t i = 0; i < split->source->field_count; i++)
    for (size_t j = 0; j < split->source->fields[i].class_count; j++) {
      const char *name = split->source->fields[i].classes[j];
      split->tally.hash = hash_bytes(name, strlen(name), split->tally.hash);
    }
  size_t budget = packer->request.budget;
  pipeline_options options = {.source = split->source,
                              .schema = &packer->fields,
                              .pack = &packer->options,
                              .first_made = UINT64_MAX,
                              .threads = packer->options.threads,
                              .budget = budget ? budget
                                               : pipeline_default_budget(packer->options.threads)};
  if (split->destination.writer) {
    const journal *journal = &split->journal;
    options.schema = &split->fields;
    options.first_made = journal->count ? journal_tally(journal, journal->count - 1).items : 0;
    if (!journal->count)
      TRY(resume(packer, split, error));
  }
  pipeline *line;
  TRY(pipeline_start(&options, &line, error));
  stoker_status status = take_results(packer, split, line, error);
  pipeline_stop(line);
  return status;
}

stoker_status packer_pass(packer *packer, split *split, stoker_error *error) {
  packer->reporter.source = split->source->place ? split->source->place : packer->request.source;
  for (;;) {
    if (split->destination.writer)
      TRY(journal_check_shards(&split->journal, show_progress_if_due, packer, error));
    stoker_status status = make_pass(packer, split, error);
    if (status != STOKER_END)
      return status;
  }
}
