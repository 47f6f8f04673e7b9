/* The data sets that are to be merged: opened, checked against each other, and put in order.
 * Messages name their place. */
#ifndef STOKER_PACK_MEND_PARTS_H
#define STOKER_PACK_MEND_PARTS_H

#include "format/store.h"
#include "pack/mend/long_reads.h"
#include "pack/source.h"

/* What `stoker pack --part` says of its output. All zeros for any other data set. */
typedef struct {
  uint64_t number, count, run;
  const struct json_t *ordered; /* for each field, how many classes have fixed numbers */
} part_label;

typedef struct {
  char *path;             /* fit for messages */
  const io_table *remote; /* NULL unless it is at a URL */
  long_reads *reads;      /* NULL unless its shards must be fetched */
  store *splits[MOST_SPLITS];
  part_label label;   /* of the first split */
  size_t place;       /* where it, or the first part of its run, was given */
  bool may_be_output; /* under another name, so it must not be removed */
} part;

typedef struct {
  part *parts; /* in the order of their records. Those of one run are together */
  size_t count;
  source_set splits; /* names alone, as in a source: one that is empty, if there are no splits */
  schema fields;     /* with the merged classes */
} part_list;

/* `list` starts as all zeros. Close it even after a failure. `local` is the table for the paths
 * that are no URLs. `out` gets their shards, and must lie in none of them. */
stoker_status parts_open(part_list *list, const io_table *local, const char *const *paths,
                         size_t count, const char *out, reporter *reporter, stoker_error *error);

void parts_close(part_list *list);

#endif
