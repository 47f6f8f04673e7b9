#include "loader/warnings.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

void warnings_init(warning_queue *queue) {
  pthread_mutex_init(&queue->lock, NULL);
  queue->head = queue->count = 0;
  queue->dropped = 0;
}

void warnings_free(warning_queue *queue) {
  pthread_mutex_destroy(&queue->lock);
}

void warnings_post(warning_queue *queue, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  pthread_mutex_lock(&queue->lock);
  if (queue->count == MOST_WARNINGS) {
    queue->dropped++;
  } else {
    stoker_error *added = &queue->ring[(queue->head + queue->count++) % MOST_WARNINGS];
    vsnprintf(added->message, sizeof added->message, format, arguments);
  }
  pthread_mutex_unlock(&queue->lock);
  va_end(arguments);
}

const char *warnings_take(warning_queue *queue) {
  const char *message = queue->given.message;
  pthread_mutex_lock(&queue->lock);
  if (queue->count) {
    queue->given = queue->ring[queue->head];
    queue->head = (queue->head + 1) % MOST_WARNINGS;
    queue->count--;
  } else if (queue->dropped) {
    error_write(&queue->given,
                "%" PRId64 " more warnings were left out. `stoker verify` lists all damage.",
                queue->dropped);
    queue->dropped = 0;
  } else {
    message = NULL;
  }
  pthread_mutex_unlock(&queue->lock);
  return message;
}
