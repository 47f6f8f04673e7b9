#include "pack/table/number.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "base/bytes.h"

enum { MOST_DIGITS = 100, GROUP_DIGITS = 3, MOST_EXPONENT_DIGITS = 4, EXPONENT_ROOM = 24 };

static const char decimal_digits[] = "0123456789";

/* The number is copied with no mark, as digits and an exponent, which every locale reads alike. */
typedef struct {
  const char *at;
  char digits[MOST_DIGITS + EXPONENT_ROOM];
  size_t count;
} scanner;

static bool take(scanner *scan, const char *text) {
  size_t size = strlen(text);
  bool is_there = strncmp(scan->at, text, size) == 0;
  scan->at += is_there ? size : 0;
  return is_there;
}

/* Gives how many there were. Too many are left, and then fail the number as text does. */
static size_t take_digits(scanner *scan) {
  size_t count = MIN(strspn(scan->at, decimal_digits), MOST_DIGITS - scan->count);
  memcpy(scan->digits + scan->count, scan->at, count);
  scan->at += count;
  scan->count += count;
  return count;
}

static bool take_minus(scanner *scan) {
  return !take(scan, "+") && (take(scan, "-") || take(scan, "\xE2\x88\x92"));
}

/* A space is no group mark here, since "12 345" may as well be two labels. */
static bool take_group_mark(scanner *scan, char decimal_mark) {
  return take(scan, decimal_mark == '.' ? "," : ".") || take(scan, "'") || take(scan, "\xC2\xA0") ||
         take(scan, "\xE2\x80\xAF") || take(scan, "\xE2\x80\x99");
}

static bool take_exponent(scanner *scan, long *exponent) {
  bool is_negative = take_minus(scan);
  size_t count = strspn(scan->at, decimal_digits);
  if (count == 0 || count > MOST_EXPONENT_DIGITS)
    return false;
  *exponent = (is_negative ? -1 : 1) * strtol(scan->at, NULL, 10);
  scan->at += count;
  return true;
}

bool number_parse(const char *text, char decimal_mark, written_number *number) {
  scanner scan = {.at = text};
  bool is_negative = take_minus(&scan);
  size_t leading = take_digits(&scan);
  if (leading >= 1 && leading <= GROUP_DIGITS && scan.digits[0] != '0')
    while (*scan.at && take_group_mark(&scan, decimal_mark))
      if (take_digits(&scan) != GROUP_DIGITS)
        return false;
  size_t whole = scan.count, decimals = 0;
  if (take(&scan, decimal_mark == '.' ? "." : ","))
    decimals = take_digits(&scan);
  long exponent = 0;
  bool has_exponent = take(&scan, "e") || take(&scan, "E");
  if (scan.count == 0 || (has_exponent && !take_exponent(&scan, &exponent)) || *scan.at)
    return false;

  number->is_integer =
      whole == leading && !has_exponent && strspn(scan.digits + whole, "0") == decimals;
  if (has_exponent || decimals)
    snprintf(scan.digits + scan.count, EXPONENT_ROOM, "e%ld", exponent - (long)decimals);
  number->value = (is_negative ? -1 : 1) * strtod(scan.digits, NULL);
  return isfinite(number->value);
}

bool is_number(const char *text) {
  written_number unused;
  return number_parse(text, '.', &unused) || number_parse(text, ',', &unused);
}

bool is_missing(const char *text) {
  static const char *const words[] = {"", "NA", "N/A", "#N/A", "NaN", "null"};
  if (*text >= '0' && *text <= '9')
    return false;
  for (size_t i = 0; i < COUNT_OF(words); i++)
    if (strcasecmp(text, words[i]) == 0)
      return true;
  return false;
}
