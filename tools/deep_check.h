/* Decodes the images and masks of records and checks their other values, on a pool of threads. Only
 * the thread that starts it may call it, and that one is told of each fault, in the records' order.
 */
#ifndef STOKER_TOOLS_DEEP_CHECK_H
#define STOKER_TOOLS_DEEP_CHECK_H

#include "format/verify.h"

typedef struct deep_check deep_check;

/* Of the hooks, which must outlive it, it uses `report`. Stop it even after a failure. */
stoker_status deep_check_start(store *store, const verify_hooks *hooks, deep_check **started,
                               stoker_error *error);

/* A record_inspector, whose context is the check. It copies the record, and may wait for room. */
stoker_status deep_check_add(void *context, const store_row *row, byte_span bytes,
                             stoker_error *error);

/* Waits for all that were added. */
stoker_status deep_check_finish(deep_check *check, stoker_error *error);

void deep_check_stop(deep_check *check);

#endif
