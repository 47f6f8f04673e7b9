/* A label table: by itself, and as the labels of a folder, with several options. */
#include <stdlib.h>

#include "pack/table/table.h"
#include "scratch.h"
#include "sources.h"

static const stoker_pack_options OPTIONS[TABLE_WAYS - 1] = {
    {.label_type = STOKER_LABELS_AUTO},
    {.label_type = STOKER_LABELS_NUMBERS},
    {.label_type = STOKER_LABELS_CLASSES,
     .label_separator = " ",
     .label_columns = (const char *const[]){"label"},
     .label_column_count = 1}};

static void read_column(const table *table, size_t column) {
  size_t found;
  table_find_column(table, table_column_name(table, column), &found, NULL);
  double *values = test_allocate(table_rows(table) * sizeof *values);
  column_kind kind = table_column_kind(table, column);
  CHECK(table_numbers(table, column, values, NULL) == STOKER_OK || kind != COLUMN_INTEGERS);
  free(values);
}

static void read_table(byte_span file) {
  table *table;
  stoker_status status = table_parse(file, "t.csv", (const char *[]){"Foto"}, 1, &table, NULL);
  CHECK(status == STOKER_OK || status == STOKER_ERROR_SOURCE);
  if (status != STOKER_OK)
    return;
  CHECK(table_rows(table) > 0 && table_columns(table) > 0);
  if (table_has_header(table) && file.size % 2)
    table_demote_header(table);
  CHECK(table_line(table, table_rows(table) - 1) >= table_rows(table));
  for (size_t column = 0; column < table_columns(table); column++)
    read_column(table, column);
  table_close(table);
}

void try_table(int way, uint8_t *file, size_t size) {
  if (way == 0) {
    read_table((byte_span){file, size});
    return;
  }
  static const char *const pictures[] = {"photos/a.jpg", "photos/b.png", "photos/007.jpg",
                                         "photos/more/a.jpg"};
  short_path folder = scratch_path("photos"), labels = scratch_path("labels.csv");
  if (!exists(folder.text))
    for (size_t i = 0; i < COUNT_OF(pictures); i++)
      write_text(scratch_path(pictures[i]).text, "a picture");
  write_file(labels.text, file, size);
  stoker_pack_options options = OPTIONS[way - 1];
  options.labels = labels.text;
  read_source(folder.text, options);
}

void add_table_seeds(uint8_t first) {
  static const char *const tables[] = {
      "file,label\n007,caf\xC3\xA9\nb,1e3\na.jpg,cat dog\n",
      "\"sep=:\"\r\nfile:label\r\n=\"007\":caf\xE9\r\n\"b\":\"a,\r\n\"\"b\"\"\"\r\n\x1A",
      "Labels, March\n\nFoto;x;y\na.jpg;1,5;1.000,25\nb.png;NA;-3\nmore\\a.jpg;2;1'000\n",
      "\xEF\xBB\xBFid\tcat\tdog\tsplit\n7\t1\t0\ttrain\nB.PNG\t0\t1\tval\n",
      "a.jpg 3\nb.png 4\nmore/a.jpg 3\n"};
  byte_buffer wide = {0};
  test_append(&wide, "\xFF\xFE", 2);
  for (const char *letter = tables[COUNT_OF(tables) - 1]; *letter; letter++)
    test_append(&wide, (char[]){*letter, 0}, 2);
  add_seed(first, wide);
  for (size_t i = 0; i < TABLE_WAYS * COUNT_OF(tables); i++) {
    byte_buffer text = {0};
    test_append(&text, tables[i / TABLE_WAYS], strlen(tables[i / TABLE_WAYS]));
    add_seed(first + i % TABLE_WAYS, text);
  }
}
