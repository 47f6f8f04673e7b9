#include "pack/label_columns.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "format/schema.h"

const char *const LABEL_NAMES[] = {"label",      "labels",   "class",    "classes",
                                   "class_name", "class_id", "category", "category_id",
                                   "tags",       "target",   NULL};

typedef enum {
  FORM_NAMES, /* cells name classes */
  FORM_FLAGS, /* columns name classes, and cells say yes or no */
  FORM_NUMBERS
} label_form;

typedef struct {
  const table *table;
  const stoker_pack_options *options;
  size_t *columns, count;
  table_labels *labels;
  bool *are_numbered; /* for each of those: it has whole numbers, among which NA is a gap */
  bool skips_minus_one;
  byte_buffer name; /* a part of a cell */
  stoker_error *error;
} reading;

#define REJECT(error, ...) FAIL(error, STOKER_ERROR_SOURCE, __VA_ARGS__)
#define SAY_WHICH                                                                                  \
  "Say which with --label-type classes or --label-type numbers (label_type= in Python)."

/* ---- What cells hold ---- */

static bool is_among(const char *text, const char *const *words) {
  while (*words && strcasecmp(text, *words) != 0)
    words++;
  return *words;
}

static bool says_yes(const char *cell) {
  return is_among(cell, (const char *[]){"1", "1.0", "1,0", "true", "yes", NULL});
}

static bool is_flag(const char *cell) {
  return says_yes(cell) ||
         is_among(cell, (const char *[]){"0", "0.0", "0,0", "-1", "false", "no", "", NULL});
}

static bool is_no_flag(const char *cell) {
  return !is_flag(cell);
}

static bool has_point(const char *cell) {
  return strchr(cell, '.');
}

static bool has_comma(const char *cell) {
  return strchr(cell, ',');
}

static bool has_leading_zero(const char *cell) {
  return cell[0] == '0' && cell[1] >= '0' && cell[1] <= '9';
}

/* The first such cell of a column, or NULL. */
static const char *find_cell(const table *table, size_t column, bool (*is_wanted)(const char *)) {
  for (size_t row = 0; row < table_rows(table); row++)
    if (is_wanted(table_cell(table, row, column)))
      return table_cell(table, row, column);
  return NULL;
}

static bool are_all_flags(const reading *reading) {
  for (size_t i = 0; i < reading->count; i++)
    if (find_cell(reading->table, reading->columns[i], is_no_flag))
      return false;
  return true;
}

/* ---- Which columns ---- */

const char *table_list_columns(const table *table, examples *list) {
  for (size_t i = 0; i < table_columns(table); i++)
    examples_add(list, "\"%s\"", table_column_name(table, i));
  return examples_text(list);
}

stoker_status table_named_column(const table *table, const char *name, size_t *column,
                                 stoker_error *error) {
  TRY(table_find_column(table, name, column, error));
  if (*column == TABLE_NO_COLUMN)
    return REJECT(error, "it has no column \"%s\". Its columns are %s.", name,
                  table_list_columns(table, &(examples){0}));
  return STOKER_OK;
}

static void add_column(reading *reading, size_t column) {
  for (size_t i = 0; i < reading->count; i++)
    if (reading->columns[i] == column)
      return;
  reading->columns[reading->count++] = column;
}

/* pandas writes its index with no name, and reads that back as "Unnamed: 0". */
static bool is_unnamed(const char *name) {
  return !*name || strncmp(name, "Unnamed: ", strlen("Unnamed: ")) == 0;
}

bool table_is_index_or_label(const table *table, size_t column,
                             const stoker_pack_options *options) {
  const char *name = table_column_name(table, column);
  for (size_t i = 0; i < options->label_column_count; i++)
    if (strcasecmp(name, options->label_columns[i]) == 0)
      return true;
  return is_unnamed(name) || is_among(name, LABEL_NAMES);
}

static stoker_status choose_columns(reading *reading, size_t file_column) {
  const table *table = reading->table;
  const stoker_pack_options *options = reading->options;
  size_t column;
  for (size_t i = 0; i < options->label_column_count; i++) {
    TRY(table_named_column(table, options->label_columns[i], &column, reading->error));
    add_column(reading, column);
  }
  if (reading->count)
    return STOKER_OK;

  for (const char *const *name = LABEL_NAMES; *name; name++) {
    TRY(table_find_column(table, *name, &column, reading->error));
    if (column != TABLE_NO_COLUMN && column != file_column)
      add_column(reading, column);
  }
  bool are_named = reading->count;
  for (column = 0; column < table_columns(table) && !are_named; column++)
    if (column != file_column && !is_unnamed(table_column_name(table, column)))
      reading->columns[reading->count++] = column;
  if (reading->count == 1 ||
      (reading->count && !are_named &&
       (options->label_type == STOKER_LABELS_NUMBERS || are_all_flags(reading))))
    return STOKER_OK;
  return REJECT(reading->error, "its columns are %s, and %s. Give one or more with --label-column.",
                table_list_columns(table, &(examples){0}),
                reading->count ? "several of them could be the labels"
                               : "none seems to be the labels");
}

/* ---- Classes or numbers ---- */

/* All of LABEL_NAMES but "target", which is as usual for a quantity. */
static bool is_named_for_classes(const char *name) {
  return strcasestr(name, "label") || strcasestr(name, "class") || strcasestr(name, "category") ||
         strcasecmp(name, "tags") == 0;
}

/* "1.00E+01" is none. What isn't a number counts as a fraction, to be named when it is read as one.
 */
static stoker_status find_fraction(const reading *reading, size_t column, bool *has_fraction) {
  size_t rows = table_rows(reading->table);
  double *numbers = calloc(rows + 1, sizeof *numbers);
  if (!numbers)
    return FAIL_MEMORY(reading->error);
  *has_fraction = table_numbers(reading->table, column, numbers, NULL) != STOKER_OK;
  for (size_t row = 0; row < rows; row++)
    *has_fraction |= !isnan(numbers[row]) && numbers[row] != floor(numbers[row]);
  free(numbers);
  return STOKER_OK;
}

/* Codes such as 1.1 and 1.10 would become one number. */
static stoker_status refuse_codes(const reading *reading, size_t column, name_list *cells) {
  const table *table = reading->table;
  for (size_t row = 0; row < table_rows(table); row++)
    TRY(name_list_add(cells, table_cell(table, row, column), reading->error));
  for (size_t i = 0; i < name_list_count(cells); i++) {
    enum { LONGEST_CODE = 32 };
    const char *cell = name_list_names(cells)[i];
    char shorter[LONGEST_CODE];
    snprintf(shorter, sizeof shorter, "%s", cell);
    for (size_t size = strlen(shorter); has_point(shorter) && shorter[--size] == '0';) {
      shorter[size] = '\0';
      if (name_list_find(cells, shorter) >= 0)
        return REJECT(
            reading->error,
            "%s and %s in the column \"%s\" could be two classes or one number. " SAY_WHICH,
            shorter, cell, table_column_name(table, column));
    }
  }
  return STOKER_OK;
}

static stoker_status guess_form(const reading *reading, size_t column, label_form *form) {
  const table *table = reading->table;
  const char *name = table_column_name(table, column);
  column_kind kind = table_column_kind(table, column);
  const char *comma = kind == COLUMN_NUMBERS ? find_cell(table, column, has_comma) : NULL;
  bool has_marks = comma || (kind == COLUMN_NUMBERS && find_cell(table, column, has_point));
  if (comma && is_named_for_classes(name))
    return REJECT(
        reading->error,
        "\"%s\" in the column \"%s\" could be a number or a list of classes. Say which with "
        "--label-type numbers or --label-separator , (label_type= or label_separator= in Python).",
        comma, name);
  bool has_fraction = false;
  if (has_marks)
    TRY(find_fraction(reading, column, &has_fraction));
  if (has_fraction && is_named_for_classes(name)) {
    name_list cells = {0};
    stoker_status status = refuse_codes(reading, column, &cells);
    name_list_free(&cells);
    TRY(status);
  }
  *form = has_fraction ? FORM_NUMBERS : FORM_NAMES;
  if (has_fraction || kind == COLUMN_TEXT || find_cell(table, column, has_leading_zero) ||
      (!has_marks && reading->count == 1 && (is_named_for_classes(name) || are_all_flags(reading))))
    return STOKER_OK;
  return REJECT(
      reading->error,
      "the column \"%s\" has whole numbers, which could name classes or be targets. " SAY_WHICH,
      name);
}

static stoker_status choose_form(const reading *reading, label_form *form) {
  const stoker_pack_options *options = reading->options;
  *form = options->label_type == STOKER_LABELS_NUMBERS   ? FORM_NUMBERS
          : reading->count > 1 && are_all_flags(reading) ? FORM_FLAGS
                                                         : FORM_NAMES;
  if (*form != FORM_NAMES || options->label_type != STOKER_LABELS_AUTO || options->label_separator)
    return STOKER_OK;

  /* Whole numbers beside fractions are targets too. */
  bool is_seen[FORM_NUMBERS + 1] = {false};
  stoker_status doubt = STOKER_OK;
  for (size_t i = 0; i < reading->count; i++) {
    stoker_status status = guess_form(reading, reading->columns[i], form);
    is_seen[*form] |= status == STOKER_OK;
    doubt = status == STOKER_OK ? doubt : status;
  }
  if (is_seen[FORM_NAMES] && is_seen[FORM_NUMBERS])
    return REJECT(reading->error, "some of its label columns hold names, and some numbers. Choose "
                                  "columns of one kind with --label-column.");
  *form = is_seen[FORM_NUMBERS] ? FORM_NUMBERS : FORM_NAMES;
  return is_seen[FORM_NUMBERS] ? STOKER_OK : doubt;
}

/* ---- The values ---- */

static stoker_status end_row(const reading *reading, size_t end) {
  return buffer_append(&reading->labels->ends, &end, sizeof end, reading->error);
}

static stoker_status refuse_empty(const reading *reading) {
  return REJECT(reading->error,
                "the column \"%s\" has no label in any row. Give another with --label-column, or "
                "pack without --labels.",
                table_column_name(reading->table, reading->columns[0]));
}

static stoker_status copy_numbers(const reading *reading, size_t place, double *numbers) {
  const table *table = reading->table;
  size_t column = reading->columns[place];
  TRY(table_numbers(table, column, numbers, reading->error));
  for (size_t row = 0; row < table_rows(table); row++) {
    if (fabs(numbers[row]) > FLT_MAX)
      return REJECT(reading->error, "line %zu: %s is too large for a float32",
                    table_line(table, row), table_cell(table, row, column));
    ((float *)reading->labels->values.data)[row * reading->count + place] = (float)numbers[row];
  }
  return STOKER_OK;
}

static stoker_status read_numbers(const reading *reading) {
  table_labels *labels = reading->labels;
  size_t rows = table_rows(reading->table), row_size = reading->count * sizeof(float);
  labels->field = (stoker_field){.type = STOKER_FIELD_ARRAY,
                                 .dtype = STOKER_DTYPE_FLOAT32,
                                 .ndim = reading->count > 1,
                                 .shape = {(int64_t)reading->count}};
  TRY(buffer_reserve(&labels->values, rows * row_size, reading->error));
  for (size_t row = 0; row < rows; row++)
    TRY(end_row(reading, labels->values.size += row_size));
  double *numbers = calloc(rows + 1, sizeof *numbers);
  stoker_status status = numbers ? STOKER_OK : FAIL_MEMORY(reading->error);
  for (size_t i = 0; i < reading->count && status == STOKER_OK; i++)
    status = copy_numbers(reading, i, numbers);
  free(numbers);
  TRY(status);
  for (size_t i = 0; i < rows * reading->count; i++)
    if (!isnan(((const float *)labels->values.data)[i]))
      return STOKER_OK;
  return refuse_empty(reading);
}

static stoker_status read_flags(const reading *reading) {
  const table *table = reading->table;
  table_labels *labels = reading->labels;
  for (size_t i = 0; i < reading->count; i++) {
    const char *name = table_column_name(table, reading->columns[i]);
    if (name_list_find(&labels->classes, name) >= 0)
      return REJECT(reading->error, "two of its columns are named \"%s\"", name);
    TRY(name_list_add(&labels->classes, name, reading->error));
  }
  for (size_t row = 0; row < table_rows(table); row++) {
    for (uint32_t place = 0; place < reading->count; place++)
      if (says_yes(table_cell(table, row, reading->columns[place])))
        TRY(buffer_append(&labels->values, &place, sizeof place, reading->error));
    TRY(end_row(reading, labels->values.size));
  }
  return STOKER_OK;
}

typedef stoker_status name_visitor(const reading *reading, const char *name);

/* So that 1, +1 and 1.0 are one class. It keeps the digits, which a double might not hold. */
static stoker_status write_whole_number(reading *reading, const char *part, const char *end) {
  const char *digits = part + strcspn(part, "0123456789.,");
  size_t size = MIN(strspn(digits, "0123456789"), (size_t)(end - digits));
  if (size == 0 || *digits == '0')
    return buffer_append(&reading->name, "0", 1, reading->error);
  if (digits != part && *part != '+')
    TRY(buffer_append(&reading->name, "-", 1, reading->error));
  return buffer_append(&reading->name, digits, size, reading->error);
}

static stoker_status visit_part(reading *reading, const char *part, const char *end, bool is_number,
                                name_visitor *visit) {
  while (part < end && *part == ' ')
    part++;
  while (part < end && end[-1] == ' ')
    end--;
  if (part == end || (is_number && part + strcspn(part, "0123456789") >= end))
    return STOKER_OK;
  reading->name.size = 0;
  TRY(is_number ? write_whole_number(reading, part, end)
                : buffer_append(&reading->name, part, end - part, reading->error));
  TRY(buffer_append(&reading->name, "", 1, reading->error));
  const char *name = (const char *)reading->name.data;
  return reading->skips_minus_one && strcmp(name, "-1") == 0 ? STOKER_OK : visit(reading, name);
}

static stoker_status visit_names(reading *reading, size_t row, name_visitor *visit) {
  const char *separator = reading->options->label_separator;
  for (size_t i = 0; i < reading->count; i++) {
    const char *part = table_cell(reading->table, row, reading->columns[i]);
    for (const char *end; separator && (end = strstr(part, separator));
         part = end + strlen(separator))
      TRY(visit_part(reading, part, end, reading->are_numbered[i], visit));
    TRY(visit_part(reading, part, part + strlen(part), reading->are_numbered[i], visit));
  }
  return STOKER_OK;
}

static stoker_status note_class(const reading *reading, const char *name) {
  TRY(name_list_add(&reading->labels->classes, name, reading->error));
  return check_class_count("label", name_list_count(&reading->labels->classes), reading->error);
}

static size_t row_start(const table_labels *labels, size_t row) {
  return row ? ((const size_t *)labels->ends.data)[row - 1] : 0;
}

static stoker_status add_place(const reading *reading, const char *name) {
  uint32_t place = name_list_find(&reading->labels->classes, name);
  return buffer_append(&reading->labels->values, &place, sizeof place, reading->error);
}

static int compare_places(const void *left, const void *right) {
  uint32_t a = load_u32(left), b = load_u32(right);
  return (a > b) - (a < b);
}

/* Sorts the row and drops its repeats, so that equal rows have equal bytes. */
static void tidy_row(table_labels *labels, size_t row) {
  size_t start = row_start(labels, row), kept = 0;
  uint32_t *places = (uint32_t *)(labels->values.data + start);
  size_t count = (labels->values.size - start) / sizeof *places;
  qsort(places, count, sizeof *places, compare_places);
  for (size_t i = 0; i < count; i++)
    if (!kept || places[i] != places[kept - 1])
      places[kept++] = places[i];
  labels->values.size = start + kept * sizeof *places;
}

static stoker_status list_classes(reading *reading) {
  name_list_free(&reading->labels->classes);
  for (size_t row = 0; row < table_rows(reading->table); row++)
    TRY(visit_names(reading, row, note_class));
  name_list_sort(&reading->labels->classes, 0, BY_VALUE);
  return STOKER_OK;
}

/* It is a class where it has 1 alone for its opposite, or has other negative numbers beside it. */
static bool is_minus_one_a_gap(const reading *reading) {
  const name_list *classes = &reading->labels->classes;
  return reading->count == 1 && reading->are_numbered[0] &&
         reading->options->label_type == STOKER_LABELS_AUTO && name_list_find(classes, "-1") == 0 &&
         !(name_list_count(classes) == 2 && name_list_find(classes, "1") == 1);
}

static stoker_status read_names(reading *reading) {
  for (size_t i = 0; i < reading->count; i++)
    reading->are_numbered[i] =
        table_column_kind(reading->table, reading->columns[i]) == COLUMN_INTEGERS &&
        !find_cell(reading->table, reading->columns[i], has_leading_zero);
  TRY(list_classes(reading));
  reading->skips_minus_one = is_minus_one_a_gap(reading);
  if (reading->skips_minus_one)
    TRY(list_classes(reading));
  if (name_list_count(&reading->labels->classes) == 0)
    return refuse_empty(reading);
  for (size_t row = 0; row < table_rows(reading->table); row++) {
    TRY(visit_names(reading, row, add_place));
    tidy_row(reading->labels, row);
    TRY(end_row(reading, reading->labels->values.size));
  }
  return STOKER_OK;
}

static stoker_status read_labels(reading *reading, size_t file_column) {
  table_labels *labels = reading->labels;
  label_form form;
  TRY(choose_columns(reading, file_column));
  TRY(choose_form(reading, &form));
  TRY(buffer_reserve(&labels->values, 0, reading->error));
  if (form == FORM_NUMBERS)
    return read_numbers(reading);
  TRY(form == FORM_FLAGS ? read_flags(reading) : read_names(reading));
  bool is_single = reading->count == 1 && !reading->options->label_separator;
  labels->field = (stoker_field){.type = is_single ? STOKER_FIELD_CLASS : STOKER_FIELD_CLASSES,
                                 .classes = name_list_names(&labels->classes),
                                 .class_count = name_list_count(&labels->classes)};
  return STOKER_OK;
}

stoker_status table_labels_read(table_labels *labels, const table *table, size_t file_column,
                                const stoker_pack_options *options, stoker_error *error) {
  reading reading = {.table = table,
                     .options = options,
                     .labels = labels,
                     .error = error,
                     .columns = calloc(table_columns(table), sizeof(size_t)),
                     .are_numbered = calloc(table_columns(table), sizeof(bool))};
  stoker_status status = reading.columns && reading.are_numbered
                             ? read_labels(&reading, file_column)
                             : FAIL_MEMORY(error);
  buffer_free(&reading.name);
  free(reading.are_numbered);
  free(reading.columns);
  return status;
}

byte_span table_labels_of(const table_labels *labels, size_t row) {
  size_t start = row_start(labels, row);
  return (byte_span){labels->values.data + start, row_start(labels, row + 1) - start};
}

void table_labels_free(table_labels *labels) {
  name_list_free(&labels->classes);
  buffer_free(&labels->values);
  buffer_free(&labels->ends);
}
