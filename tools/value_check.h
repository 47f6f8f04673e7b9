/* Checks that each field of a record is what its type says, by decoding it. Each thread needs a
 * checker of its own. Messages give the cause alone. */
#ifndef STOKER_TOOLS_VALUE_CHECK_H
#define STOKER_TOOLS_VALUE_CHECK_H

#include "codec/decoder.h"
#include "format/store.h"

/* It starts as all zeros but for `store`. */
typedef struct {
  store *store;
  record_reader reader;
  image_decoder *decoder;
  byte_buffer value;
} value_checker;

/* It reads only through the row's place. */
stoker_status values_check(value_checker *checker, const store_row *row, stoker_error *error);

void value_checker_free(value_checker *checker);

#endif
