/* Error handling for libjpeg-turbo that neither prints nor exits. A function that calls the library
 * starts with JPEG_GUARD, and a failure inside the library then returns from that function. */
#ifndef STOKER_CODEC_JPEG_TRAP_H
#define STOKER_CODEC_JPEG_TRAP_H

#include <setjmp.h>
#include <stdbool.h>
#include <stdio.h>

#include <jpeglib.h>

#include "base/error.h"

typedef struct {
  struct jpeg_error_mgr manager;
  jmp_buf exit;
  stoker_error *error;
  stoker_status refusal; /* the status that bad data gets */
  stoker_status status;
  bool ran_out;       /* the file ended before its end marker */
  bool scans_at_odds; /* progressive scans contradict one another */
} jpeg_trap;

#define JPEG_GUARD(trap, error_)                                                                   \
  do {                                                                                             \
    (trap)->error = (error_);                                                                      \
    if (setjmp((trap)->exit))                                                                      \
      return (trap)->status;                                                                       \
  } while (0)

/* Gives the value for the `err` member of a compressor or decompressor. */
struct jpeg_error_mgr *jpeg_trap_init(jpeg_trap *trap, stoker_status refusal);

static inline jpeg_trap *jpeg_trap_of(void *jpeg) {
  return (jpeg_trap *)((j_common_ptr)jpeg)->err;
}

/* Fails from inside a callback. The message is already written. */
_Noreturn void jpeg_trap_raise(jpeg_trap *trap, stoker_status status);

_Noreturn void jpeg_trap_raise_truncated(jpeg_trap *trap);

#endif
