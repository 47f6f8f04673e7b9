#include "pack/table/grid.h"

#include <csv.h>

#include "pack/table/text.h"

enum { CELL_GROWTH = 1 << 20 }; /* libcsv's buffer grows by steps of a fixed size */

enum { MOST_COLUMNS = 100000 };

typedef struct {
  grid *grid;
  grid_row row;
  bool row_has_text, is_between_rows;
  bool is_strict, has_bad_quote;
  stoker_status status;
  stoker_error *error;
} splitter;

/* With the no-break space, the zero-width space, and the byte order mark of a joined file. */
static const char *const spaces[] = {" ",        "\t",           "\r",          "\n",
                                     "\xC2\xA0", "\xE2\x80\x8B", "\xEF\xBB\xBF"};

static bool may_be_space(uint8_t byte) {
  return byte <= ' ' || byte > '~';
}

/* False if there was nothing to take off. */
static bool trim_once(byte_span *cell) {
  if (!cell->size || !(may_be_space(cell->data[0]) || may_be_space(cell->data[cell->size - 1])))
    return false;
  size_t former_size = cell->size;
  for (size_t i = 0; i < COUNT_OF(spaces); i++) {
    size_t size = strlen(spaces[i]);
    if (span_starts_with(*cell, spaces[i], size))
      *cell = span_after(*cell, size);
    if (cell->size >= size &&
        span_starts_with(span_after(*cell, cell->size - size), spaces[i], size))
      cell->size -= size;
  }
  return cell->size < former_size;
}

/* ="007" is how an id keeps its zeros in Excel. */
static byte_span plain_text(byte_span cell) {
  while (trim_once(&cell))
    ;
  if (cell.size > 2 && span_starts_with(cell, "=\"", 2) && cell.data[cell.size - 1] == '"')
    return (byte_span){cell.data + 2, cell.size - 3};
  return cell;
}

static stoker_status add_cell(splitter *splitter, byte_span cell) {
  grid *grid = splitter->grid;
  if (splitter->row.width == MOST_COLUMNS)
    return FAIL(splitter->error, STOKER_ERROR_SOURCE,
                "line %u has over %d cells, which is the limit. Leave out the columns that aren't "
                "labels",
                splitter->row.line, MOST_COLUMNS);
  uint32_t at = (uint32_t)grid->text.size;
  TRY(buffer_append(&grid->cells, &at, sizeof at, splitter->error));
  TRY(buffer_reserve(&grid->text, at + cell.size + 1, splitter->error));
  for (size_t i = 0; i < cell.size; i++) {
    uint8_t byte = cell.data[i];
    if (byte == '\r' || byte == '\n') {
      /* Where quotes are loose, this is more likely the rows that an open one has swallowed. */
      splitter->has_bad_quote |= !splitter->is_strict;
      i += span_starts_with(span_after(cell, i), "\r\n", 2);
      byte = '\n';
    }
    grid->text.data[grid->text.size++] = byte;
  }
  grid->text.data[grid->text.size++] = '\0';
  splitter->row.width++;
  splitter->row_has_text |= cell.size > 0;
  return STOKER_OK;
}

static void on_cell(void *data, size_t size, void *context) {
  splitter *splitter = context;
  if (splitter->status == STOKER_OK)
    splitter->status = add_cell(splitter, plain_text((byte_span){data, size}));
}

static void on_row_end(int terminator, void *context) {
  (void)terminator;
  splitter *splitter = context;
  grid_row *row = &splitter->row;
  if (splitter->status == STOKER_OK && splitter->row_has_text && !splitter->has_bad_quote)
    splitter->status = buffer_append(&splitter->grid->rows, row, sizeof *row, splitter->error);
  row->first_cell += row->width;
  row->width = 0;
  splitter->row_has_text = false;
  splitter->is_between_rows = true;
}

/* The parser gets one line at a time, since it counts none. */
static void feed(splitter *splitter, struct csv_parser *parser, byte_span text, uint32_t line,
                 size_t most_rows) {
  for (; text.size && grid_height(splitter->grid) < most_rows; line++) {
    if (splitter->is_between_rows)
      splitter->row.line = line;
    splitter->is_between_rows = false;
    byte_span part = take_line(&text);
    csv_parse(parser, part.data, part.size, on_cell, on_row_end, splitter);
    if (csv_error(parser) || splitter->has_bad_quote || splitter->status != STOKER_OK)
      return;
  }
  csv_set_opts(parser, CSV_STRICT | CSV_STRICT_FINI); /* an open quote at the end needs both */
  csv_fini(parser, on_cell, on_row_end, splitter);
}

static stoker_status split(splitter *splitter, byte_span text, uint32_t first_line, char separator,
                           size_t most_rows) {
  grid *grid = splitter->grid;
  grid->text.size = grid->cells.size = grid->rows.size = 0;
  struct csv_parser parser;
  csv_init(&parser, CSV_REPALL_NL | (splitter->is_strict ? CSV_STRICT : 0));
  csv_set_delim(&parser, (unsigned char)separator);
  csv_set_blk_size(&parser, CELL_GROWTH);
  feed(splitter, &parser, text, first_line, most_rows);
  int fault = csv_error(&parser);
  csv_free(&parser);
  splitter->has_bad_quote |= fault == CSV_EPARSE;
  return fault && fault != CSV_EPARSE ? FAIL_MEMORY(splitter->error) : splitter->status;
}

stoker_status grid_split(grid *grid, byte_span text, uint32_t first_line, char separator,
                         size_t most_rows, stoker_error *error) {
  /* A lone quote, as in 5" disk, is text. Allowing for it hides other faults, so it comes second.
   */
  uint32_t line = 0;
  for (int is_strict = 1; is_strict >= 0; is_strict--) {
    splitter splitter = {
        .grid = grid, .is_between_rows = true, .is_strict = is_strict, .error = error};
    TRY(split(&splitter, text, first_line, separator, most_rows));
    if (!splitter.has_bad_quote)
      return STOKER_OK;
    line = MAX(line, splitter.row.line);
  }
  return FAIL(error, STOKER_ERROR_SOURCE,
              "line %u has a quote that isn't closed, or the file is cut short. Put the cell in "
              "quotes, and double those inside it",
              line);
}

void grid_free(grid *grid) {
  buffer_free(&grid->text);
  buffer_free(&grid->cells);
  buffer_free(&grid->rows);
}
