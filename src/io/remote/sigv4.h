/* AWS Signature Version 4, for requests to S3. libcurl's own signs neither session tokens nor
 * ports before 7.86. */
#ifndef STOKER_IO_REMOTE_SIGV4_H
#define STOKER_IO_REMOTE_SIGV4_H

#include <time.h>

#include "io/remote/http.h"

/* Signing fills the headers before this one. */
enum { FIRST_FREE_HEADER = 5 };

typedef struct {
  char text[2 * SHA256_SIZE + 1];
} hexadecimal;

hexadecimal to_hexadecimal(const uint8_t digest[SHA256_SIZE]);

/* It signs the request's other headers too, whose names must be in lower case. Its URL's path and
 * query must be in canonical form: fully percent-encoded, and sorted. Gives 0 or a table's failure.
 */
int sigv4_sign(http_request *request, const stoker_credentials *keys, const char *region,
               time_t now);

#endif
