/* Finds how a table is laid out, from its first rows. Messages give the cause alone. */
#ifndef STOKER_PACK_TABLE_LAYOUT_H
#define STOKER_PACK_TABLE_LAYOUT_H

#include "pack/table/grid.h"

typedef struct {
  const char *const *names;
  size_t count;
} name_list;

/* Whether they differ only in letter case and in spaces, "_" and "-". */
bool names_are_alike(const char *one, const char *other);

/* Takes a "sep=" line off the text, if it has one, and counts it in `first_line`. */
stoker_status find_separator(byte_span *text, uint32_t *first_line, name_list expected,
                             char *separator, stoker_error *error);

typedef struct {
  size_t row; /* the first that is not a title */
  bool is_header;
  bool has_known_name;
} table_top;

/* The grid has a row. */
table_top find_top(const grid *grid, name_list expected);

#endif
