/* The parts of a URL, and the strings that are built from them. What gives a `char *` gives one
 * that the caller frees, or NULL if memory runs out. */
#ifndef STOKER_IO_URL_H
#define STOKER_IO_URL_H

#include <stdbool.h>

#include "base/error.h"

#define LETTERS_AND_DIGITS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

typedef struct {
  const char *text;
  int size;
} text_span;

/* The arguments for "%.*s". */
#define SPAN(span) (span).size, (span).text

/* They point into the URL. A part that it lacks is empty. */
typedef struct {
  text_span scheme, login, host; /* `login` is "user:password", and `host` has its port */
  text_span path, query;         /* with their leading "/" and "?" */
} url_parts;

/* Every part is empty unless `url` begins with "scheme://". An s3:// URL has no query, since a key
 * may hold any character. */
url_parts url_split(const char *url);

text_span span_of(const char *text);

/* Ignores case. */
bool span_is(text_span span, const char *text);

/* Without those at its end. */
text_span span_without_slashes(text_span span);

/* Whether it is http:// or https://, with a host, and a number for any port. */
bool url_is_http(const char *url);

bool url_is_s3(const char *url);

/* Whether no name in its path is empty, "." or "..". It may end with slashes. */
bool url_has_plain_path(const char *url);

/* Whether scheme, host and port are the same. */
bool url_same_origin(const char *first, const char *second);

/* The URL without what may be secret: its login and query. */
char *url_public_name(const char *url);

/* Percent-encodes all but letters, digits, "-._~" and the characters in `kept`. */
char *url_encode(const char *text, const char *kept);

/* Undoes percent-encoding, in place. */
void url_decode(char *text);

char *text_format(const char *format, ...) PRINTF_LIKE(1);

#endif
