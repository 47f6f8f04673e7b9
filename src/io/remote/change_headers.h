/* Turns a change into a request, all but its URL and signature. */
#ifndef STOKER_IO_REMOTE_CHANGE_HEADERS_H
#define STOKER_IO_REMOTE_CHANGE_HEADERS_H

#include "io/remote/fetch.h"
#include "io/remote/sigv4.h"

/* AWS checks the signed SHA-256, but some servers, such as SeaweedFS, check only the MD5. Each is
 * empty where the TLS library doesn't give it. */
typedef struct {
  hexadecimal sha256;
  char md5[sizeof "1B2M2Y8AsgTpgAmY7PhCfg=="];
} body_hashes;

body_hashes hash_body(byte_span body);

/* The request has no headers yet, and points into the other two afterwards. Gives 0 or ENOMEM. */
int change_describe(const change *change, const body_hashes *hashes, http_request *request);

#endif
