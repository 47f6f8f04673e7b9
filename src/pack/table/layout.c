#include "pack/table/layout.h"

#include <strings.h>

#include "pack/table/number.h"
#include "pack/table/text.h"

enum { SAMPLE_ROWS = 200, MOST_TITLE_ROWS = 30 };

static const char *const usual_names[] = {"file",   "filename", "path",     "filepath",
                                          "image",  "imageid",  "id",       "label",
                                          "labels", "class",    "category", "target"};

static const char *const image_extensions[] = {"jpg", "jpeg", "png", "webp", "tif", "tiff",
                                               "bmp", "gif",  "pbm", "pgm",  "ppm", "pnm"};

/* ---- Names ---- */

/* The next letter in lower case, or 0. It folds ASCII and Latin-1, and no locale changes that. */
static uint32_t next_letter(const char **name) {
  enum { LATIN_LEAD = 0xC3, FIRST_CAPITAL = 0x80, LAST_CAPITAL = 0x9E, TO_LOWER = 0x20 };
  *name += strspn(*name, " _-\n");
  const uint8_t *at = (const uint8_t *)*name;
  if (at[0] == LATIN_LEAD && at[1]) {
    *name += 2;
    bool is_capital = at[1] >= FIRST_CAPITAL && at[1] <= LAST_CAPITAL;
    return LATIN_LEAD << 8 | (at[1] + (is_capital ? TO_LOWER : 0));
  }
  *name += at[0] != 0;
  return at[0] >= 'A' && at[0] <= 'Z' ? at[0] + TO_LOWER : at[0];
}

bool names_are_alike(const char *one, const char *other) {
  for (uint32_t letter = 1; letter;)
    if ((letter = next_letter(&one)) != next_letter(&other))
      return false;
  return true;
}

static bool is_among(const char *cell, name_list list) {
  for (size_t i = 0; i < list.count; i++)
    if (names_are_alike(cell, list.names[i]))
      return true;
  return false;
}

static bool names_an_image(const char *cell) {
  const char *dot = strrchr(cell, '.');
  return dot && is_among(dot + 1, (name_list){image_extensions, COUNT_OF(image_extensions)});
}

/* ---- The header ---- */

typedef struct {
  size_t filled, known_names, images; /* cells */
} row_summary;

/* A column may be asked for by its number, which a row of data could hold too. */
static bool is_known(const char *cell, name_list expected) {
  return (is_among(cell, expected) && !is_number(cell)) ||
         is_among(cell, (name_list){usual_names, COUNT_OF(usual_names)});
}

static row_summary summarise(const grid *grid, size_t row, name_list expected) {
  row_summary summary = {0};
  for (size_t column = 0; row < grid_height(grid) && column < grid_row_at(grid, row)->width;
       column++) {
    const char *cell = grid_cell(grid, row, column);
    if (!*cell)
      continue;
    summary.filled++;
    summary.images += names_an_image(cell);
    summary.known_names += is_known(cell, expected);
  }
  return summary;
}

/* A title can hold a known name too, as in "Labels,exported 2024". Where the next row has as many,
 * it must start with one, since a label in a row of data may be such a word. */
static size_t find_best_header(const grid *grid, name_list expected, size_t header) {
  size_t most = summarise(grid, header, expected).known_names;
  for (size_t row = header + 1; row + 1 < MIN(grid_height(grid), MOST_TITLE_ROWS); row++) {
    row_summary here = summarise(grid, row, expected);
    const char *first = grid_cell(grid, row, 0);
    if (here.images || is_number(first))
      break;
    if (here.known_names > most || (here.known_names == most && here.filled > 1 &&
                                    row == header + 1 && is_known(first, expected))) {
      header = row;
      most = here.known_names;
    }
  }
  return header;
}

/* A row of data can also hold a known name, so what lies above must look like a title. */
static bool find_named_header(const grid *grid, name_list expected, size_t *header) {
  size_t most_filled = 0;
  for (size_t row = 0; row < MIN(grid_height(grid), MOST_TITLE_ROWS); row++) {
    row_summary here = summarise(grid, row, expected);
    if (here.images)
      return false;
    const grid_row *place = grid_row_at(grid, row);
    bool stands_out = here.filled > most_filled || place->line > place[-1].line + 1 ||
                      here.known_names > 1 || summarise(grid, row + 1, expected).images;
    /* pandas gives its index no name. */
    bool is_wide = here.filled > 1 || (place->width > 1 && !*grid_cell(grid, row, 0));
    if (here.known_names && is_wide && stands_out) {
      *header = find_best_header(grid, expected, row);
      return true;
    }
    most_filled = MAX(most_filled, here.filled);
  }
  return false;
}

/* A title fills at most half as many cells as the table's rows do. */
static size_t count_title_rows(const grid *grid) {
  size_t height = MIN(grid_height(grid), SAMPLE_ROWS), filled = 0;
  for (size_t row = 0; row < height; row++)
    filled = MAX(filled, summarise(grid, row, (name_list){0}).filled);
  for (size_t row = 0; row < MIN(height, MOST_TITLE_ROWS); row++) {
    row_summary here = summarise(grid, row, (name_list){0});
    bool lacks_only_first = here.filled + 1 == filled && !*grid_cell(grid, row, 0);
    if (here.images || 2 * here.filled > filled || lacks_only_first)
      return row;
  }
  return 0;
}

static bool recurs_below(const grid *grid, size_t top, size_t column) {
  const char *cell = grid_cell(grid, top, column);
  for (size_t row = top + 1; *cell && row < MIN(grid_height(grid), SAMPLE_ROWS); row++)
    if (strcmp(grid_cell(grid, row, column), cell) == 0)
      return true;
  return false;
}

static bool looks_like_data(const grid *grid, size_t top) {
  if (summarise(grid, top, (name_list){0}).images)
    return true;
  if (summarise(grid, top + 1, (name_list){0}).images)
    return false;
  for (size_t column = 0; column < grid_row_at(grid, top)->width; column++)
    if (recurs_below(grid, top, column))
      return true;
  return is_number(grid_cell(grid, top, 0));
}

table_top find_top(const grid *grid, name_list expected) {
  size_t row;
  if (find_named_header(grid, expected, &row))
    return (table_top){row, true, true};
  row = count_title_rows(grid);
  return (table_top){row, !looks_like_data(grid, row), false};
}

/* ---- The separator ---- */

static bool take_separator_line(byte_span *text, char *separator) {
  byte_span rest = *text, line = take_line(&rest);
  if (span_starts_with(line, "\"", 1))
    line = span_after(line, 1);
  size_t size = strlen("sep=");
  if (line.size <= size || strncasecmp((const char *)line.data, "sep=", size) != 0 ||
      line.data[size] > '~' || strchr("\r\n\"", line.data[size]))
    return false;
  *separator = (char)line.data[size];
  *text = rest;
  return true;
}

/* How well the grid looks like a table, or 0. A header with a known name counts most, then the rows
 * that are as wide as the first, and then whether a cell is a file's name. */
static size_t rate(const grid *grid, name_list expected) {
  if (grid_height(grid) == 0)
    return 0;
  table_top top = find_top(grid, expected);
  size_t width = grid_row_at(grid, top.row)->width, even_rows = 0;
  for (size_t row = top.row; row < grid_height(grid); row++)
    even_rows += grid_row_at(grid, row)->width == width;
  bool has_image = summarise(grid, top.row + top.is_header, expected).images;
  return width < 2 ? 0 : 2 * (top.has_known_name * SAMPLE_ROWS + even_rows) + has_image;
}

static stoker_status choose_separator(grid *sample, byte_span text, name_list expected,
                                      char *separator, stoker_error *error) {
  /* The last two are also common inside cells, so they serve only where the others don't. */
  static const struct {
    char byte;
    const char *name;
  } candidates[] = {{',', "commas"}, {';', "semicolons"}, {'\t', "tabs"}, {'|', ""}, {' ', ""}};
  enum { USUAL_CANDIDATES = 3 };
  size_t best = 0, best_rating = 0, rival = 0;
  for (size_t i = 0; i < COUNT_OF(candidates) && (i < USUAL_CANDIDATES || !best_rating); i++) {
    if (grid_split(sample, text, 1, candidates[i].byte, SAMPLE_ROWS, NULL) == STOKER_ERROR_MEMORY)
      return FAIL_MEMORY(error);
    size_t rating = rate(sample, expected);
    if (rating > best_rating) {
      best = rival = i;
      best_rating = rating;
    } else if (rating && rating == best_rating) {
      rival = i;
    }
  }
  *separator = candidates[best].byte;
  if (rival == best)
    return STOKER_OK;
  return FAIL(error, STOKER_ERROR_SOURCE,
              "the cells could be separated by %s or by %s. Say which in a first line, such as "
              "\"sep=;\"",
              candidates[best].name, candidates[rival].name);
}

stoker_status find_separator(byte_span *text, uint32_t *first_line, name_list expected,
                             char *separator, stoker_error *error) {
  if (take_separator_line(text, separator)) {
    ++*first_line;
    return STOKER_OK;
  }
  grid sample = {0};
  stoker_status status = choose_separator(&sample, *text, expected, separator, error);
  grid_free(&sample);
  return status;
}
