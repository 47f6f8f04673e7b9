#include "io/remote/sigv4.h"

#include <stdio.h>
#include <stdlib.h>

#include "io/io.h"
#include "io/url.h"

#define ALGORITHM "AWS4-HMAC-SHA256"
#define HASH_OF_NOTHING "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"

enum { BLOCK_SIZE = 64, INNER_PAD = 0x36, OUTER_PAD = 0x5C, LONGEST_MESSAGE = 256 };

enum { HOST, CONTENT_HASH, DATE, TOKEN, AUTHORIZATION };

hexadecimal to_hexadecimal(const uint8_t digest[SHA256_SIZE]) {
  static const char digits[] = "0123456789abcdef";
  hexadecimal result = {0};
  for (size_t i = 0; i < SHA256_SIZE; i++) {
    result.text[2 * i] = digits[digest[i] / 16];
    result.text[2 * i + 1] = digits[digest[i] % 16];
  }
  return result;
}

static bool hash_padded(const uint8_t key[BLOCK_SIZE], uint8_t pad, const void *message,
                        size_t size, uint8_t digest[SHA256_SIZE]) {
  uint8_t input[BLOCK_SIZE + LONGEST_MESSAGE];
  if (size > LONGEST_MESSAGE)
    return false;
  for (size_t i = 0; i < BLOCK_SIZE; i++)
    input[i] = key[i] ^ pad;
  memcpy(input + BLOCK_SIZE, message, size);
  return sha256(input, BLOCK_SIZE + size, digest);
}

/* Replaces `key` by the HMAC of `message` under it, padded with zeros as the next key. */
static bool chain(uint8_t key[BLOCK_SIZE], const char *message) {
  uint8_t inner[SHA256_SIZE];
  bool done = hash_padded(key, INNER_PAD, message, strlen(message), inner) &&
              hash_padded(key, OUTER_PAD, inner, sizeof inner, key);
  memset(key + SHA256_SIZE, 0, BLOCK_SIZE - SHA256_SIZE);
  return done;
}

static bool derive_key(const char *secret, const char *day, const char *region,
                       uint8_t key[BLOCK_SIZE]) {
  char *first = text_format("AWS4%s", secret);
  if (!first)
    return false;
  size_t size = strlen(first);
  memset(key, 0, BLOCK_SIZE);
  bool done = size <= BLOCK_SIZE || sha256(first, size, key);
  for (size_t i = 0; size <= BLOCK_SIZE && i < size; i++)
    key[i] = (uint8_t)first[i];
  free(first);
  return done && chain(key, day) && chain(key, region) && chain(key, "s3") &&
         chain(key, "aws4_request");
}

static const char *hash_of_body(const http_request *request) {
  return request->body_hash ? request->body_hash : HASH_OF_NOTHING;
}

static int name_size(const char *header) {
  return (int)strcspn(header, ":");
}

static int compare_headers(const void *left, const void *right) {
  const char *a = *(const char *const *)left, *b = *(const char *const *)right;
  int order = strncmp(a, b, MIN(name_size(a), name_size(b)));
  return order ? order : name_size(a) - name_size(b);
}

/* Gives a "name:value" line for each header, by name, or NULL if memory runs out. */
static char *list_headers(const http_request *request, char names[HEADER_SIZE]) {
  const char *sorted[MOST_HEADERS];
  size_t count = 0;
  for (size_t i = 0; i < MOST_HEADERS; i++)
    if (request->headers[i])
      sorted[count++] = request->headers[i];
  qsort((void *)sorted, count, sizeof *sorted, compare_headers);
  char *lines = strdup("");
  names[0] = '\0';
  for (size_t i = 0; i < count && lines; i++) {
    text_span name = {sorted[i], name_size(sorted[i])};
    size_t used = strlen(names);
    snprintf(names + used, HEADER_SIZE - used, "%s%.*s", used ? ";" : "", SPAN(name));
    char *longer =
        text_format("%s%.*s:%s\n", lines, SPAN(name), name.text + name.size + strlen(": "));
    free(lines);
    lines = longer;
  }
  return lines;
}

static bool hash_request(const http_request *request, char names[HEADER_SIZE],
                         uint8_t digest[SHA256_SIZE]) {
  url_parts url = url_split(request->url);
  text_span query =
      url.query.size ? (text_span){url.query.text + 1, url.query.size - 1} : url.query;
  char *lines = list_headers(request, names);
  char *canonical =
      lines ? text_format("%s\n%.*s\n%.*s\n%s\n%s\n%s", request->method ? request->method : "GET",
                          SPAN(url.path), SPAN(query), lines, names, hash_of_body(request))
            : NULL;
  bool done = canonical && sha256(canonical, strlen(canonical), digest);
  free(canonical);
  free(lines);
  return done;
}

static char *authorize(const http_request *request, const stoker_credentials *keys,
                       const char *region, const char *day, const char *stamp) {
  char names[HEADER_SIZE];
  uint8_t digest[SHA256_SIZE], key[BLOCK_SIZE];
  if (!hash_request(request, names, digest) || !derive_key(keys->secret_key, day, region, key))
    return NULL;
  char *message = text_format(ALGORITHM "\n%s\n%s/%s/s3/aws4_request\n%s", stamp, day, region,
                              to_hexadecimal(digest).text);
  bool done = message && chain(key, message);
  free(message);
  return done ? text_format("Authorization: " ALGORITHM " Credential=%s/%s/%s/s3/aws4_request, "
                            "SignedHeaders=%s, Signature=%s",
                            keys->access_key, day, region, names, to_hexadecimal(key).text)
              : NULL;
}

int sigv4_sign(http_request *request, const stoker_credentials *keys, const char *region,
               time_t now) {
  struct tm utc;
  char day[sizeof "20000101"], stamp[sizeof "20000101T000000Z"];
  gmtime_r(&now, &utc);
  strftime(day, sizeof day, "%Y%m%d", &utc);
  strftime(stamp, sizeof stamp, "%Y%m%dT%H%M%SZ", &utc);
  url_parts url = url_split(request->url);
  char **headers = request->headers;
  headers[HOST] = text_format("host: %.*s", SPAN(url.host));
  headers[CONTENT_HASH] = text_format("x-amz-content-sha256: %s", hash_of_body(request));
  headers[DATE] = text_format("x-amz-date: %s", stamp);
  if (keys->session_token)
    headers[TOKEN] = text_format("x-amz-security-token: %s", keys->session_token);
  headers[AUTHORIZATION] = authorize(request, keys, region, day, stamp);
  if (headers[HOST] && headers[CONTENT_HASH] && headers[DATE] && headers[AUTHORIZATION] &&
      (headers[TOKEN] || !keys->session_token))
    return 0;
  uint8_t digest[SHA256_SIZE];
  return sha256("", 0, digest)
             ? ENOMEM
             : io_explain("signing needs SHA-256 from OpenSSL or GnuTLS. Install either.");
}
