/* A lock on S3: an object that its holder keeps rewriting, and that another may take over once it
 * has stayed the same for as long as the holder said. No two clocks are compared. A holder that
 * stalls can lose it unawares, so every change goes through lease_send. What gives an int gives 0
 * or a table's failure. */
#ifndef STOKER_IO_REMOTE_LEASE_H
#define STOKER_IO_REMOTE_LEASE_H

#include "io/remote/fetch.h"

typedef struct lease lease;

/* Waits until it can tell whether a holder lives, and gives EWOULDBLOCK if so. The site must
 * outlive the lease. */
int lease_take(site *site, const char *url, lease **taken);

/* As send_change, but each attempt first makes sure that the lease is held, and will be for a
 * while. Any number of threads may call it at once. */
int lease_send(lease *lease, change change, http_answer *answer);

/* Removes the object, unless another holds it by now. After a failure, or once the thread has given
 * up, it tries only briefly. */
void lease_end(lease *lease, bool has_failed);

#endif
