#include "io/remote/locks.h"

#include <signal.h>
#include <stdbool.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t gate = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
static pthread_once_t registered = PTHREAD_ONCE_INIT;
static unsigned generation = 1;
static _Thread_local bool must_unblock;

static void before_fork(void) {
  pthread_rwlock_wrlock(&gate);
  pthread_mutex_lock(&mutex);
}

static void in_parent(void) {
  pthread_mutex_unlock(&mutex);
  pthread_rwlock_unlock(&gate);
}

static void in_child(void) {
  generation++;
  in_parent();
  /* It still counts the parent's waiting threads. */
  gate = (pthread_rwlock_t)PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
}

static void watch_forks(void) {
  pthread_atfork(before_fork, in_parent, in_child);
}

pthread_mutex_t *remote_lock(void) {
  pthread_once(&registered, watch_forks);
  pthread_mutex_lock(&mutex);
  return &mutex;
}

void remote_unlock(void) {
  pthread_mutex_unlock(&mutex);
}

static sigset_t only_sigpipe(void) {
  sigset_t set;
  sigemptyset(&set);
  sigaddset(&set, SIGPIPE);
  return set;
}

void foreign_code_enter(void) {
  pthread_once(&registered, watch_forks);
  sigset_t sigpipe = only_sigpipe(), before;
  pthread_sigmask(SIG_BLOCK, &sigpipe, &before);
  must_unblock = !sigismember(&before, SIGPIPE);
  pthread_rwlock_rdlock(&gate);
}

void foreign_code_leave(void) {
  pthread_rwlock_unlock(&gate);
  if (must_unblock) {
    sigset_t sigpipe = only_sigpipe();
    sigtimedwait(&sigpipe, NULL, &(struct timespec){0});
    pthread_sigmask(SIG_UNBLOCK, &sigpipe, NULL);
  }
}

unsigned fork_generation(void) {
  return generation;
}
