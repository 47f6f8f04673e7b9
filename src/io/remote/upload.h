/* Makes an object on S3, which appears whole or not at all. A large one goes in parts, on threads
 * of its own. What gives an int gives 0 or a table's failure. */
#ifndef STOKER_IO_REMOTE_UPLOAD_H
#define STOKER_IO_REMOTE_UPLOAD_H

#include "io/io.h"
#include "io/remote/lease.h"

typedef struct {
  char *url;
  uint64_t size;
  char *source;         /* the URL of an object that the server copies, or NULL */
  const uint8_t *bytes; /* or its bytes, or NULL */
  io_file file;         /* otherwise, the local file that has them */
  char etag[ETAG_SIZE]; /* once it is made */
} upload;

/* `lease` is NULL for an object that no lock guards. */
int upload_send(site *site, lease *lease, upload *upload);

/* Has the server copy an object in one step, if it still has this ETag, which may be NULL. */
int upload_copy(site *site, lease *lease, const char *source, const char *source_etag,
                upload *upload);

/* Drops the parts that a killed upload to this URL left, if the server allows it. */
void upload_drop_unfinished(site *site, lease *lease, const char *url);

#endif
