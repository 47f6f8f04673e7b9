#include "pack/label_rows.h"

#include <math.h>
#include <stdlib.h>
#include <strings.h>

#include "io/io.h"
#include "pack/containers/lone_file.h"
#include "pack/label_classes.h"
#include "pack/label_scope.h"

enum { SAMPLED_ROWS = 1000 };

/* They help to find the header. */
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
  size_t split_column; /* that says which split each row is of, or TABLE_NO_COLUMN */
  split_set splits;    /* in which the names count that don't tell their own */
  uint8_t *marks;      /* one for each image */
  stoker_error *error;
} matching;

static const char *key_of(const matching *matching, size_t image) {
  return folder_key(matching->root, image_entries(matching->images)[image].file->path);
}

static stoker_status parse_table(matching *matching, byte_span bytes) {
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

static stoker_status open_table(matching *matching, byte_span bytes) {
  byte_buffer room = {0};
  stoker_status status = lone_file_unpack(&bytes, &room, matching->error);
  if (status == STOKER_OK)
    status = parse_table(matching, bytes);
  else
    error_prepend(matching->error, "%s: ", matching->reporter->options->labels);
  buffer_free(&room);
  return status;
}

/* ---- The column of file names ---- */

static name_match match_cell(const matching *matching, size_t row, size_t column) {
  return name_index_find(&matching->index, table_cell(matching->table, row, column), ALL_SPLITS);
}

typedef struct {
  size_t score;     /* by the different images that it names */
  size_t closeness; /* of those names, to decide between columns that agree */
} rating;

/* Row numbers and labels can fit numbered files by chance, and names with extensions can't. */
static rating rate_column(const matching *matching, size_t column, size_t stride) {
  enum { WITH_EXTENSION = 2, LIKELY_COLUMN = 4 };
  const table *table = matching->table;
  memset(matching->marks, 0, image_count(matching->images));
  rating rating = {0};
  for (size_t row = 0; row < table_rows(table); row += stride) {
    name_match match = match_cell(matching, row, column);
    if (match.quality && !matching->marks[match.item]) {
      matching->marks[match.item] = true;
      rating.score += name_claims_image(table_cell(table, row, column)) ? WITH_EXTENSION : 1;
      rating.closeness += match.quality;
    }
  }
  if (!table_is_index_or_label(table, column, matching->reporter->options))
    rating.score *= LIKELY_COLUMN;
  return rating;
}

static size_t find_best_column(const matching *matching, size_t stride, rating *ratings) {
  size_t best = 0;
  for (size_t column = 0; column < table_columns(matching->table); column++) {
    rating own = ratings[column] = rate_column(matching, column, stride);
    if (own.score > ratings[best].score ||
        (own.score == ratings[best].score && own.closeness > ratings[best].closeness))
      best = column;
  }
  return best;
}

static bool share_stem(const char *a, const char *b) {
  a = strrchr(a, '/') ? strrchr(a, '/') + 1 : a;
  b = strrchr(b, '/') ? strrchr(b, '/') + 1 : b;
  return stem_length(a) == stem_length(b) && strncmp(a, b, stem_length(a)) == 0;
}

/* Whether a row's two cells mean different images. One that fits several may mean the other's. */
static bool disagree(const matching *matching, size_t column, size_t other, size_t stride) {
  for (size_t row = 0; row < table_rows(matching->table); row += stride) {
    name_match a = match_cell(matching, row, column), b = match_cell(matching, row, other);
    bool are_clear = a.item == a.rival && b.item == b.rival;
    if (a.quality && b.quality && a.item != b.item &&
        (are_clear || !share_stem(key_of(matching, a.item), key_of(matching, b.item))))
      return true;
  }
  return false;
}

static stoker_status choose_file_column(matching *matching, rating *ratings) {
  const table *table = matching->table;
  size_t stride = table_rows(table) / SAMPLED_ROWS + 1;
  size_t best = find_best_column(matching, stride, ratings);
  if (!ratings[best].score && stride > 1) {
    stride = 1;
    best = find_best_column(matching, stride, ratings);
  }
  if (!ratings[best].score)
    return FAIL(matching->error, STOKER_ERROR_SOURCE,
                "none of its columns (%s) names an image in %s, such as %s",
                table_list_columns(table, &(examples){0}), matching->root->shown,
                key_of(matching, 0));
  /* A few missing files must not decide, so three quarters of the best score is a tie. */
  for (size_t column = 0; column < table_columns(table); column++)
    if (column != best && 4 * ratings[column].score >= 3 * ratings[best].score &&
        disagree(matching, best, column, stride))
      return FAIL(matching->error, STOKER_ERROR_SOURCE,
                  "its columns \"%s\" and \"%s\" both name images. Choose one with --file-column.",
                  table_column_name(table, best), table_column_name(table, column));
  matching->file_column = best;
  return STOKER_OK;
}

static stoker_status find_file_column(matching *matching) {
  rating *ratings = calloc(table_columns(matching->table), sizeof *ratings);
  stoker_status status =
      ratings ? choose_file_column(matching, ratings) : FAIL_MEMORY(matching->error);
  free(ratings);
  return status;
}

static bool is_position(const char *name) {
  return !name[strspn(name, "0123456789")];
}

/* What was taken for the header is a row if it names an image, unless options use its names. */
static void check_header(const matching *matching, size_t column) {
  const stoker_pack_options *options = matching->reporter->options;
  if (!table_has_header(matching->table) || column >= table_columns(matching->table))
    return;
  const char *heading = table_column_name(matching->table, column);
  bool is_header = !name_index_find(&matching->index, heading, ALL_SPLITS).quality;
  for (size_t i = 0; i < options->label_column_count; i++)
    is_header |= !is_position(options->label_columns[i]);
  for (const char *const *name = FILE_NAMES; *name; name++)
    is_header |= strcasecmp(heading, *name) == 0;
  if (!is_header)
    table_demote_header(matching->table);
}

static stoker_status read_columns(matching *matching) {
  const stoker_pack_options *options = matching->reporter->options;
  const char *given = options->file_column;
  if (given) {
    if (is_position(given))
      check_header(matching, strtoul(given, NULL, 10) - 1);
    TRY(table_named_column(matching->table, given, &matching->file_column, matching->error));
  } else {
    TRY(find_file_column(matching));
    check_header(matching, matching->file_column);
  }
  return table_labels_read(matching->labels, matching->table, matching->file_column, options,
                           matching->error);
}

/* ---- The splits that the rows are about ---- */

static bool names_splits(const table *table, size_t column) {
  for (size_t row = 0; row < table_rows(table); row++)
    if (!split_named(table_cell(table, row, column)))
      return false;
  return true;
}

static stoker_status choose_splits(matching *matching) {
  const table *table = matching->table;
  scope_tally tally = {0};
  for (size_t row = 0; row < table_rows(table); row++)
    if (!split_of_path(table_cell(table, row, matching->file_column)))
      scope_count(&tally, match_cell(matching, row, matching->file_column).splits);
  for (size_t column = 0; scope_has_overlap(&tally) && column < table_columns(table); column++)
    if (names_splits(table, column)) {
      matching->split_column = column;
      return STOKER_OK;
    }
  return scope_choose(&tally, matching->reporter->options->labels, matching->root, matching->images,
                      matching->reporter, &matching->splits, matching->error);
}

/* ---- The rows ---- */

static name_match match_row(const matching *matching, size_t row) {
  const char *name = table_cell(matching->table, row, matching->file_column);
  split_set splits = matching->splits;
  if (matching->split_column != TABLE_NO_COLUMN)
    splits = only_split(split_named(table_cell(matching->table, row, matching->split_column)));
  return name_index_find(&matching->index, name, split_of_path(name) ? ALL_SPLITS : splits);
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
  TRY(choose_splits(matching));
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
  TRY(table_classes_review(matching->labels, matching->images, reporter, error));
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
                       .split_column = TABLE_NO_COLUMN,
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
