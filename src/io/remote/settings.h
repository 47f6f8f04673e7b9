/* Settings from the environment. Read them when a data set opens, and not later on a loader's
 * thread, where getenv could meet the program's setenv. */
#ifndef STOKER_IO_REMOTE_SETTINGS_H
#define STOKER_IO_REMOTE_SETTINGS_H

#include <stdbool.h>

#include "base/bytes.h"
#include "base/error.h"

/* NULL if it is unset or empty. */
const char *variable(const char *name);

/* Whether it is "1", "true", "yes" or "on". */
bool variable_is_on(const char *name);

/* These leave `*value` alone if the variable is not set. */
stoker_status variable_number(const char *name, double least, double most, double *value,
                              stoker_error *error);
stoker_status variable_size(const char *name, uint64_t *value, stoker_error *error);

/* The first of these strings that is neither NULL nor empty, or else NULL. */
#define FIRST_SET(...)                                                                             \
  first_set((const char *const[]){__VA_ARGS__}, COUNT_OF(((const char *const[]){__VA_ARGS__})))
const char *first_set(const char *const *strings, size_t count);

/* Sets `*copy` to a copy that the caller frees, or to NULL for NULL. False if memory runs out. */
bool copy_text(const char *text, char **copy);

#endif
