/* Numbers as people write them. No locale changes how they are read. */
#ifndef STOKER_PACK_TABLE_NUMBER_H
#define STOKER_PACK_TABLE_NUMBER_H

#include <stdbool.h>

typedef struct {
  double value;
  bool is_integer; /* as written: no grouping, no exponent, and no fraction but zeros */
} written_number;

/* `decimal_mark` is '.' or ','. The other one, a no-break space or an apostrophe may group
 * thousands. False if the text is no finite number in that form. */
bool number_parse(const char *text, char decimal_mark, written_number *number);

/* In either form. */
bool is_number(const char *text);

/* Whether the cell is empty, or says that it has no value. */
bool is_missing(const char *text);

#endif
