/* A table of text, read from a file as people and spreadsheets save it: docs/labels.md has the
 * forms. It takes about the file's size in memory, and 4 bytes a cell and 12 a row. Any number of
 * threads may read it. Bad data gives STOKER_ERROR_SOURCE, naming the file and the line. */
#ifndef STOKER_PACK_TABLE_TABLE_H
#define STOKER_PACK_TABLE_TABLE_H

#include <stdbool.h>

#include "base/bytes.h"
#include "base/error.h"

#define TABLE_NO_COLUMN SIZE_MAX

typedef struct table table;

/* `names` are column names of which the header probably has one, to tell it from a title above it.
 * There may be none. The table has at least one column and one row, and keeps no argument. */
stoker_status table_parse(byte_span bytes, const char *shown_name, const char *const *names,
                          size_t name_count, table **parsed, stoker_error *error);
void table_close(table *table);

/* Without the header, the rows above it, and empty rows. */
size_t table_rows(const table *table);
size_t table_columns(const table *table);

/* A table with no header has the column names "1", "2" and so on. */
bool table_has_header(const table *table);

/* For a caller who knows better, as the header's cell names a file: makes the header row 0. */
void table_demote_header(table *table);

/* All text is UTF-8 without the spaces around it, is never NULL, and lasts as the table does. A
 * name may be empty, and so are the cells that a short row lacks. */
const char *table_column_name(const table *table, size_t column);
const char *table_cell(const table *table, size_t row, size_t column);

/* The line of the file on which the row starts, counted from 1. */
size_t table_line(const table *table, size_t row);

/* The column with exactly this name, or else one whose name differs only in letter case and in
 * spaces, "_" and "-". Gives TABLE_NO_COLUMN if there is none, and fails if there are two. */
stoker_status table_find_column(const table *table, const char *name, size_t *column,
                                stoker_error *error);

typedef enum {
  COLUMN_TEXT,
  COLUMN_INTEGERS, /* each cell is digits, perhaps with a sign and a fraction of zeros: 3, -1, 2.0
                    */
  COLUMN_NUMBERS   /* each is a number, with a decimal point or comma, or an exponent */
} column_kind;

/* Cells that are empty, or say NA, N/A, NaN or null, don't count. With no other, it is text. A
 * column of mostly numbers, some with fractions, counts as numbers although it has text, so that
 * table_numbers names the stray cell. */
column_kind table_column_kind(const table *table, size_t column);

/* Writes a value for each row, and NaN for the cells that don't count. The whole column decides
 * what a comma means. Fails at a cell that is no number, or could be two. */
stoker_status table_numbers(const table *table, size_t column, double *values, stoker_error *error);

#endif
