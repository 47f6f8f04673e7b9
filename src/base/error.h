/* Error messages. Only the function that finds an error writes one: the thing, the cause and the
 * way out. A caller that knows the place better may put it in front. `error` may be NULL. */
#ifndef STOKER_BASE_ERROR_H
#define STOKER_BASE_ERROR_H

#include <stoker/stoker.h>

#define PRINTF_LIKE(at) __attribute__((format(printf, at, (at) + 1)))

void error_write(stoker_error *error, const char *format, ...) PRINTF_LIKE(2);
void error_prepend(stoker_error *error, const char *format, ...) PRINTF_LIKE(2);

/* Writes the message and gives `status`. A macro, so that analysers see the status. */
#define FAIL(error, status, ...) (error_write(error, __VA_ARGS__), status)

#define FAIL_MEMORY(error) FAIL(error, STOKER_ERROR_MEMORY, "out of memory")
#define REFUSE(error, ...) FAIL(error, STOKER_ERROR_ARGUMENT, __VA_ARGS__)

/* Returns from the calling function unless `call` succeeds. */
#define TRY(call)                                                                                  \
  do {                                                                                             \
    stoker_status tried_ = (call);                                                                 \
    if (tried_ != STOKER_OK)                                                                       \
      return tried_;                                                                               \
  } while (0)

#endif
