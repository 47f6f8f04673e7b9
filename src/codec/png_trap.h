/* Error handling for libpng that neither prints nor aborts. A function that calls the library
 * starts with PNG_GUARD, and a failure inside the library then returns from that function. */
#ifndef STOKER_CODEC_PNG_TRAP_H
#define STOKER_CODEC_PNG_TRAP_H

#include <png.h>
#include <setjmp.h>
#include <stdbool.h>

#include "base/error.h"

typedef struct {
  jmp_buf exit;
  stoker_error *error;
  stoker_status refusal; /* the status that bad data gets */
  stoker_status status;
  bool writing, out_of_memory;
  png_structp png;
  png_infop header;
} png_trap;

#define PNG_GUARD(trap, error_)                                                                    \
  do {                                                                                             \
    (trap)->error = (error_);                                                                      \
    if (setjmp((trap)->exit))                                                                      \
      return (trap)->status;                                                                       \
  } while (0)

/* Makes `png` and `header`. The trap must not move until it is closed, also after a failure. */
stoker_status png_trap_open(png_trap *trap, bool writing, stoker_status refusal,
                            stoker_error *error);

/* Harmless if it is closed already, or all zeros. */
void png_trap_close(png_trap *trap);

/* Fails from inside a callback. The message is already written. */
_Noreturn void png_trap_raise(png_trap *trap, stoker_status status);

#endif
