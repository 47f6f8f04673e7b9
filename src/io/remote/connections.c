#include "io/remote/connections.h"

#include <stdlib.h>

#include "base/threads.h"
#include "io/io.h"
#include "io/remote/locks.h"

/* A connection has a socket, libcurl's pair for waking up, and a file of the cache. Half of the
 * descriptors stay with the program. */
enum { MOST_CONNECTIONS = 512, DESCRIPTORS_EACH = 4 };

static struct {
  unsigned generation;
  size_t count;
  connection *idle; /* the last one used comes first, so that few stay warm */
  pthread_cond_t returned;
} pool;

static pthread_mutex_t *lock_pool(void) {
  pthread_mutex_t *mutex = remote_lock();
  if (pool.generation != fork_generation()) {
    /* The parent's are dropped unclosed: closing would write to its TLS sessions. */
    pool.generation = fork_generation();
    pool.count = 0;
    pool.idle = NULL;
    condition_init(&pool.returned);
  }
  return mutex;
}

/* Takes an idle connection of `owner`, or of anybody if that is NULL. */
static connection *take_idle(const void *owner) {
  connection **link = &pool.idle;
  while (*link && owner && (*link)->owner != owner)
    link = &(*link)->next;
  connection *found = *link;
  if (found)
    *link = found->next;
  return found;
}

static int take_or_make(const void *owner, connection **lent) {
  if ((*lent = take_idle(owner)))
    return 0;
  if (pool.count >= MAX(MIN(io_descriptor_limit() / 2 / DESCRIPTORS_EACH, MOST_CONNECTIONS), 1))
    return (*lent = take_idle(NULL)) ? 0 : EAGAIN;
  if (!(*lent = malloc(sizeof **lent)))
    return ENOMEM;
  **lent = (connection){.owner = owner, .generation = pool.generation};
  pool.count++;
  return 0;
}

int connection_borrow(const void *owner, connection **lent) {
  pthread_mutex_t *mutex = lock_pool();
  int failure;
  while ((failure = take_or_make(owner, lent)) == EAGAIN && !io_is_given_up())
    condition_wait_until(&pool.returned, mutex,
                         clock_now() + (int64_t)GIVE_UP_MS * NANOSECONDS_PER_MS);
  remote_unlock();
  if (failure)
    return failure == EAGAIN ? ECANCELED : failure;
  if ((*lent)->owner != owner)
    connection_reset(*lent);
  (*lent)->owner = owner;
  return 0;
}

void connection_return(connection *lent) {
  lock_pool();
  if (lent->generation == pool.generation) {
    lent->next = pool.idle;
    pool.idle = lent;
    pthread_cond_signal(&pool.returned);
  }
  remote_unlock();
}

void connection_reset(connection *lent) {
  foreign_code_enter();
  if (lent->multi)
    curl.multi_cleanup(lent->multi);
  if (lent->easy)
    curl.easy_cleanup(lent->easy);
  foreign_code_leave();
  lent->multi = NULL;
  lent->easy = NULL;
}

void connections_close(const void *owner) {
  for (;;) {
    lock_pool();
    connection *idle = take_idle(owner);
    pool.count -= idle != NULL;
    pthread_cond_signal(&pool.returned);
    remote_unlock();
    if (!idle)
      return;
    connection_reset(idle);
    free(idle);
  }
}
