/* Makes a data set of all the intact records of a damaged one, which it only reads. */
#ifndef STOKER_PACK_MEND_REPAIR_H
#define STOKER_PACK_MEND_REPAIR_H

#include "io/io.h"

typedef struct {
  const io_table *from; /* the table and the name that io_connect gave for the damaged data set */
  const char *dataset;
  const io_table *io; /* that io_connect_output gave for `out` */
  const char *out;
  /* It heeds `overwrite`, `classes_from`, `progress` and `warn`. May be NULL. */
  const stoker_pack_options *options;
  /* Told of each record or run of records that is gone, or has lost its class. */
  void (*tell)(void *context, const char *message);
  void *context;
} repair_request;

typedef struct {
  uint64_t saved, lost;
  uint64_t unlabelled; /* among the saved */
  bool may_lack_more;  /* some are gone that can't be counted */
  bool is_changed;     /* the shards are not the very ones that were packed */
  bool had_manifest;
} repair_summary;

/* Fails, and leaves `out` as it was, if no record is intact. */
stoker_status repair_dataset(const repair_request *request, repair_summary *summary,
                             stoker_error *error);

#endif
