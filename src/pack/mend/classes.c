#include "pack/mend/classes.h"

#include <jansson.h>

#include "pack/mend/shared.h"
#include "pack/numbering.h"
#include "pack/splits_directory.h"

static const description *own_description(const known_shard *shard) {
  return shard->ends.last ? shard->ends.last : shard->ends.early;
}

/* ---- Fields ---- */

static bool has_classes_of(const schema *whole, const schema *own) {
  for (size_t field = 0; field < own->field_count; field++)
    for (size_t i = 0; i < own->fields[field].class_count; i++)
      if (schema_find_class(&whole->fields[field], own->fields[field].classes[i]) < 0)
        return false;
  return true;
}

static bool belongs(const inventory *inventory, const schema *common, const schema *own) {
  const schema *listed = &inventory->manifest.schema;
  return schema_fits(own, common) && (!listed->json || has_classes_of(listed, own));
}

static stoker_status join_shard(const inventory *inventory, known_shard *shard, schema *common,
                                stoker_error *error) {
  const schema *own = &own_description(shard)->schema, *listed = &inventory->manifest.schema;
  if (listed->json) {
    if (!belongs(inventory, listed, own)) {
      shard->absence = "another shard has taken its name";
      shard->ends = (shard_ends){0};
    }
    return STOKER_OK;
  }
  stoker_status status = fields_join(common, own, error);
  if (status == STOKER_ERROR_SOURCE)
    error_prepend(error, "it is not of the same data set as the shards before it, since ");
  if (status != STOKER_OK)
    error_prepend(error, "%s: ", shard->path);
  return status;
}

stoker_status recover_fields(inventory *inventory, schema *common, stoker_error *error) {
  if (inventory->manifest.json)
    TRY(fields_join(common, &inventory->manifest.schema, error));
  for (size_t i = 0; i < inventory->count; i++)
    if (own_description(&inventory->shards[i]))
      TRY(join_shard(inventory, &inventory->shards[i], common, error));
  if (common->field_count == 0)
    return FAIL(error, STOKER_ERROR_CORRUPT,
                "%s: the manifest and both ends of every shard are lost, so nothing tells the "
                "records' fields. Pack the source again.",
                inventory->directory);
  return STOKER_OK;
}

/* ---- A shard's classes ---- */

/* Whether each list of `whole` starts with that of `start`. Both have the same fields. */
static bool extends(const description *whole, const description *start) {
  for (size_t field = 0; whole != start && field < start->schema.field_count; field++) {
    const schema_field *longer = &whole->schema.fields[field], *own = &start->schema.fields[field];
    for (size_t i = 0; i < own->class_count; i++)
      if (i == longer->class_count || strcmp(own->classes[i], longer->classes[i]) != 0)
        return false;
  }
  return true;
}

void vet_descriptions(const inventory *inventory, const schema *common, shard_ends *ends) {
  if (ends->last && !belongs(inventory, common, &ends->last->schema))
    ends->last = NULL;
  if (ends->early && (!belongs(inventory, common, &ends->early->schema) ||
                      (ends->last && !extends(ends->last, ends->early))))
    ends->early = NULL;
}

/* Within one run of the packer, lists only grow at their ends. */
const description *best_description(const inventory *inventory, const known_shard *shard) {
  const description *best = own_description(shard);
  if (shard->ends.last || json_array_size(inventory->manifest.packs) != 1)
    return best;
  for (size_t i = 0; i < inventory->count; i++) {
    const description *other = own_description(&inventory->shards[i]);
    if (other && (!best || extends(other, best)))
      best = other;
  }
  return best;
}

/* ---- The data set's classes ---- */

/* Lists that grew hold classes that came by name, which the packer sorted in the manifest. */
static stoker_status gather(const inventory *inventory, numbering *numbering, stoker_error *error) {
  const description *before = NULL;
  bool have_grown = false;
  for (size_t i = 0; i < 2 * inventory->count; i++) {
    const shard_ends *ends = &inventory->shards[i / 2].ends;
    const description *own = i % 2 ? ends->last : ends->early;
    if (!own || own == before || own->schema.field_count != numbering->field_count)
      continue;
    have_grown |= before && extends(own, before);
    before = own;
    TRY(numbering_add(numbering, &own->schema, error));
  }
  for (size_t i = 0; have_grown && !numbering->origin && i < numbering->field_count; i++)
    name_list_sort(&numbering->lists[i], 0, BY_VALUE);
  return STOKER_OK;
}

/* Takes the order of the damaged manifest's list, if that has all the names that were found, or if
 * one of its own can only be the one that it lacks, misspelt. */
static stoker_status follow_hint(const schema_field *hint, name_list *found, name_list *ordered,
                                 bool *is_followed, stoker_error *error) {
  const char *lacking = NULL;
  size_t lacking_count = 0;
  for (size_t i = 0; i < name_list_count(found); i++) {
    if (schema_find_class(hint, name_list_names(found)[i]) < 0) {
      lacking = name_list_names(found)[i];
      lacking_count++;
    }
  }
  *is_followed = !lacking || (lacking_count == 1 && hint->class_count == name_list_count(found));
  for (size_t i = 0; *is_followed && i < hint->class_count; i++) {
    bool is_misspelt = lacking && name_list_find(found, hint->classes[i]) < 0;
    TRY(name_list_add(ordered, is_misspelt ? lacking : hint->classes[i], error));
  }
  if (*is_followed) {
    name_list former = *found;
    *found = *ordered;
    *ordered = former;
  }
  return STOKER_OK;
}

static stoker_status guess_numbers(const inventory *inventory, numbering *numbering,
                                   bool *is_hinted, stoker_error *error) {
  TRY(gather(inventory, numbering, error));
  const schema *hint = &inventory->hints.schema;
  *is_hinted = !numbering->origin && hint->field_count == numbering->field_count;
  for (size_t i = 0; *is_hinted && i < numbering->field_count; i++) {
    name_list ordered = {0};
    stoker_status status =
        name_list_count(&numbering->lists[i])
            ? follow_hint(&hint->fields[i], &numbering->lists[i], &ordered, is_hinted, error)
            : STOKER_OK;
    name_list_free(&ordered);
    TRY(status);
  }
  return STOKER_OK;
}

stoker_status recover_classes(const inventory *inventory, const schema *common,
                              const char *classes_from, const reporter *reporter, schema *numbered,
                              stoker_error *error) {
  const manifest *manifest = &inventory->manifest;
  if (manifest->json && !classes_from)
    return schema_from_json(manifest->json, numbered, error);
  numbering numbering = {0};
  bool is_hinted = false;
  stoker_status status = numbering_start(&numbering, common, classes_from, error);
  if (status == STOKER_OK)
    status = guess_numbers(inventory, &numbering, &is_hinted, error);
  if (status == STOKER_OK)
    status = numbering_apply(&numbering, common, numbered, error);
  numbering_free(&numbering);
  if (status == STOKER_OK && !classes_from && count_classes(numbered))
    report_warning(reporter,
                   "each record keeps its class's name, but the classes' numbers come from %s, so "
                   "they may not be what they were. Compare them by `stoker info`, or take another "
                   "split's with --classes-from.",
                   is_hinted ? "the damaged manifest" : "the shards");
  return status;
}
