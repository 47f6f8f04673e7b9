#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>

void error_write(stoker_error *error, const char *format, ...) {
  if (!error)
    return;
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(error->message, sizeof error->message, format, arguments);
  va_end(arguments);
}

void error_prepend(stoker_error *error, const char *format, ...) {
  if (!error)
    return;
  stoker_error cause = *error;
  /* A very long path must not push the cause out of the message. */
  char place[sizeof error->message * 2 / 3];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(place, sizeof place, format, arguments);
  va_end(arguments);
  error_write(error, "%s%s", place, cause.message);
}
