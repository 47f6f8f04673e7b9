/* The warnings that a loader's user has not taken yet. The queue is bounded and never allocates:
 * what doesn't fit is counted, and the count is given as a last warning. */
#ifndef STOKER_LOADER_WARNINGS_H
#define STOKER_LOADER_WARNINGS_H

#include <pthread.h>

#include "base/error.h"

enum { MOST_WARNINGS = 16 };

typedef struct {
  pthread_mutex_t lock;
  stoker_error ring[MOST_WARNINGS], given;
  int head, count;
  int64_t dropped;
} warning_queue;

void warnings_init(warning_queue *queue);
void warnings_free(warning_queue *queue);

/* Safe from any thread. */
void warnings_post(warning_queue *queue, const char *format, ...) PRINTF_LIKE(2);

/* Gives the oldest, valid until the next take, or NULL. One thread at a time may take. */
const char *warnings_take(warning_queue *queue);

#endif
