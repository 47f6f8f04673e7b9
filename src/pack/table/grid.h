/* The cells of a text, as one separator splits it. Rows with nothing in them are left out. All
 * zeros is an empty grid. Messages give the cause alone. */
#ifndef STOKER_PACK_TABLE_GRID_H
#define STOKER_PACK_TABLE_GRID_H

#include <stdbool.h>

#include "base/buffer.h"

typedef struct {
  uint32_t first_cell, width; /* with the empty cells at its end */
  uint32_t line;
} grid_row;

typedef struct {
  byte_buffer text;  /* the cells, each with a zero after it */
  byte_buffer cells; /* for each, a uint32_t place in `text` */
  byte_buffer rows;  /* of grid_row */
} grid;

/* Replaces the grid's content by the first `most_rows` rows. After a failure, it has those before
 * the fault. */
stoker_status grid_split(grid *grid, byte_span text, uint32_t first_line, char separator,
                         size_t most_rows, stoker_error *error);

void grid_free(grid *grid);

static inline size_t grid_height(const grid *grid) {
  return grid->rows.size / sizeof(grid_row);
}

static inline grid_row *grid_row_at(const grid *grid, size_t row) {
  return (grid_row *)grid->rows.data + row;
}

/* Empty past the row's end. */
static inline const char *grid_cell(const grid *grid, size_t row, size_t column) {
  const grid_row *place = grid_row_at(grid, row);
  if (column >= place->width)
    return "";
  return (char *)grid->text.data + ((uint32_t *)grid->cells.data)[place->first_cell + column];
}

#endif
