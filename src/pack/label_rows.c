#include "pack/label_rows.h"

#include <math.h>
#include <stdlib.h>
#include <strings.h>

#include "io/io.h"
#include "pack/file_names.h"
#include "pack/name_index.h"

enum { SAMPLED_ROWS = 1000 };

/* The likelier come first. */
static const char *const FILE_NAMES[] = {"file",  "filename",   "path",       "filepath",
                                         "image", "image_name", "image_path", "image_id",
                                         "img",   "name",       "id",         NULL};

typedef struct {
  const folder *root;
  image_list *images;
  const reporter *reporter;
  table_labels *labels;
  table *table;
  name_index index;
  size_t file_column;
  uint8_t *marks; /* one for each image */
  stoker_error *error;
} matching;

static const char *key_of(const matching *matching, size_t image) {
  return folder_key(matching->root, image_entries(matching->images)[image].file->path);
}

static stoker_status open_table(matching *matching, byte_span bytes) {
  const stoker_pack_options *options = matching->reporter->options;
  name_list hints = {0};
  stoker_status status = name_list_add_all(&hints, options->label_columns,
                                           options->label_column_count, matching->error);
  if (status == STOKER_OK && options->file_column)
    status = name_list_add(&hints, options->file_column, matching->error);
  const char *const *usual[] = {FILE_NAMES, LABEL_NAMES};
  for (size_t i = 0; i < COUNT_OF(usual); i++)
    for (const char *const *name = usual[i]; *name && status == STOKER_OK; name++)
      status = name_list_add(&hints, *name, matching->error);
  if (status == STOKER_OK)
    status = table_parse(bytes, options->labels, name_list_names(&hints), name_list_count(&hints),
                         &matching->table, matching->error);
  name_list_free(&hints);
  return status;
}

/* ---- The column of file names ---- */

/* How many different images the column names, in every `stride`th row. */
static size_t count_named(const matching *matching, size_t column, size_t stride) {
  memset(matching->marks, 0, image_count(matching->images));
  size_t count = 0;
  for (size_t row = 0; row < table_rows(matching->table); row += stride) {
    name_match match = name_index_find(&matching->index, table_cell(matching->table, row, column));
    if (match.quality && !matching->marks[match.item]) {
      matching->marks[match.item] = true;
      count++;
    }
  }
  return count;
}

typedef struct {
  size_t column, rival, named;
} candidate;

static void consider(const matching *matching, size_t column, size_t stride, candidate *best) {
  size_t named = count_named(matching, column, stride);
  if (named > best->named)
    *best = (candidate){column, column, named};
  else if (named && named == best->named)
    best->rival = column;
}

/* Its name decides where that is a usual one, since an index or a label may fit files too. */
static stoker_status find_by_sample(matching *matching, size_t stride, candidate *best) {
  const table *table = matching->table;
  for (const char *const *name = FILE_NAMES; *name; name++) {
    size_t column;
    TRY(table_find_column(table, *name, &column, matching->error));
    if (column != TABLE_NO_COLUMN)
      consider(matching, column, stride, best);
  }
  best->rival = best->column;
  bool is_named = best->named;
  for (size_t column = 0; column < table_columns(table) && !is_named; column++)
    consider(matching, column, stride, best);
  return STOKER_OK;
}

static stoker_status find_file_column(matching *matching) {
  const table *table = matching->table;
  const char *given = matching->reporter->options->file_column;
  if (given)
    return table_named_column(table, given, &matching->file_column, matching->error);
  candidate best = {0};
  TRY(find_by_sample(matching, table_rows(table) / SAMPLED_ROWS + 1, &best));
  if (!best.named)
    TRY(find_by_sample(matching, 1, &best));
  if (!best.named)
    return FAIL(matching->error, STOKER_ERROR_SOURCE,
                "none of its columns (%s) names an image in %s, such as %s",
                table_list_columns(table, &(examples){0}), matching->root->shown,
                key_of(matching, 0));
  if (best.rival != best.column)
    return FAIL(matching->error, STOKER_ERROR_SOURCE,
                "its columns \"%s\" and \"%s\" both name images. Choose one with --file-column.",
                table_column_name(table, best.column), table_column_name(table, best.rival));
  matching->file_column = best.column;
  return STOKER_OK;
}

static stoker_status read_columns(matching *matching) {
  TRY(find_file_column(matching));
  const char *heading = table_column_name(matching->table, matching->file_column);
  const stoker_pack_options *options = matching->reporter->options;
  if (table_has_header(matching->table) && !options->file_column && !options->label_column_count &&
      name_index_find(&matching->index, heading).quality) {
    bool is_usual = false;
    for (const char *const *name = FILE_NAMES; *name; name++)
      is_usual |= strcasecmp(heading, *name) == 0;
    if (!is_usual)
      table_demote_header(matching->table);
  }
  return table_labels_read(matching->labels, matching->table, matching->file_column, options,
                           matching->error);
}

/* ---- The rows ---- */

static name_match match_row(const matching *matching, size_t row) {
  return name_index_find(&matching->index, table_cell(matching->table, row, matching->file_column));
}

static bool is_root_name(const char *root, byte_span name) {
  const char *slash = strrchr(root, '/'), *own = slash ? slash + 1 : root;
  return name.size && strlen(own) == name.size &&
         strncasecmp(own, (const char *)name.data, name.size) == 0;
}

static bool have_same_labels(const matching *matching, size_t a, size_t b) {
  byte_span left = table_labels_of(matching->labels, a),
            right = table_labels_of(matching->labels, b);
  return left.size == right.size && memcmp(left.data, right.data, left.size) == 0;
}

typedef struct {
  char *root;      /* its absolute path */
  bool names_root; /* some rows have the root's name in front, so those with another mean others */
  examples lost, unclear, conflicting;
  size_t used;
} tally;

static name_match match_within_root(const matching *matching, const tally *tally, size_t row) {
  name_match match = match_row(matching, row);
  if (tally->names_root && match.outer.size && !is_root_name(tally->root, match.outer))
    match.quality = 0;
  return match;
}

static void take_row(matching *matching, tally *tally, size_t row) {
  const table *table = matching->table;
  const char *name = table_cell(table, row, matching->file_column);
  name_match match = match_within_root(matching, tally, row);
  image_entry *image = &image_entries(matching->images)[match.item];
  if (match.quality && match.rival != match.item) {
    examples_add(&tally->unclear, "line %zu (%s fits %s and %s)", table_line(table, row), name,
                 key_of(matching, match.item), key_of(matching, match.rival));
  } else if (!match.quality || match.quality + 1 < matching->marks[match.item]) {
    examples_add(&tally->lost, "line %zu (%s)", table_line(table, row), name);
  } else if (image->label < 0) {
    image->label = (int64_t)row;
    tally->used++;
  } else if (!have_same_labels(matching, image->label, row) && !image->flaw) {
    image->flaw = FLAW_CONFLICTING_ROWS;
    examples_add(&tally->conflicting, "%s (lines %zu and %zu)", key_of(matching, match.item),
                 table_line(table, image->label), table_line(table, row));
  }
}

/* A row that fits an image much worse than another row does is taken to mean a different file. */
static stoker_status match_rows(matching *matching, tally *tally) {
  size_t rows = table_rows(matching->table);
  for (size_t row = 0; row < rows && !tally->names_root; row++)
    tally->names_root = is_root_name(tally->root, match_row(matching, row).outer);
  memset(matching->marks, 0, image_count(matching->images));
  for (size_t row = 0; row < rows; row++) {
    name_match match = match_within_root(matching, tally, row);
    if (match.item == match.rival)
      matching->marks[match.item] = MAX(matching->marks[match.item], match.quality);
  }
  for (size_t row = 0; row < rows; row++)
    take_row(matching, tally, row);

  if (tally->used == 0 && tally->unclear.count)
    return FAIL(matching->error, STOKER_ERROR_SOURCE,
                "its names each fit several images: %s. Give the one folder that it is about as "
                "the source.",
                examples_text(&tally->unclear));
  if (tally->used == 0)
    return FAIL(matching->error, STOKER_ERROR_SOURCE,
                "none of its rows names an image in %s, such as %s: %s", matching->root->shown,
                key_of(matching, 0), examples_text(&tally->lost));
  return STOKER_OK;
}

static bool is_missing(const table_labels *labels, size_t row) {
  byte_span value = table_labels_of(labels, row);
  bool has_gap = labels->field.type == STOKER_FIELD_CLASS && value.size == 0;
  for (size_t i = 0; labels->field.type == STOKER_FIELD_ARRAY && i < value.size / sizeof(float);
       i++)
    has_gap |= isnan(((const float *)value.data)[i]) != 0;
  return has_gap;
}

static void flag_images(const matching *matching) {
  examples gaps = {0};
  for (size_t i = 0; i < image_count(matching->images); i++) {
    image_entry *image = &image_entries(matching->images)[i];
    if (image->label < 0)
      image->flaw = FLAW_NO_ROW;
    else if (!image->flaw && is_missing(matching->labels, image->label))
      examples_add(&gaps, "line %zu (%s)", table_line(matching->table, image->label),
                   key_of(matching, i));
  }
  if (gaps.count)
    report_warning(matching->reporter, "the label is missing, and so is %s, in %zu row%s: %s",
                   matching->labels->field.type == STOKER_FIELD_CLASS ? "-1" : "NaN", gaps.count,
                   plural(gaps.count, "s"), examples_text(&gaps));
}

static stoker_status assign(matching *matching, byte_span bytes, tally *tally) {
  const reporter *reporter = matching->reporter;
  stoker_error *error = matching->error;
  TRY(open_table(matching, bytes));
  for (size_t i = 0; i < image_count(matching->images); i++)
    TRY(name_index_add(&matching->index, key_of(matching, i), stem_length(key_of(matching, i)), i,
                       error));
  name_index_finish(&matching->index);

  stoker_status status = read_columns(matching);
  if (status == STOKER_OK)
    status = match_rows(matching, tally);
  /* The table's own messages name it already. */
  const char *path = reporter->options->labels;
  if (status != STOKER_OK && error && strncmp(error->message, path, strlen(path)) != 0)
    error_prepend(error, "%s: ", path);
  TRY(status);
  flag_images(matching);
  TRY(report_examples(reporter, &tally->lost, "row", "without a file", error));
  TRY(report_examples(reporter, &tally->unclear, "row", "that could mean several files", error));
  return report_examples(reporter, &tally->conflicting, "file", "with rows that disagree", error);
}

stoker_status labels_assign(byte_span bytes, const folder *root, image_list *images,
                            const reporter *reporter, table_labels *labels, stoker_error *error) {
  matching matching = {.root = root,
                       .images = images,
                       .reporter = reporter,
                       .labels = labels,
                       .marks = malloc(image_count(images)),
                       .error = error};
  char *absolute = path_absolute(root->shown);
  tally tally = {.root = absolute ? path_tidy(absolute) : NULL};
  stoker_status status =
      matching.marks && tally.root ? assign(&matching, bytes, &tally) : FAIL_MEMORY(error);
  table_close(matching.table);
  name_index_free(&matching.index);
  free(matching.marks);
  free(tally.root);
  free(absolute);
  return status;
}
