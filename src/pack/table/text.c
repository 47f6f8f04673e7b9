#include "pack/table/text.h"

#include <errno.h>
#include <iconv.h>

#define FAIL_TEXT(error, ...) FAIL(error, STOKER_ERROR_SOURCE, __VA_ARGS__)
#define SAVE_AS_CSV "Save it as \"CSV UTF-8\""

enum { MOST_LINES = 100000000 };

enum {
  END_OF_FILE = 0x1A,  /* old programs on Windows write it */
  MOST_GROWTH = 3,     /* bytes of UTF-8 for a byte of any other encoding */
  MOST_ACCENTS = 3,    /* in a row, in a Western language */
  FIRST_ACCENT = 0x80, /* the first byte that isn't ASCII */
};

typedef struct {
  const char *bytes;
  size_t size;
  const char *name;
} file_start;

#define START(bytes, name)                                                                         \
  { bytes, sizeof(bytes) - 1, name }

static const file_start marks[] = {
    START("\xEF\xBB\xBF", "UTF-8"),    START("\xFF\xFE\0\0", "UTF-32LE"),
    START("\0\0\xFE\xFF", "UTF-32BE"), START("\xFF\xFE", "UTF-16LE"),
    START("\xFE\xFF", "UTF-16BE"),
};

static const file_start others[] = {
    START("PK\3\4", "a workbook (.xlsx or .ods) or a zip of several files to unzip first"),
    START("\xD0\xCF\x11\xE0", "an Excel workbook (.xls)"),
    START("\x1F\x8B", "compressed with gzip"),
    START("PAR1\x15", "a Parquet file"),
    START("{\"", "JSON"),
    START("{\n", "JSON"),
    START("{\r", "JSON"),
    START("[{", "JSON"),
    START("[\n", "JSON"),
    START("[\r", "JSON"),
    START("<?xml", "XML"),
    START("<!", "HTML"),
    START("<html", "HTML"),
};

static const file_start *find_start(byte_span bytes, const file_start *list, size_t count) {
  for (size_t i = 0; i < count; i++)
    if (span_starts_with(bytes, list[i].bytes, list[i].size))
      return &list[i];
  return NULL;
}

byte_span take_line(byte_span *rest) {
  size_t size = 0;
  while (size < rest->size && rest->data[size] != '\n' && rest->data[size] != '\r')
    size++;
  size += span_starts_with(span_after(*rest, size), "\r\n", 2) ? 2 : size < rest->size;
  byte_span line = {rest->data, size};
  *rest = span_after(*rest, size);
  return line;
}

/* The line of what would follow `text`. */
static size_t line_after(byte_span text) {
  size_t number = 1;
  while (text.size) {
    byte_span line = take_line(&text);
    number += line.data[line.size - 1] == '\n' || line.data[line.size - 1] == '\r';
  }
  return number;
}

static size_t longest_accent_run(byte_span bytes) {
  size_t longest = 0, run = 0;
  for (size_t i = 0; i < bytes.size; i++) {
    run = bytes.data[i] >= FIRST_ACCENT ? run + 1 : 0;
    longest = MAX(longest, run);
  }
  return longest;
}

/* Replaces the content of `text` by as much as is valid. */
static stoker_status convert(byte_span bytes, const char *encoding, byte_buffer *text,
                             bool *is_valid, stoker_error *error) {
  text->size = 0;
  TRY(buffer_reserve(text, bytes.size * (strcmp(encoding, "UTF-8") ? MOST_GROWTH : 1) + 1, error));
  iconv_t converter = iconv_open("UTF-8", encoding);
  if (converter == (iconv_t)-1)
    return errno == ENOMEM
               ? FAIL_MEMORY(error)
               : FAIL_TEXT(error, "this system's iconv can't read %s. " SAVE_AS_CSV, encoding);
  char *from = (char *)bytes.data, *to = (char *)text->data;
  size_t room = text->capacity;
  *is_valid = iconv(converter, &from, &bytes.size, &to, &room) != (size_t)-1;
  text->size = text->capacity - room;
  iconv_close(converter);
  return STOKER_OK;
}

/* With no mark, UTF-16 shows by the zero beside a first letter. */
static const char *take_encoding(byte_span *bytes) {
  const file_start *mark = find_start(*bytes, marks, COUNT_OF(marks));
  if (mark) {
    *bytes = span_after(*bytes, mark->size);
    return mark->name;
  }
  if (bytes->size < 2 || !bytes->data[0] == !bytes->data[1])
    return NULL;
  return bytes->data[0] ? "UTF-16LE" : "UTF-16BE";
}

static stoker_status decode(byte_span bytes, const char *encoding, byte_buffer *text,
                            stoker_error *error) {
  bool is_valid;
  TRY(convert(bytes, encoding ? encoding : "UTF-8", text, &is_valid, error));
  if (is_valid)
    return STOKER_OK;
  byte_span valid = {text->data, text->size};
  size_t line = line_after(valid);
  if (encoding || longest_accent_run(valid))
    return FAIL_TEXT(error, "line %zu is not %s, as the text before it is. " SAVE_AS_CSV, line,
                     encoding ? encoding : "UTF-8");
  /* Nearly any bytes are valid Windows-1252, so it would garble other alphabets without a word. */
  if (longest_accent_run(bytes) <= MOST_ACCENTS)
    TRY(convert(bytes, "WINDOWS-1252", text, &is_valid, error));
  return is_valid ? STOKER_OK
                  : FAIL_TEXT(error,
                              "line %zu is not UTF-8, and the file doesn't look like "
                              "Windows-1252. " SAVE_AS_CSV,
                              line);
}

static stoker_status check_no_zero(byte_span text, stoker_error *error) {
  const uint8_t *zero = text.size ? memchr(text.data, 0, text.size) : NULL;
  if (!zero)
    return STOKER_OK;
  return FAIL_TEXT(error,
                   "line %zu has a zero byte, so the file is damaged or not text. " SAVE_AS_CSV,
                   line_after((byte_span){text.data, zero - text.data}));
}

static stoker_status check_size(byte_span text, stoker_error *error) {
  if (text.size > INT32_MAX)
    return FAIL_TEXT(error, "the table has over 2 GiB. Split it up");
  if (text.size > MOST_LINES && line_after(text) - 1 > MOST_LINES)
    return FAIL_TEXT(error, "the table has over %d lines, which is the limit. Split it up",
                     MOST_LINES);
  return STOKER_OK;
}

stoker_status decode_table_text(byte_span bytes, byte_buffer *scratch, byte_span *text,
                                stoker_error *error) {
  const file_start *other = find_start(bytes, others, COUNT_OF(others));
  if (other)
    return FAIL_TEXT(error, "the file is %s, not a table of text. " SAVE_AS_CSV, other->name);
  const char *encoding = take_encoding(&bytes);
  if (!encoding)
    TRY(check_no_zero(bytes, error));
  *text = bytes;
  if (encoding || longest_accent_run(bytes)) {
    TRY(decode(bytes, encoding, scratch, error));
    *text = (byte_span){scratch->data, scratch->size};
    TRY(check_no_zero(*text, error));
  }
  if (text->size && text->data[text->size - 1] == END_OF_FILE)
    text->size--;
  return check_size(*text, error);
}
