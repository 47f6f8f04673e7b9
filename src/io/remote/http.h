/* One HTTP request and its answer. It follows no redirect, and tries nothing twice. */
#ifndef STOKER_IO_REMOTE_HTTP_H
#define STOKER_IO_REMOTE_HTTP_H

#include "base/buffer.h"
#include "io/remote/connections.h"
#include "io/remote/trust.h"
#include "io/scatter.h"

#define SIZE_UNKNOWN UINT64_MAX

enum { MOST_HEADERS = 8, REGION_SIZE = 64, ETAG_SIZE = 128, HEADER_SIZE = 256 };

enum {
  HTTP_OK = 200,
  HTTP_NO_CONTENT = 204,
  HTTP_PARTIAL = 206,
  HTTP_BAD_REQUEST = 400,
  HTTP_UNAUTHORIZED = 401,
  HTTP_FORBIDDEN = 403,
  HTTP_NOT_FOUND = 404,
  HTTP_REQUEST_TIMEOUT = 408,
  HTTP_CONFLICT = 409,
  HTTP_GONE = 410,
  HTTP_CONDITION_FAILED = 412,
  HTTP_BAD_RANGE = 416,
  HTTP_TOO_MANY_REQUESTS = 429,
  HTTP_SERVER_ERRORS = 500,
  HTTP_NOT_IMPLEMENTED = 501
};

/* What all requests on a connection share. */
typedef struct {
  trust *trust;
  double timeout;   /* the seconds of silence that count as a stall */
  bool is_metadata; /* it may reach a metadata address, and takes no proxy */
} http_client;

/* It owns its URL and headers. */
typedef struct {
  char *url;
  char *headers[MOST_HEADERS]; /* "name: value", or NULL */
  const char *method;          /* NULL: GET */
  byte_span body;              /* sent, even if it is empty, unless its data is NULL */
  const char *body_hash;       /* its SHA-256 in hexadecimal, for signing. NULL: that of nothing */
  /* Asks for the range that would fill `to`. If that is empty, asks for the whole, as text. */
  uint64_t offset;
  scatter to;
} http_request;

typedef struct {
  int result; /* libcurl's. CURLE_ABORTED_BY_CALLBACK if the thread gave up */
  int status; /* 0 if none came */
  bool is_other_range, is_barred;
  size_t received;     /* into `to` */
  uint64_t whole_size; /* of the object, or SIZE_UNKNOWN */
  uint64_t version;    /* a hash of its ETag, or else of its date, or else 0 */
  long retry_after;    /* in seconds */
  char region[REGION_SIZE], etag[ETAG_SIZE];
  const char *location; /* of a redirect, until the connection's next request. Else NULL */
  byte_buffer text;     /* any body that didn't go to `to`. Use http_text */
} http_answer;

/* The caller frees the answer's text. */
void http_exchange(const http_client *client, connection *connection, const http_request *request,
                   http_answer *answer);

static inline const char *http_text(const http_answer *answer) {
  return answer->text.size ? (const char *)answer->text.data : "";
}

void http_request_free(http_request *request);

#endif
