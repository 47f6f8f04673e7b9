/* Finds the columns of a table that hold labels, and reads them as the values of one field. */
#ifndef STOKER_PACK_LABEL_COLUMNS_H
#define STOKER_PACK_LABEL_COLUMNS_H

#include "base/bytes.h"
#include "pack/name_list.h"
#include "pack/reporter.h"
#include "pack/table/table.h"

/* All zeros is empty. */
typedef struct {
  stoker_field field; /* a class, classes, or an array of float32 */
  name_list classes;
  byte_buffer values; /* uint32_t places in rising order, or floats */
  byte_buffer ends;   /* a size_t for each row: where its values end */
} table_labels;

/* Names that say of a column that it holds the labels. The list ends with NULL. */
extern const char *const LABEL_NAMES[];

/* The column that an option names. The error for one that isn't there lists those that are. */
stoker_status table_named_column(const table *table, const char *name, size_t *column,
                                 stoker_error *error);

/* By its name: whether it is pandas's index, or is called or given as labels. */
bool table_is_index_or_label(const table *table, size_t column, const stoker_pack_options *options);

const char *table_list_columns(const table *table, examples *list);

/* Messages don't name the table. Free the labels even after a failure. */
stoker_status table_labels_read(table_labels *labels, const table *table, size_t file_column,
                                const stoker_pack_options *options, stoker_error *error);

byte_span table_labels_of(const table_labels *labels, size_t row);

void table_labels_free(table_labels *labels);

#endif
