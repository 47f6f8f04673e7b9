/* A batch's values of a field of no fixed size. Their total is not known until all are read, so
 * each row keeps a copy of its own, and the last worker joins them. */
#ifndef STOKER_LOADER_VALUE_LIST_H
#define STOKER_LOADER_VALUE_LIST_H

#include "base/buffer.h"

typedef struct {
  stoker_tensor like;
  size_t row_count;
  byte_buffer rows[]; /* with no data where there is no value */
} value_list;

/* `like` has a value's dtype and shape, whose first size is ignored. */
stoker_status value_list_create(const stoker_tensor *like, size_t row_count, value_list **created,
                                stoker_error *error);

/* Replaces what a row had. Threads may set different rows at once. */
stoker_status value_list_set(byte_buffer *row, byte_span value, stoker_error *error);

/* Gives host tensors as stoker_batch_lengths describes them. The caller releases what was set,
 * also after a failure. */
stoker_status value_list_join(const value_list *list, const stoker_tensor **values,
                              const stoker_tensor **lengths, stoker_error *error);

/* Takes NULL. */
void value_list_destroy(value_list *list);

#endif
