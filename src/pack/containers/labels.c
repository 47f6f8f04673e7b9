#include "pack/containers/labels.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

/* Labels below this, or below the number of records, are taken for places in a list of classes. */
enum { ALWAYS_KEPT = 1 << 16, NO_LABEL = -1, MOST_DIGITS = 18 };

static byte_span trim(byte_span text) {
  while (text.size && isspace(text.data[text.size - 1]))
    text.size--;
  while (text.size && isspace(text.data[0]))
    text = (byte_span){text.data + 1, text.size - 1};
  return text;
}

static bool parse_number(byte_span text, int64_t *number) {
  *number = NO_LABEL;
  if (!text.size || text.size > MOST_DIGITS)
    return !text.size;
  char digits[MOST_DIGITS + 1] = "", *end;
  memcpy(digits, text.data, text.size);
  *number = strtoll(digits, &end, 10);
  return end == digits + text.size;
}

void tally_number(label_tally *tally, int64_t label) {
  tally->count += label != NO_LABEL;
  tally->least = MIN(tally->least, label);
  tally->most = MAX(tally->most, label);
}

void tally_text(label_tally *tally, byte_span label) {
  int64_t number;
  if (parse_number(trim(label), &number))
    tally_number(tally, number);
  else
    tally->has_names = true;
}

stoker_status labels_declare(collection *collection, const label_tally *tally,
                             stoker_error *error) {
  if (tally->has_names || !tally->count)
    return STOKER_OK;
  if (tally->least >= NO_LABEL && (uint64_t)tally->most <= MAX(tally->count, ALWAYS_KEPT - 1))
    return collection_number_classes(collection, LABEL_FIELD, tally->most + 1, error);
  report_warning(collection_reporter(collection),
                 "a label is %" PRId64 ", so the labels are numbered afresh, by their values. The "
                 "classes' names are the old numbers.",
                 tally->least < NO_LABEL ? tally->least : tally->most);
  return STOKER_OK;
}

stoker_status label_from_number(const collection *collection, int64_t label, source_item *item,
                                stoker_error *error) {
  if (label == NO_LABEL || collection->fields[LABEL_FIELD].class_count) {
    item->values[LABEL_FIELD].number = label;
    return STOKER_OK;
  }
  char name[sizeof "-9223372036854775808"];
  size_t size = snprintf(name, sizeof name, "%" PRId64, label);
  return item_copy(item, LABEL_FIELD, (byte_span){(uint8_t *)name, size}, error);
}

stoker_status label_from_text(const collection *collection, byte_span label, source_item *item,
                              stoker_error *error) {
  int64_t number;
  label = trim(label);
  if (parse_number(label, &number) &&
      (number == NO_LABEL || collection->fields[LABEL_FIELD].class_count))
    return label_from_number(collection, number, item, error);
  return item_copy(item, LABEL_FIELD, label, error);
}
