/* Gets one good answer from a site: it follows redirects, renews credentials, and tries again after
 * what may pass. What gives an int gives 0 or a table's failure. */
#ifndef STOKER_IO_REMOTE_FETCH_H
#define STOKER_IO_REMOTE_FETCH_H

#include "io/remote/site.h"

/* `path` is site_path's. The answer has some bytes from `offset` on in `to`, though perhaps not
 * all, or else has HTTP_BAD_RANGE. If `to` is empty, it has the whole body as text, which the
 * caller frees after success. ENOENT, explained, if there is no such object. */
int fetch(site *site, connection *connection, const char *path, uint64_t offset, scatter to,
          http_answer *answer);

/* A request to S3 that may change something, and that does no harm if it is made twice. */
typedef struct {
  const char *method, *path;
  byte_span body;
  const char *source; /* the s3:// URL of an object to copy, or NULL */
  /* At most one of these headers. A server that doesn't implement the condition goes without. */
  const char *range, *condition;
  const char *proof; /* an element that the answer's body must have, or NULL */
  /* Optional. It runs before each attempt, and stops the change by failing. */
  int (*may_send)(void *context, connection *connection);
  void *context;
} change;

/* The server checks the body against its hashes. The answer has its body as text, which the caller
 * frees after success. ENOENT as above, and ESTALE, explained, if the condition doesn't hold. */
int fetch_change(site *site, connection *connection, const change *change, http_answer *answer);

/* The same, for a thread that holds no connection. */
int send_change(site *site, const change *change, http_answer *answer);

#endif
