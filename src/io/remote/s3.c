#include "io/remote/s3.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/bytes.h"

enum { LONGEST_TAG = 64, LONGEST_HOST = 128 };

/* With a dot in it, it would not match AWS's certificate. */
static bool fits_a_host_name(text_span bucket) {
  return strspn(bucket.text, "abcdefghijklmnopqrstuvwxyz0123456789-") >= (size_t)bucket.size;
}

char *s3_url(const s3_place *place, const char *path) {
  char aws[LONGEST_HOST];
  snprintf(aws, sizeof aws, "https://s3.%s.amazonaws.com%s", place->region,
           strncmp(place->region, "cn-", strlen("cn-")) == 0 ? ".cn" : "");
  url_parts url = url_split(place->endpoint ? place->endpoint : aws);
  url.path = span_without_slashes(url.path);
  bool is_virtual = place->style == S3_STYLE_DEFAULT
                        ? !place->endpoint && fits_a_host_name(place->bucket)
                        : place->style == S3_STYLE_VIRTUAL;
  if (is_virtual)
    return text_format("%.*s://%.*s.%.*s%.*s%s", SPAN(url.scheme), SPAN(place->bucket),
                       SPAN(url.host), SPAN(url.path), path);
  return text_format("%.*s://%.*s%.*s/%.*s%s", SPAN(url.scheme), SPAN(url.host), SPAN(url.path),
                     SPAN(place->bucket), path);
}

char *s3_path(const char *url, const char *query) {
  char *key = url_encode(url_split(url).path.text, "/");
  char *path = key ? text_format("%s%s", key, query) : NULL;
  free(key);
  return path;
}

/* A signature needs the parameters in the order of their names. */
static char *listing_query(const char *prefix, const char *token, const char *manner) {
  char *safe_prefix = url_encode(prefix, ""), *safe_token = url_encode(token ? token : "", "");
  char *query =
      safe_prefix && safe_token
          ? text_format("/?%s%s%s%s&list-type=2&prefix=%s", token ? "continuation-token=" : "",
                        safe_token, token ? "&" : "", manner, safe_prefix)
          : NULL;
  free(safe_prefix);
  free(safe_token);
  return query;
}

char *s3_listing_query(const char *prefix, const char *token) {
  return listing_query(prefix, token, "delimiter=%2F");
}

char *s3_deep_listing_query(const char *prefix, const char *token) {
  return listing_query(prefix, token, "encoding-type=url");
}

static char next_character(const char **text) {
  static const struct {
    const char *name;
    char character;
  } entities[] = {{"&amp;", '&'},   {"&lt;", '<'},  {"&gt;", '>'},  {"&quot;", '"'},
                  {"&apos;", '\''}, {"&#34;", '"'}, {"&#39;", '\''}};
  for (size_t i = 0; **text == '&' && i < COUNT_OF(entities); i++) {
    size_t size = strlen(entities[i].name);
    if (strncmp(*text, entities[i].name, size) == 0) {
      *text += size;
      return entities[i].character;
    }
  }
  return *(*text)++;
}

bool xml_next(const char **xml, const char *name, char *text, size_t size) {
  char tag[LONGEST_TAG];
  snprintf(tag, sizeof tag, "<%s>", name);
  text[0] = '\0';
  const char *next = strstr(*xml, tag);
  if (!next)
    return false;
  size_t done = 0;
  for (next += strlen(tag); *next && *next != '<' && done + 1 < size;)
    text[done++] = next_character(&next);
  text[done] = '\0';
  *xml = next;
  return true;
}
