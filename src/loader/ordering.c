#include "loader/ordering.h"

#include <stdlib.h>

#include "base/random.h"
#include "format/shard_layout.h"
#include "loader/patience.h"
#include "loader/read_policy.h"

static int by_record(const void *first, const void *second, void *context) {
  const uint64_t *records = context;
  int64_t a = *(const int64_t *)first, b = *(const int64_t *)second;
  if (records[a] != records[b])
    return records[a] < records[b] ? -1 : 1;
  return (a > b) - (a < b);
}

/* A random split lists its records in a random order, whose blocks would be no runs. */
static stoker_status sort_subset(ordering *self, const stoker_dataset *dataset,
                                 stoker_error *error) {
  if (is_in_stored_order(dataset))
    return STOKER_OK;
  self->as_stored = calloc(dataset->size, sizeof *self->as_stored);
  if (!self->as_stored)
    return FAIL_MEMORY(error);
  for (int64_t i = 0; i < dataset->size; i++)
    self->as_stored[i] = i;
  qsort_r(self->as_stored, dataset->size, sizeof *self->as_stored, by_record, dataset->records);
  self->order.as_stored = self->as_stored;
  return STOKER_OK;
}

stoker_status ordering_init(ordering *self, const stoker_dataset *dataset,
                            const stoker_loader_options *options, stoker_error *error) {
  bool shuffle = options->shuffle != STOKER_SHUFFLE_NONE || options->weights;
  self->order = (sample_order){
      .size = options->epoch_size ? options->epoch_size : dataset->size,
      .seed = options->seed,
      .batch_size = options->batch_size,
      .rank = options->rank,
      .world_size = options->world_size,
      .shuffle = shuffle,
      .pad = options->pad == STOKER_PAD_AUTO ? shuffle : options->pad == STOKER_PAD_RANKS,
      .drop_last = options->drop_last != 0,
      .in_blocks = options->shuffle == STOKER_SHUFFLE_BLOCKS};
  self->fingerprint = dataset->fingerprint;
  if (self->order.in_blocks) {
    if (options->weights)
      return REFUSE(error, "weights draw each sample from all the records, so they can't go with "
                           "shuffle=\"blocks\". Use shuffle=True, or repeat records in a subset.");
    /* Ranks whose windows differed would lose and repeat records, and hosts differ in memory. */
    uint64_t memory = options->world_size > 1 ? USUAL_READ_AHEAD : options->read_ahead;
    self->order.blocks =
        blocks_plan(dataset->size, options->world_size, dataset_record_size(dataset), memory);
    return sort_subset(self, dataset, error);
  }
  if (!options->weights)
    return STOKER_OK;
  TRY(record_weights_init(&self->weights, options->weights, dataset->size, error));
  self->order.weights = &self->weights;
  self->fingerprint =
      random_key(dataset->fingerprint ^ self->weights.fingerprint, self->order.size);
  return STOKER_OK;
}

void ordering_free(ordering *self) {
  record_weights_free(&self->weights);
  free(self->as_stored);
}

/* ---- Sorted classes ---- */

/* Each probe of a URL costs two requests before the loader is made. */
enum { PROBES = 4, REMOTE_PROBES = 2, FEWEST_IN_PROBE = 5, MOST_IN_PROBE = PAGE_RECORDS };

typedef struct {
  int64_t classes[PROBES][MOST_IN_PROBE];
  int count, length;
} class_probes;

/* False if the index can't be read. The batch that needs that part of it will say so. */
static bool probe(const ordering *self, const stoker_dataset *dataset, int field, double timeout,
                  class_probes *probes) {
  for (int i = 0; i < probes->count; i++) {
    int64_t first = (dataset->size - probes->length) / (probes->count - 1) * i;
    for (int64_t at = first; at < first + probes->length; at++) {
      store_row row;
      int64_t index = self->as_stored ? self->as_stored[at] : at;
      if (patience_load_index(timeout, dataset, index, 1, NULL) ||
          dataset_find(dataset, index, &row, NULL))
        return false;
      probes->classes[i][at - first] = dataset_integer(dataset, &row, field);
    }
  }
  return true;
}

/* Neighbours are compared with records far apart, since one class may be most of the data. */
static bool look_sorted(const class_probes *probes) {
  int near_changes = 0, far_changes = 0;
  for (int i = 0; i < probes->count; i++) {
    for (int at = 1; at < probes->length; at++) {
      near_changes += probes->classes[i][at] != probes->classes[i][at - 1];
      far_changes += probes->classes[i][at] != probes->classes[(i + 1) % probes->count][at];
    }
  }
  return far_changes >= probes->length - 1 && 3 * near_changes < far_changes;
}

void ordering_check_classes(const ordering *self, const stoker_dataset *dataset, double timeout,
                            warning_queue *warnings) {
  const schema_field *field = schema_first(dataset->schema, FIELD_CLASS);
  if (!field && schema_find(dataset->schema, "label") >= 0)
    field = &dataset->schema->fields[schema_find(dataset->schema, "label")];
  class_probes probes = {.count = dataset_is_remote(dataset) ? REMOTE_PROBES : PROBES,
                         .length = (int)MIN(dataset->size / PROBES, MOST_IN_PROBE)};
  if (!self->order.in_blocks || probes.length < FEWEST_IN_PROBE || !field ||
      (field->type != FIELD_CLASS && field->type != FIELD_INTEGER))
    return;
  if (probe(self, dataset, (int)(field - dataset->schema->fields), timeout, &probes) &&
      look_sorted(&probes))
    warnings_post(warnings,
                  "%s is sorted by class, so with shuffle=\"blocks\" each batch holds few classes, "
                  "and a model may learn badly. Pack it with `stoker pack --shuffle`, or use "
                  "shuffle=True.",
                  dataset_name(dataset));
}
