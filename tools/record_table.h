/* The classes and numbers of unpacked records, as a CSV file that a spreadsheet can open safely. */
#ifndef STOKER_TOOLS_RECORD_TABLE_H
#define STOKER_TOOLS_RECORD_TABLE_H

#include "format/store.h"

/* All zeros is empty. */
typedef struct {
  byte_buffer text, value;
  bool is_needed; /* it says something that the files' folders don't */
} record_table;

/* Whether a field's values go into the table, and not into files. */
bool is_tabular(const schema_field *field);

/* Adds the row of the open record, whose image went to `file`. Messages give the cause alone. */
stoker_status record_table_add(record_table *table, store *store, const store_row *row,
                               record_reader *reader, const char *file, stoker_error *error);

void record_table_free(record_table *table);

#endif
