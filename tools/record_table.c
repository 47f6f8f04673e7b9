#include "record_table.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "field_value.h"
#include "format/element.h"
#include "pack/text.h"

enum { NUMBER_SIZE = 32 };

#define CLASS_SEPARATOR "|"

bool is_tabular(const schema_field *field) {
  return field->type == FIELD_CLASS || field->type == FIELD_INTEGER ||
         field->type == FIELD_CLASSES || (field->type == FIELD_ARRAY && field->view.ndim == 0);
}

static stoker_status append(record_table *table, const char *text, stoker_error *error) {
  return buffer_append(&table->text, text, strlen(text), error);
}

static bool could_be_formula(const char *text) {
  text += strspn(text, " ");
  bool is_negative_number = *text == '-' && text[1] && !text[1 + strspn(text + 1, "0123456789.")];
  return *text && strchr("=+-@", *text) && !is_negative_number;
}

/* A spreadsheet that splits at semicolons starts a cell after each, whatever the quotes say. */
static stoker_status append_quoted(record_table *table, const char *text, stoker_error *error) {
  for (const char *at = text; *at; at++) {
    if ((at == text || at[-1] == ';') && could_be_formula(at))
      TRY(append(table, "'", error));
    TRY(buffer_append(&table->text, *at == '"' ? "\"\"" : at, *at == '"' ? 2 : 1, error));
  }
  return STOKER_OK;
}

static stoker_status append_names(record_table *table, const char *const *names,
                                  const uint32_t *places, size_t count, stoker_error *error) {
  TRY(append(table, "\"", error));
  for (size_t i = 0; i < count; i++) {
    TRY(append(table, i ? CLASS_SEPARATOR : "", error));
    char *escaped = text_escape(names[places[i]], ESCAPE_INVALID_AND_CONTROLS);
    stoker_status status = escaped ? append_quoted(table, escaped, error) : FAIL_MEMORY(error);
    free(escaped);
    TRY(status);
  }
  return append(table, "\"", error);
}

static stoker_status append_name(record_table *table, const char *name, stoker_error *error) {
  return append_names(table, &name, &(uint32_t){0}, 1, error);
}

static double half_value(uint16_t bits) {
  enum {
    FRACTION_BITS = 10,
    ONE = 1 << FRACTION_BITS,
    TOP_EXPONENT = 31,
    BIAS = 15,
    SIGN = 1 << 15
  };
  int exponent = bits >> FRACTION_BITS & TOP_EXPONENT, fraction = bits % ONE;
  double size = exponent == TOP_EXPONENT ? (fraction ? NAN : INFINITY)
                                         : ldexp(exponent ? ONE + fraction : fraction,
                                                 MAX(exponent, 1) - BIAS - FRACTION_BITS);
  return bits & SIGN ? -size : size;
}

/* With the fewest digits that read back as the same value. */
static void format_real(double value, bool is_double, char text[NUMBER_SIZE]) {
  enum { FEWEST_DIGITS = 6, MOST_DIGITS = 17 };
  for (int digits = FEWEST_DIGITS; digits <= MOST_DIGITS; digits++) {
    snprintf(text, NUMBER_SIZE, "%.*g", digits, value);
    if ((is_double ? strtod(text, NULL) : strtof(text, NULL)) == value)
      return;
  }
  snprintf(text, NUMBER_SIZE, "NaN");
}

static void format_element(stoker_dtype dtype, const uint8_t *element, char text[NUMBER_SIZE]) {
  union {
    uint64_t bits;
    float single;
    double real;
  } value = {0};
  memcpy(&value, element, element_size(dtype));
  int spare_bits = 64 - 8 * (int)element_size(dtype);
  if (dtype == STOKER_DTYPE_FLOAT64)
    format_real(value.real, true, text);
  else if (dtype == STOKER_DTYPE_FLOAT32 || dtype == STOKER_DTYPE_FLOAT16)
    format_real(dtype == STOKER_DTYPE_FLOAT32 ? value.single : half_value(value.bits), false, text);
  else if (element_name(dtype)[0] == 'i')
    snprintf(text, NUMBER_SIZE, "%" PRId64, (int64_t)(value.bits << spare_bits) >> spare_bits);
  else
    snprintf(text, NUMBER_SIZE, "%" PRIu64, value.bits);
}

static stoker_status append_class(record_table *table, const char *name, const char *key,
                                  stoker_error *error) {
  char *shown = text_escape(key, ESCAPE_INVALID);
  if (!shown)
    return FAIL_MEMORY(error);
  size_t length = strcspn(shown, "/");
  table->is_needed |= !shown[length] || strlen(name) != length || memcmp(shown, name, length) != 0;
  free(shown);
  return append_name(table, name, error);
}

static stoker_status append_cell(record_table *table, store *store, const store_row *row,
                                 record_reader *reader, size_t number, const char *file,
                                 stoker_error *error) {
  const schema_field *field = &store_schema(store)->fields[number];
  const uint8_t *column = row->columns + field->column_at;
  if (field->type == FIELD_CLASS) {
    int64_t place = (int64_t)load_u64(column);
    return place < 0 ? STOKER_OK : append_class(table, field->classes[place], file, error);
  }
  table->is_needed = true;
  char text[NUMBER_SIZE];
  if (field->type == FIELD_INTEGER) {
    format_element(STOKER_DTYPE_INT64, column, text);
    return append(table, text, error);
  }
  bool has_value;
  TRY(field_value_read(store, row, reader, number, &table->value, &has_value, error));
  if (!has_value)
    return STOKER_OK;
  if (field->type == FIELD_CLASSES)
    return append_names(table, field->classes, (const uint32_t *)table->value.data,
                        table->value.size / sizeof(uint32_t), error);
  format_element(field->view.dtype, table->value.data, text);
  return append(table, text, error);
}

static stoker_status append_header(record_table *table, const schema *schema, stoker_error *error) {
  TRY(append(table, "file", error));
  for (size_t i = 0; i < schema->field_count; i++)
    if (is_tabular(&schema->fields[i])) {
      TRY(append(table, ",", error));
      TRY(append_name(table, schema->fields[i].name, error));
    }
  return append(table, "\n", error);
}

static stoker_status append_row(record_table *table, store *store, const store_row *row,
                                record_reader *reader, const char *file, stoker_error *error) {
  const schema *schema = store_schema(store);
  TRY(append_name(table, file, error));
  for (size_t i = 0; i < schema->field_count; i++)
    if (is_tabular(&schema->fields[i])) {
      TRY(append(table, ",", error));
      TRY(append_cell(table, store, row, reader, i, file, error));
    }
  return append(table, "\n", error);
}

stoker_status record_table_add(record_table *table, store *store, const store_row *row,
                               record_reader *reader, const char *file, stoker_error *error) {
  if (table->text.size == 0)
    TRY(append_header(table, store_schema(store), error));
  size_t start = table->text.size;
  stoker_status status = append_row(table, store, row, reader, file, error);
  if (status != STOKER_OK)
    table->text.size = start;
  return status;
}

void record_table_free(record_table *table) {
  buffer_free(&table->text);
  buffer_free(&table->value);
}
