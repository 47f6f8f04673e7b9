/* The process's kept connections. All data sets together have at most 512, and at most an eighth of
 * the descriptor limit, since each takes about four. A forked child starts with none. */
#ifndef STOKER_IO_REMOTE_CONNECTIONS_H
#define STOKER_IO_REMOTE_CONNECTIONS_H

#include "io/remote/curl.h"

typedef struct connection {
  curl_easy *easy; /* both NULL until its first request */
  curl_multi *multi;
  const void *owner;
  unsigned generation;
  struct connection *next;
} connection;

/* Lends one that no other owner has used, and waits if all are lent. A thread may hold only one.
 * Gives 0, ENOMEM or ECANCELED. */
int connection_borrow(const void *owner, connection **lent);
void connection_return(connection *lent);

/* Closes its sockets, and leaves it as new. */
void connection_reset(connection *lent);

/* Closes those of an owner that holds none. */
void connections_close(const void *owner);

#endif
