/* The reader of label tables. The Python tests write the usual forms with Python's csv. */
#include "harness.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "pack/table/table.h"

/* NULL if it is refused. */
static table *try_parse(const void *bytes, size_t size) {
  static const char *const names[] = {"Foto"};
  uint8_t *copy = memcpy(test_allocate(size + !size), bytes, size);
  table *parsed;
  stoker_status status =
      table_parse((byte_span){copy, size}, "t.csv", names, 1, &parsed, &last_error);
  free(copy);
  assert_int_equal(status, parsed ? STOKER_OK : STOKER_ERROR_SOURCE);
  return parsed;
}

static table *parse(const char *text) {
  name_case("%s", text);
  table *parsed = try_parse(text, strlen(text));
  expect_ok(parsed ? STOKER_OK : STOKER_ERROR_SOURCE);
  return parsed;
}

/* `expected` has the names and then the rows, with "|" after each cell and "/" after each row. */
static void expect_cells(const char *text, const char *expected) {
  table *parsed = parse(text);
  byte_buffer shown = {0};
  for (size_t row = 0; row <= table_rows(parsed); row++) {
    for (size_t column = 0; column < table_columns(parsed); column++) {
      const char *cell =
          row ? table_cell(parsed, row - 1, column) : table_column_name(parsed, column);
      test_append(&shown, cell, strlen(cell));
      test_append(&shown, "|", 1);
    }
    test_append(&shown, "/", 1);
  }
  test_append(&shown, "", 1);
  assert_string_equal((char *)shown.data, expected);
  buffer_free(&shown);
  table_close(parsed);
}

static void test_untidy_forms_give_the_clean_table(void **state) {
  (void)state;
  static const char *const forms[] = {
      "file,label\n007,caf\xC3\xA9\nNA,1e3",
      "file;label\r007;caf\xE9\rNA;1e3\r\x1A",
      "file|label\n007|caf\xE9\nNA|1e3\n",
      "file label\n007 caf\xE9\nNA 1e3\n",
      "\"sep=:\"\r\nfile:label\r\n007:caf\xE9\r\nNA:1e3\r\n",
      " file , \"label\" \n=\"007\", caf\xC3\xA9\xC2\xA0\n\" NA\",1e3\n",
      ",,,\n,file,label,\n,007,caf\xE9,\n,,,\n,NA,1e3,\n",
      "Labels, March\n\nfile;label\n007;caf\xE9\nNA;1e3\n",
      "Made by:,Ann\nfile,label\n007,caf\xE9\nNA,1e3\n",
      "The 5\" set\nfile\tlabel\n007\tcaf\xE9\nNA\t1e3\n",
      "file,label\n007,caf\xC3\xA9\n\357\273\277file,label\nNA,1e3\n",
  };
  for (size_t i = 0; i < COUNT_OF(forms); i++)
    expect_cells(forms[i], "file|label|/007|caf\xC3\xA9|/NA|1e3|/");
}

static void test_the_first_row_is_a_header_unless_it_looks_like_data(void **state) {
  (void)state;
  expect_cells("a.JPG,image\nb.jpg,label\n", "1|2|/a.JPG|image|/b.jpg|label|/");
  expect_cells("1,photo\n2,image\n3,text\n", "1|2|/1|photo|/2|image|/3|text|/");
  expect_cells("x,cat\ny,dog\nz,cat\n", "1|2|/x|cat|/y|dog|/z|cat|/");
  expect_cells("a.jpg;1,5\nb.jpg;2,5\n", "1|2|/a.jpg|1,5|/b.jpg|2,5|/");
  expect_cells("0,1\na.jpg,1\n", "0|1|/a.jpg|1|/");
  expect_cells(",soort\nx,kat\n", "|soort|/x|kat|/");
  expect_cells("Dieren,\nnaam,soort\nx,kat\n", "naam|soort|/x|kat|/");
  expect_cells("door,Ann\n\nFOTO,soort\nx,kat\n", "FOTO|soort|/x|kat|/");
}

static void test_cells_keep_their_quotes_and_rows_their_lines(void **state) {
  (void)state;
  expect_cells("id,label\n1,5\" disk\n2\n", "id|label|/1|5\" disk|/2||/");
  table *parsed = parse("sep=,\r\nid,label\r\n\r\n1,\"a,\r\n\"\"b\"\"\"\r\n2,c\r\n");
  assert_string_equal(table_cell(parsed, 0, 1), "a,\n\"b\"");
  assert_int_equal(table_line(parsed, 0), 4);
  assert_int_equal(table_line(parsed, 1), 6);
  table_close(parsed);
}

static void test_what_cannot_be_read_is_refused_with_its_cause(void **state) {
  (void)state;
  static const char *const cases[][2] = {
      {"", "t.csv: the table is empty"},
      {"file,label\n", "no rows"},
      {"PK\3\4", ".xlsx"},
      {"[{\"file\": 1}]", "JSON"},
      {"file,label\na,1\nb,1,5\n", "line 3 has 3 cells, but the header on line 1 has 2"},
      {"file,label\na,\"cat\nb,\"dog\"\nc,x\n", "line 2 has a quote"},
      {"file,label\na,x\nb,\"do", "line 3 has a quote"},
      {"file,label\na,\xC3\xA9\nb,\xE9\n", "line 3 is not UTF-8"},
      {"file,label\na,\xEA\xEE\xF8\xEA\xE0\n", "doesn't look like Windows-1252"},
      {"1;2,5\n2;3,5\n", "commas or by semicolons"},
  };
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    name_case("%s", cases[i][0]);
    assert_null(try_parse(cases[i][0], strlen(cases[i][0])));
    expect_message(cases[i][1]);
  }
}

static void test_columns_are_found_in_any_case_but_never_by_a_guess(void **state) {
  (void)state;
  table *parsed = parse("File Name,GR\xC3\x96SSE,x,X,y_1,Y1\na,b,c,d,e,f\n");
  static const char *const names[] = {"file_name", "gr\xC3\xB6sse", "x", "X"};
  size_t column;
  for (size_t i = 0; i < COUNT_OF(names); i++) {
    expect_ok(table_find_column(parsed, names[i], &column, &last_error));
    assert_int_equal(column, i);
  }
  expect_ok(table_find_column(parsed, "file", &column, &last_error));
  assert_true(column == TABLE_NO_COLUMN);
  assert_int_equal(table_find_column(parsed, "y1", &column, &last_error), STOKER_ERROR_SOURCE);
  expect_message("columns 5 and 6");
  table_close(parsed);
}

static void test_the_whole_column_decides_what_its_marks_mean(void **state) {
  (void)state;
  static const struct {
    const char *cells[3];
    column_kind kind;
    double values[3];
    const char *fault;
  } cases[] = {
      {{"3", "-1", "+2.0"}, COLUMN_INTEGERS, {3, -1, 2}, NULL},
      {{"1,234", "0,5", "1.000,25"}, COLUMN_NUMBERS, {1.234, 0.5, 1000.25}, NULL},
      {{"1,234", ".5", "1'000"}, COLUMN_NUMBERS, {1234, 0.5, 1000}, NULL},
      {{"1.234", "2", "1e-3"}, COLUMN_NUMBERS, {1.234, 2, 0.001}, NULL},
      {{"\xE2\x88\x92"
        "1,5E2",
        "n/a", ""},
       COLUMN_NUMBERS,
       {-150, NAN, NAN},
       NULL},
      {{"7", "1,234", "2"}, COLUMN_NUMBERS, {0}, "line 3: 1,234 in column \"x\" could be"},
      {{"1.5", "2,5", "3"},
       COLUMN_NUMBERS,
       {0},
       "(1.5 on line 2) and decimal commas (2,5 on line 3)"},
      {{"1.5", "2", "#DIV/0!"}, COLUMN_NUMBERS, {0}, "line 4: \"#DIV/0!\""},
      {{"1", "2", "other"}, COLUMN_TEXT, {0}, "is not a number"},
      {{"0x10", "inf", "1e999"}, COLUMN_TEXT, {0}, "line 2"},
  };
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    char text[100];
    const char *const *cells = cases[i].cells;
    snprintf(text, sizeof text, "id\tx\na\t%s\nb\t%s\nc\t%s\n", cells[0], cells[1], cells[2]);
    table *parsed = parse(text);
    assert_int_equal(table_column_kind(parsed, 1), cases[i].kind);
    double values[3];
    assert_int_equal(table_numbers(parsed, 1, values, &last_error),
                     cases[i].fault ? STOKER_ERROR_SOURCE : STOKER_OK);
    if (cases[i].fault)
      expect_message(cases[i].fault);
    else
      assert_memory_equal(values, cases[i].values, sizeof values);
    table_close(parsed);
  }
}

static void test_any_bytes_give_a_table_or_a_refusal(void **state) {
  (void)state;
  static const char *const parts[] = {
      ",",    ";",     "\t",   "\"",       "\n",       "\r",   " ",   "1",  ".", "e",
      "file", "a.png", "sep=", "\xFF\xFE", "\xC2\xA0", "\xC3", "=\"", "\n", ",", "234"};
  random_stream random = {1};
  byte_buffer text = {0};
  for (uint64_t i = 0; i < case_count(400); i++) {
    text.size = 0;
    for (uint64_t n = 0; n <= i % 40; n++) {
      const char *part = parts[random_below(&random, COUNT_OF(parts))];
      test_append(&text, part, strlen(part));
    }
    table *parsed = try_parse(text.data, text.size);
    for (size_t column = 0; parsed && column < table_columns(parsed); column++) {
      double values[40];
      assert_in_range(table_rows(parsed), 1, COUNT_OF(values));
      if (table_column_kind(parsed, column) == COLUMN_INTEGERS)
        expect_ok(table_numbers(parsed, column, values, &last_error));
    }
    table_close(parsed);
  }
  buffer_free(&text);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(test_untidy_forms_give_the_clean_table),
      cmocka_unit_test(test_the_first_row_is_a_header_unless_it_looks_like_data),
      cmocka_unit_test(test_cells_keep_their_quotes_and_rows_their_lines),
      cmocka_unit_test(test_what_cannot_be_read_is_refused_with_its_cause),
      cmocka_unit_test(test_columns_are_found_in_any_case_but_never_by_a_guess),
      cmocka_unit_test(test_the_whole_column_decides_what_its_marks_mean),
      cmocka_unit_test(test_any_bytes_give_a_table_or_a_refusal),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
