/* The locks of remote reading. A fork waits until both are free, so a child inherits neither. */
#ifndef STOKER_IO_REMOTE_LOCKS_H
#define STOKER_IO_REMOTE_LOCKS_H

#include <pthread.h>

/* Guards the little state that threads share. Whoever holds it does nothing slow. */
pthread_mutex_t *remote_lock(void);
void remote_unlock(void);

/* Any number of threads may be between these, around calls that take the locks of libcurl or its
 * TLS library. They don't nest, with each other or with remote_lock. In between,
 * SIGPIPE is held back and dropped: OpenSSL raises it by writing to a closed socket. */
void foreign_code_enter(void);
void foreign_code_leave(void);

/* Never 0, and greater in a forked child than in its parent. Call it under remote_lock. */
unsigned fork_generation(void);

#endif
