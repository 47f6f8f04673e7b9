#include "pack/table/table.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "pack/table/layout.h"
#include "pack/table/number.h"
#include "pack/table/text.h"

#define FAIL_TABLE(error, ...) FAIL(error, STOKER_ERROR_SOURCE, __VA_ARGS__)

typedef struct {
  size_t place; /* in the grid */
  char number[sizeof "4294967295"];
} table_column;

struct table {
  char *shown_name;
  char separator;
  grid grid; /* starts with the header, if there is one */
  bool has_header;
  table_column *columns;
  size_t column_count;
};

/* ---- Parsing ---- */

static bool repeats_first_row(const grid *grid, size_t row) {
  for (size_t column = 0; column < grid_row_at(grid, 0)->width; column++)
    if (strcmp(grid_cell(grid, row, column), grid_cell(grid, 0, column)) != 0)
      return false;
  return true;
}

/* Drops titles, and the further headers of files that were joined. */
static void keep_table_rows(grid *grid, table_top top) {
  size_t kept = 0;
  for (size_t row = top.row; row < grid_height(grid); row++)
    if (kept == 0 || !top.is_header || !repeats_first_row(grid, row))
      *grid_row_at(grid, kept++) = *grid_row_at(grid, row);
  grid->rows.size = kept * sizeof(grid_row);
}

static stoker_status check_widths(const table *table, stoker_error *error) {
  const grid *grid = &table->grid;
  const grid_row *first = grid_row_at(grid, 0);
  for (size_t row = 1; row < grid_height(grid); row++) {
    const grid_row *place = grid_row_at(grid, row);
    for (size_t column = first->width; column < place->width; column++)
      if (*grid_cell(grid, row, column))
        return FAIL_TABLE(error,
                          "line %u has %u cells, but %sline %u has %u. Name every column, and put "
                          "quotes around a cell that holds the separator, as a decimal comma may",
                          place->line, place->width, table->has_header ? "the header on " : "",
                          first->line, first->width);
  }
  return STOKER_OK;
}

/* Short rows count as filled up with empty cells, so a small file could stand for a vast table. */
static stoker_status check_fullness(const grid *grid, stoker_error *error) {
  enum { FREE_CELLS = 10000000, MOST_FILLING = 100 };
  const grid_row *first = grid_row_at(grid, 0);
  uint64_t cells = (uint64_t)first->width * grid_height(grid);
  if (cells <= FREE_CELLS || cells / MOST_FILLING <= grid->cells.size / sizeof(uint32_t))
    return STOKER_OK;
  return FAIL_TABLE(error,
                    "line %u has %u cells, over %d times as many as the other rows, which is the "
                    "limit. Leave out the columns that aren't labels",
                    first->line, first->width, MOST_FILLING);
}

/* Spreadsheets also save the empty columns around a table. */
static stoker_status find_columns(table *table, stoker_error *error) {
  const grid *grid = &table->grid;
  size_t width = grid_row_at(grid, 0)->width;
  if (!(table->columns = calloc(width, sizeof *table->columns)))
    return FAIL_MEMORY(error);
  for (size_t place = 0; place < width; place++) {
    size_t row = 0;
    while (row < grid_height(grid) && !*grid_cell(grid, row, place))
      row++;
    if (row == grid_height(grid))
      continue;
    table_column *column = &table->columns[table->column_count++];
    column->place = place;
    snprintf(column->number, sizeof column->number, "%u", (unsigned)table->column_count);
  }
  return STOKER_OK;
}

static stoker_status parse(table *table, byte_span bytes, name_list expected, byte_buffer *scratch,
                           stoker_error *error) {
  byte_span text;
  uint32_t first_line = 1;
  TRY(decode_table_text(bytes, scratch, &text, error));
  TRY(find_separator(&text, &first_line, expected, &table->separator, error));
  TRY(grid_split(&table->grid, text, first_line, table->separator, SIZE_MAX, error));
  if (grid_height(&table->grid) == 0)
    return FAIL_TABLE(error, "the table is empty");
  table_top top = find_top(&table->grid, expected);
  keep_table_rows(&table->grid, top);
  table->has_header = top.is_header;
  if (table_rows(table) == 0)
    return FAIL_TABLE(error, "the table has no rows under its header");
  TRY(check_widths(table, error));
  TRY(check_fullness(&table->grid, error));
  return find_columns(table, error);
}

stoker_status table_parse(byte_span bytes, const char *shown_name, const char *const *names,
                          size_t name_count, table **parsed, stoker_error *error) {
  *parsed = NULL;
  table *made = calloc(1, sizeof *made);
  if (!made || !(made->shown_name = strdup(shown_name))) {
    free(made);
    return FAIL_MEMORY(error);
  }
  byte_buffer scratch = {0};
  stoker_status status = parse(made, bytes, (name_list){names, name_count}, &scratch, error);
  buffer_free(&scratch);
  if (status == STOKER_OK) {
    *parsed = made;
  } else {
    error_prepend(error, "%s: ", shown_name);
    table_close(made);
  }
  return status;
}

void table_close(table *table) {
  if (!table)
    return;
  grid_free(&table->grid);
  free(table->columns);
  free(table->shown_name);
  free(table);
}

/* ---- Cells ---- */

size_t table_rows(const table *table) {
  return grid_height(&table->grid) - table->has_header;
}

size_t table_columns(const table *table) {
  return table->column_count;
}

bool table_has_header(const table *table) {
  return table->has_header;
}

void table_demote_header(table *table) {
  table->has_header = false;
}

const char *table_column_name(const table *table, size_t column) {
  const table_column *found = &table->columns[column];
  return table->has_header ? grid_cell(&table->grid, 0, found->place) : found->number;
}

const char *table_cell(const table *table, size_t row, size_t column) {
  return grid_cell(&table->grid, row + table->has_header, table->columns[column].place);
}

size_t table_line(const table *table, size_t row) {
  return grid_row_at(&table->grid, row + table->has_header)->line;
}

stoker_status table_find_column(const table *table, const char *name, size_t *column,
                                stoker_error *error) {
  *column = TABLE_NO_COLUMN;
  for (int is_exact = 1; is_exact >= 0 && *column == TABLE_NO_COLUMN; is_exact--)
    for (size_t i = 0; i < table->column_count; i++) {
      const char *own = table_column_name(table, i);
      if (is_exact ? strcmp(own, name) != 0 : !names_are_alike(own, name))
        continue;
      if (*column != TABLE_NO_COLUMN)
        return FAIL_TABLE(error, "%s: columns %zu and %zu are both called \"%s\". Rename one",
                          table->shown_name, *column + 1, i + 1, name);
      *column = i;
    }
  return STOKER_OK;
}

/* ---- Numbers ---- */

#define NO_ROW SIZE_MAX

typedef struct {
  /* For each finding, the first row that shows it. */
  size_t text, fraction;
  size_t needs_point, needs_comma, has_two_values;
  size_t text_count, number_count;
} column_survey;

static void note(size_t *first, size_t row, bool is_so) {
  if (is_so && *first == NO_ROW)
    *first = row;
}

static column_survey survey(const table *table, size_t column) {
  column_survey found = {NO_ROW, NO_ROW, NO_ROW, NO_ROW, NO_ROW, 0, 0};
  for (size_t row = 0; row < table_rows(table); row++) {
    const char *cell = table_cell(table, row, column);
    if (is_missing(cell))
      continue;
    written_number point = {0}, comma = {0};
    bool fits_point = number_parse(cell, '.', &point);
    bool has_mark = strpbrk(cell, ".,"), fits_comma = has_mark && number_parse(cell, ',', &comma);
    if (!fits_point && !fits_comma) {
      note(&found.text, row, true);
      found.text_count++;
      continue;
    }
    found.number_count++;
    note(&found.fraction, row, !(fits_point ? point : comma).is_integer);
    note(&found.needs_point, row, has_mark && !fits_comma);
    note(&found.needs_comma, row, !fits_point);
    note(&found.has_two_values, row, fits_point && fits_comma);
  }
  return found;
}

static stoker_status choose_decimal_mark(const table *table, size_t column,
                                         const column_survey *found, char *mark,
                                         stoker_error *error) {
  const char *name = table_column_name(table, column);
  if (found->text != NO_ROW)
    return FAIL_TABLE(error, "%s: line %zu: \"%.80s\" in column \"%s\" is not a number",
                      table->shown_name, table_line(table, found->text),
                      table_cell(table, found->text, column), name);
  if (found->needs_point != NO_ROW && found->needs_comma != NO_ROW)
    return FAIL_TABLE(error,
                      "%s: column \"%s\" has both decimal points (%s on line %zu) and decimal "
                      "commas (%s on line %zu). Use one kind",
                      table->shown_name, name, table_cell(table, found->needs_point, column),
                      table_line(table, found->needs_point),
                      table_cell(table, found->needs_comma, column),
                      table_line(table, found->needs_comma));
  *mark = found->needs_comma != NO_ROW ? ',' : '.';
  if (found->needs_point != NO_ROW || found->needs_comma != NO_ROW)
    return STOKER_OK;
  /* 1.234 is a fraction, except where semicolons hint at a country that groups with points. */
  for (size_t row = found->has_two_values; row < table_rows(table); row++) {
    const char *cell = table_cell(table, row, column);
    if (strpbrk(cell, table->separator == ';' ? ".," : ","))
      return FAIL_TABLE(error,
                        "%s: line %zu: %s in column \"%s\" could be a fraction or thousands. Write "
                        "thousands with no mark, or give one fraction a fourth decimal",
                        table->shown_name, table_line(table, row), cell, name);
  }
  return STOKER_OK;
}

column_kind table_column_kind(const table *table, size_t column) {
  column_survey found = survey(table, column);
  if (found.number_count <= found.text_count || (found.text_count && found.fraction == NO_ROW))
    return COLUMN_TEXT;
  char mark;
  bool is_plain = choose_decimal_mark(table, column, &found, &mark, NULL) == STOKER_OK &&
                  (mark == '.' || found.has_two_values == NO_ROW);
  return is_plain && found.fraction == NO_ROW ? COLUMN_INTEGERS : COLUMN_NUMBERS;
}

stoker_status table_numbers(const table *table, size_t column, double *values,
                            stoker_error *error) {
  column_survey found = survey(table, column);
  char mark;
  TRY(choose_decimal_mark(table, column, &found, &mark, error));
  for (size_t row = 0; row < table_rows(table); row++) {
    written_number number;
    values[row] = number_parse(table_cell(table, row, column), mark, &number) ? number.value : NAN;
  }
  return STOKER_OK;
}
