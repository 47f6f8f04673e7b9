#include "io/remote/change_headers.h"

#include <errno.h>
#include <stdlib.h>

#include "io/remote/settings.h"

enum { CONTENT_MD5 = FIRST_FREE_HEADER, COPY_SOURCE, RANGE_OR_CONDITION };

static void write_base64(const uint8_t digest[MD5_SIZE], char *text) {
  static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  enum { BYTE_BITS = 8, DIGIT_BITS = 6, DIGIT_MASK = 63 };
  for (size_t bit = 0; bit < (size_t)MD5_SIZE * BYTE_BITS; bit += DIGIT_BITS) {
    size_t at = bit / BYTE_BITS;
    unsigned pair = digest[at] << BYTE_BITS | (at + 1 < MD5_SIZE ? digest[at + 1] : 0);
    *text++ = digits[pair >> (2 * BYTE_BITS - DIGIT_BITS - bit % BYTE_BITS) & DIGIT_MASK];
  }
  memcpy(text, "==", sizeof "==");
}

body_hashes hash_body(byte_span body) {
  body_hashes hashes = {0};
  uint8_t digest[SHA256_SIZE];
  if (body.size && sha256(body.data, body.size, digest))
    hashes.sha256 = to_hexadecimal(digest);
  if (body.size && md5(body.data, body.size, digest))
    write_base64(digest, hashes.md5);
  return hashes;
}

static char *name_source(const char *url) {
  char *path = s3_path(url, "");
  char *header =
      path ? text_format("x-amz-copy-source: /%.*s%s", SPAN(url_split(url).host), path) : NULL;
  free(path);
  return header;
}

int change_describe(const change *change, const body_hashes *hashes, http_request *request) {
  request->method = change->method;
  request->body = change->body;
  /* S3 wants a length with these, even if that is 0. */
  if (!change->body.data &&
      (strcmp(change->method, "PUT") == 0 || strcmp(change->method, "POST") == 0))
    request->body.data = (const uint8_t *)"";
  request->body_hash = FIRST_SET(hashes->sha256.text);
  char **headers = request->headers;
  if (*hashes->md5 && !(headers[CONTENT_MD5] = text_format("content-md5: %s", hashes->md5)))
    return ENOMEM;
  if (change->source && !(headers[COPY_SOURCE] = name_source(change->source)))
    return ENOMEM;
  return copy_text(FIRST_SET(change->range, change->condition), &headers[RANGE_OR_CONDITION])
             ? 0
             : ENOMEM;
}
