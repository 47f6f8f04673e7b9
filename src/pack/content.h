/* Memory for a file or a value on its way to be packed. It counts against the packer's budget, so
 * asking for it may wait. All zeros is an empty one with no budget. */
#ifndef STOKER_PACK_CONTENT_H
#define STOKER_PACK_CONTENT_H

#include <stdbool.h>

#include "base/buffer.h"

typedef struct {
  byte_buffer bytes;
  stoker_status (*admit)(void *context, size_t size, stoker_error *error);
  void *context;
} content;

/* Makes `bytes` that long, and keeps none of what it held. Over 2 GiB is STOKER_ERROR_SOURCE. */
stoker_status content_resize(content *content, uint64_t size, stoker_error *error);

/* Whether an errno value from a source's file tells of that file. Any other is of the storage or of
 * this process, and may pass, so that skipping the file would lose a good one. */
bool is_fault_of_file(int failure);

/* Writes "it can't be read: cause", and gives STOKER_ERROR_SOURCE if that is a fault of the file.
 */
stoker_status content_failure(int failure, stoker_error *error);

#endif
