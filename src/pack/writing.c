#include "pack/writing.h"

#include <stdlib.h>

#include "format/manifest.h"
#include "pack/rerun.h"

static void close_destination(split *split) {
  journal_close(&split->journal);
  destination_close(&split->destination);
}

static stoker_status open_destination(packer *packer, split *split, stoker_error *error) {
  const source *source = split->source;
  stoker_field *fields = calloc(source->field_count, sizeof *fields);
  if (!fields)
    return FAIL_MEMORY(error);
  for (size_t i = 0; i < source->field_count; i++) {
    fields[i] = source->fields[i];
    if (fields[i].type == STOKER_FIELD_MASK && packer->has_wide_masks)
      fields[i].dtype = STOKER_DTYPE_UINT16;
  }
  stoker_pack_options options = packer->options;
  options.overwrite |= split->must_replace;
  stoker_status status = destination_open(&split->destination, packer->request.io, split->out,
                                          fields, source->field_count, &options, true, error);
  for (size_t i = 0; i < source->field_count && status == STOKER_OK; i++)
    fields[i] = split->destination.schema.fields[i].view;
  schema_free(&split->fields);
  if (status == STOKER_OK)
    status = schema_from_fields(fields, source->field_count, &split->fields, error);
  free(fields);
  TRY(status);
  /* It was compared without the lock, and may have gained these very records since. */
  const manifest *base = store_writer_base(split->destination.writer);
  if (base && base->records != split->seen)
    return FAIL(error, STOKER_ERROR_IO,
                "%s changed while this run was starting, perhaps by another packer. Run it again.",
                split->out);
  return journal_open(&split->journal, &split->destination, split->description,
                      packer->has_wide_masks, error);
}

/* All are claimed first, so that a refusal comes before the work. */
static stoker_status open_destinations(packer *packer, bool has_wide_masks, stoker_error *error) {
  packer->has_wide_masks = has_wide_masks;
  packer->needs_wide_masks = false;
  EACH_SPLIT(packer) {
    close_destination(split);
    if (!split->summary->was_there) {
      split_reset_counts(split);
      TRY(open_destination(packer, split, error));
    }
  }
  return STOKER_OK;
}

static stoker_status fill_destinations(packer *packer, stoker_error *error) {
  EACH_SPLIT(packer) {
    if (!split->destination.writer)
      continue;
    TRY(packer_pass(packer, split, error));
    if (split->summary->counts.packed == 0 && !packer->options.part)
      return fail_for_no_images(packer->reporter.source, error);
  }
  return STOKER_OK;
}

/* ---- Masks are uint8, until one is met that needs more ---- */

/* A run that is stopped between the commits of two splits has decided for both. */
static bool has_committed_wide_masks(packer *packer) {
  EACH_SPLIT(packer) {
    const schema_field *mask =
        split->kept ? schema_first(store_schema(split->kept), FIELD_MASK) : NULL;
    if (mask && mask->view.dtype == STOKER_DTYPE_UINT16 && !packer->options.append)
      return true;
  }
  return false;
}

static bool has_begun_wide_masks(packer *packer) {
  EACH_SPLIT(packer) {
    if (split->journal.has_other_masks)
      return true;
  }
  return false;
}

static bool has_met_deep_mask(packer *packer) {
  EACH_SPLIT(packer) {
    if (split->tally.deep_masks)
      return true;
  }
  return false;
}

static stoker_status write_splits(packer *packer, stoker_error *error) {
  TRY(open_destinations(packer, has_committed_wide_masks(packer), error));
  if (!packer->has_wide_masks && has_begun_wide_masks(packer)) {
    TRY(open_destinations(packer, true, error));
    TRY(fill_destinations(packer, error));
    if (has_met_deep_mask(packer))
      return STOKER_OK;
    /* The mask that stopped an earlier run's first attempt has since been changed. */
    TRY(open_destinations(packer, false, error));
  }
  stoker_status status = fill_destinations(packer, error);
  if (!packer->needs_wide_masks)
    return status;
  TRY(open_destinations(packer, true, error));
  return fill_destinations(packer, error);
}

/* ---- The commit ---- */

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

static stoker_status prepare(packer *packer, split *split, stoker_error *error) {
  TRY(number_classes(packer, split, error));
  TRY(run_set_counts(split->run, split->summary->counts.packed, split->summary->shrunk, error));
  return destination_prepare(&split->destination, split->run, error);
}

static void finish(packer *packer, split *split) {
  store_writer_finish(split->destination.writer);
  examples *repeated = &split->tally.repeated_keys;
  if (repeated->count)
    report_warning(&packer->reporter,
                   "%s already had records with %zu of these keys, and now has both: %s",
                   split->out, repeated->count, examples_text(repeated));
  if (split->source->conclude)
    split->source->conclude(split->source, &packer->reporter);
}

stoker_status packer_write(packer *packer, stoker_error *error) {
  TRY(write_splits(packer, error));
  TRY(packer_show_progress(packer, error));
  EACH_SPLIT(packer) {
    if (split->destination.writer)
      TRY(prepare(packer, split, error));
  }
  EACH_SPLIT(packer) {
    if (split->destination.writer)
      TRY(store_writer_publish(split->destination.writer, error));
  }
  uint64_t peak = 0;
  EACH_SPLIT(packer) {
    if (split->destination.writer)
      finish(packer, split);
    peak = MAX(peak, split->tally.peak);
  }
  report_peak(&packer->reporter, (uint16_t)peak);
  return STOKER_OK;
}

void packer_close_outputs(packer *packer, stoker_status status) {
  size_t kept = 0, most = 0;
  EACH_SPLIT(packer) {
    kept += split->journal.count;
    most = MAX(most, split->journal.count);
  }
  /* Bad input needs mending first, and a lone shard is then hardly worth what it leaves behind. */
  bool is_worth_keeping =
      most > 1 || (status != STOKER_ERROR_SOURCE && status != STOKER_ERROR_CORRUPT);
  EACH_SPLIT(packer) {
    if (!is_worth_keeping && split->journal.has_resumed)
      store_writer_stop_keeping(split->destination.writer);
    close_destination(split);
    schema_free(&split->fields);
  }
  if (status != STOKER_OK && is_worth_keeping && kept)
    report_warning(&packer->reporter,
                   "kept %zu whole shard%s in %s. Pack the same again to resume.", kept,
                   plural(kept, "s"), packer->request.out);
}
