#include "io/url.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static text_span span_between(const char *start, const char *end) {
  return (text_span){start, (int)(end - start)};
}

text_span span_of(const char *text) {
  return (text_span){text, (int)strlen(text)};
}

static bool spans_match(text_span first, text_span second) {
  return first.size == second.size && strncasecmp(first.text, second.text, first.size) == 0;
}

bool span_is(text_span span, const char *text) {
  return spans_match(span, span_of(text));
}

url_parts url_split(const char *url) {
  text_span none = {"", 0};
  url_parts parts = {none, none, none, none, none};
  const char *colon = url + strspn(url, LETTERS_AND_DIGITS "+");
  if (colon == url || strncmp(colon, "://", strlen("://")) != 0)
    return parts;
  parts.scheme = span_between(url, colon);
  const char *host = colon + strlen("://"), *path = host + strcspn(host, "/?#");
  const char *at = memrchr(host, '@', path - host);
  if (at)
    parts.login = span_between(host, at);
  parts.host = span_between(at ? at + 1 : host, path);
  const char *query = path + strcspn(path, span_is(parts.scheme, "s3") ? "" : "?#");
  parts.path = span_between(path, query);
  parts.query = span_between(query, query + strcspn(query, "#"));
  return parts;
}

bool url_same_origin(const char *first, const char *second) {
  url_parts one = url_split(first), other = url_split(second);
  return spans_match(one.scheme, other.scheme) && spans_match(one.host, other.host);
}

text_span span_without_slashes(text_span span) {
  while (span.size && span.text[span.size - 1] == '/')
    span.size--;
  return span;
}

static bool has_bad_port(text_span host) {
  const char *colon = memrchr(host.text, ':', host.size), *end = host.text + host.size;
  /* An IPv6 address has colons of its own. */
  return colon && !(host.text[0] == '[' && memchr(colon, ']', end - colon)) &&
         colon + 1 + strspn(colon + 1, "0123456789") < end;
}

bool url_is_http(const char *url) {
  url_parts parts = url_split(url);
  return (span_is(parts.scheme, "http") || span_is(parts.scheme, "https")) && parts.host.size &&
         !has_bad_port(parts.host);
}

bool url_is_s3(const char *url) {
  return span_is(url_split(url).scheme, "s3");
}

bool url_has_plain_path(const char *url) {
  text_span path = span_without_slashes(url_split(url).path);
  for (const char *name = path.text + 1; name < path.text + path.size;) {
    size_t size = strcspn(name, "/");
    if (size <= strlen("..") && strspn(name, ".") == size)
      return false;
    name += size + (name[size] == '/');
  }
  return true;
}

char *url_public_name(const char *url) {
  url_parts parts = url_split(url);
  /* A password with a raw "/", "?" or "#" in it passes for a port and a path. */
  bool bucket_has_port =
      span_is(parts.scheme, "s3") && memchr(parts.host.text, ':', parts.host.size);
  if (has_bad_port(parts.host) || bucket_has_port)
    return text_format("%.*s://...", SPAN(parts.scheme));
  return text_format("%.*s://%.*s%.*s", SPAN(parts.scheme), SPAN(parts.host), SPAN(parts.path));
}

char *url_encode(const char *text, const char *kept) {
  char *encoded = malloc(strlen(text) * strlen("%XX") + 1), *next = encoded;
  if (!encoded)
    return NULL;
  for (; *text; text++) {
    if (strchr(LETTERS_AND_DIGITS "-._~", *text) || strchr(kept, *text))
      *next++ = *text;
    else
      next += snprintf(next, sizeof "%XX", "%%%02X", (unsigned char)*text);
  }
  *next = '\0';
  return encoded;
}

void url_decode(char *text) {
  enum { HEXADECIMAL = 16 };
  char *to = text;
  for (; *text; text++) {
    if (*text == '%' && isxdigit((unsigned char)text[1]) && isxdigit((unsigned char)text[2])) {
      *to++ = (char)strtol((char[]){text[1], text[2], '\0'}, NULL, HEXADECIMAL);
      text += 2;
    } else {
      *to++ = *text;
    }
  }
  *to = '\0';
}

char *text_format(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  char *text;
  int size = vasprintf(&text, format, arguments);
  va_end(arguments);
  return size < 0 ? NULL : text;
}
