#include "io/remote/keys.h"

#include <stdlib.h>

#include "io/io.h"
#include "io/remote/http.h"
#include "io/url.h"

bool is_region(const char *text) {
  size_t size = strspn(text, LETTERS_AND_DIGITS "-_");
  return size && size < REGION_SIZE && !text[size];
}

static size_t room_for(const char *text) {
  return text ? strlen(text) + 1 : 0;
}

/* Without the newline that a secret often brings from its file. */
static const char *keep(const char *text, char **next) {
  static const char blanks[] = " \t\r\n";
  if (!text)
    return NULL;
  text += strspn(text, blanks);
  size_t size = strlen(text);
  while (size && strchr(blanks, text[size - 1]))
    size--;
  char *kept = memcpy(*next, text, size);
  kept[size] = '\0';
  *next += size + 1;
  return size ? kept : NULL;
}

static bool fits_a_header(const char *text) {
  return !text || !strpbrk(text, "\r\n");
}

static int check(const stoker_credentials *values, const char *source) {
  if (values->access_key && !values->secret_key)
    return io_explain("the credentials from %s have an access key but no secret key.", source);
  if (!fits_a_header(values->access_key) || !fits_a_header(values->session_token))
    return io_explain("the credentials from %s have a line break in them.", source);
  if (values->region && !is_region(values->region))
    return io_explain("the region is malformed. Give one such as us-east-1.");
  if (values->endpoint) {
    url_parts url = url_split(values->endpoint);
    if (!url_is_http(values->endpoint) || url.login.size || url.query.size)
      return io_explain("the S3 endpoint is malformed. Give one such as https://host:9000, with "
                        "no password or query.");
  }
  return 0;
}

int keys_make(const stoker_credentials *values, const char *source, aws_keys **keys) {
  aws_keys *made = malloc(sizeof *made + room_for(values->access_key) +
                          room_for(values->secret_key) + room_for(values->session_token) +
                          room_for(values->region) + room_for(values->endpoint));
  if (!made)
    return ENOMEM;
  *made = (aws_keys){.holders = 1, .values.expires = values->expires, .source = source};
  char *next = made->strings;
  made->values.access_key = keep(values->access_key, &next);
  made->values.secret_key = keep(values->secret_key, &next);
  made->values.session_token = keep(values->session_token, &next);
  made->values.region = keep(values->region, &next);
  made->values.endpoint = keep(values->endpoint, &next);
  int failure = check(&made->values, source);
  if (failure)
    free(made);
  else
    *keys = made;
  return failure;
}

aws_keys *keys_retain(aws_keys *keys) {
  if (keys)
    atomic_fetch_add(&keys->holders, 1);
  return keys;
}

void keys_release(aws_keys *keys) {
  if (keys && atomic_fetch_sub(&keys->holders, 1) == 1)
    free(keys);
}

static bool is_same(const char *first, const char *second) {
  return first && second ? strcmp(first, second) == 0 : first == second;
}

bool keys_sign_alike(const aws_keys *first, const aws_keys *second) {
  return is_same(first->values.access_key, second->values.access_key) &&
         is_same(first->values.secret_key, second->values.secret_key) &&
         is_same(first->values.session_token, second->values.session_token);
}
