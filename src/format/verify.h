/* Checks every byte of a data set's shards, and that their parts agree with each other. */
#ifndef STOKER_FORMAT_VERIFY_H
#define STOKER_FORMAT_VERIFY_H

#include "format/store.h"

typedef struct {
  /* Told of each damage, with its shard and record. Checking then goes on past it. */
  void (*report)(void *context, const char *message);
  /* Optional. Told how many records are done, and cancels by returning nonzero. */
  int (*progress)(void *context, uint64_t records);
  void *context;
} verify_hooks;

/* Succeeds if it got to the end, whatever it reported on the way. */
stoker_status store_verify(store *store, const verify_hooks *hooks, stoker_error *error);

/* Gets each record that is intact, with all its bytes, which last only during the call. A failure
 * ends the check. */
typedef struct {
  stoker_status (*inspect)(void *context, const store_row *row, byte_span bytes,
                           stoker_error *error);
  void *context;
} record_inspector;

stoker_status store_verify_and_inspect(store *store, const verify_hooks *hooks,
                                       record_inspector inspector, stoker_error *error);

#endif
