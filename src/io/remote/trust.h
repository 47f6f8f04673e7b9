/* The certificate authorities that a server must be vouched for by. Parsing the system's takes tens
 * of milliseconds and a megabyte, so with OpenSSL all connections share one parsed copy. */
#ifndef STOKER_IO_REMOTE_TRUST_H
#define STOKER_IO_REMOTE_TRUST_H

#include "io/remote/curl.h"

typedef struct trust trust;

/* `bundle` is a file of certificates, or NULL for what the usual variables name, or else for the
 * system's. Nothing is read until it is needed. NULL if memory runs out. */
trust *trust_create(const char *bundle);
void trust_destroy(trust *trust);

/* Makes a new handle trust them alone. Any thread may call it. False if memory runs out. */
bool trust_apply(trust *trust, curl_easy *easy);

/* The file, or NULL for the system's. */
const char *trust_bundle(const trust *trust);

#endif
