#include "io/size_text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

bool parse_size(const char *text, uint64_t *size) {
  static const char units[] = "KMGT";
  char *end;
  double value = strtod(text, &end);
  if (end == text || end != text + strspn(text, "0123456789."))
    return false;
  const char *unit = *end ? strchr(units, toupper((unsigned char)*end)) : NULL;
  if (unit) {
    value *= (double)(UINT64_C(1) << 10 * (unit - units + 1));
    end += strcasecmp(end + 1, "iB") == 0 ? 2 : 1;
  }
  if ((*end && strcasecmp(end, "B") != 0) || value < 1 || value >= 0x1p63)
    return false;
  *size = (uint64_t)value;
  return true;
}
