#include "io/remote/settings.h"

#include <stdlib.h>

#include "io/size_text.h"

const char *first_set(const char *const *strings, size_t count) {
  for (size_t i = 0; i < count; i++)
    if (strings[i] && strings[i][0])
      return strings[i];
  return NULL;
}

bool copy_text(const char *text, char **copy) {
  *copy = text ? strdup(text) : NULL;
  return *copy || !text;
}

const char *variable(const char *name) {
  const char *value = getenv(name);
  return value && *value ? value : NULL;
}

bool variable_is_on(const char *name) {
  static const char *const words[] = {"1", "true", "yes", "on"};
  const char *value = variable(name);
  for (size_t i = 0; value && i < COUNT_OF(words); i++)
    if (strcasecmp(value, words[i]) == 0)
      return true;
  return false;
}

stoker_status variable_number(const char *name, double least, double most, double *value,
                              stoker_error *error) {
  const char *text = variable(name);
  if (!text)
    return STOKER_OK;
  char *end;
  *value = strtod(text, &end);
  if (!*end && *value >= least && *value <= most)
    return STOKER_OK;
  return REFUSE(error, "%s must be a number from %g to %g, not \"%s\"", name, least, most, text);
}

stoker_status variable_size(const char *name, uint64_t *value, stoker_error *error) {
  const char *text = variable(name);
  if (text && !parse_size(text, value))
    return REFUSE(error, "%s must be a size, such as 50G, not \"%s\"", name, text);
  return STOKER_OK;
}
