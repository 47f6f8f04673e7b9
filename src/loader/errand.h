/* Work that may get stuck in a read. It runs on a thread of its own, so that the caller can stop
 * waiting for it. */
#ifndef STOKER_LOADER_ERRAND_H
#define STOKER_LOADER_ERRAND_H

#include <stdbool.h>
#include <stdint.h>

typedef struct {
  void (*work)(void *context);
  void (*clean_up)(void *context); /* after the work, and by the caller if that is still there */
  void *context;
  const _Atomic int64_t *progress; /* optional: the work changes it as it goes */
} errand;

/* Waits until both are done, or gives false once the work has made no progress for `nanoseconds`,
 * and sets `stuck_at` to how far it came. Both then go on in the background, where remote reads
 * give up. If no thread can be had, the caller does the work. */
bool errand_run(errand errand, int64_t nanoseconds, int64_t *stuck_at);

#endif
