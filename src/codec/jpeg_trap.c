#include "codec/jpeg_trap.h"

#include <jerror.h>

void jpeg_trap_raise(jpeg_trap *trap, stoker_status status) {
  trap->status = status;
  longjmp(trap->exit, 1);
}

void jpeg_trap_raise_truncated(jpeg_trap *trap) {
  jpeg_trap_raise(trap, FAIL(trap->error, trap->refusal, "the JPEG is truncated"));
}

static void on_error(j_common_ptr jpeg) {
  jpeg_trap *trap = jpeg_trap_of(jpeg);
  if (jpeg->err->msg_code == JERR_OUT_OF_MEMORY)
    jpeg_trap_raise(trap, FAIL_MEMORY(trap->error));
  if (trap->ran_out)
    jpeg_trap_raise_truncated(trap);
  char cause[JMSG_LENGTH_MAX];
  jpeg->err->format_message(jpeg, cause);
  jpeg_trap_raise(trap, FAIL(trap->error, trap->refusal, "the JPEG can't be %s (%s)",
                             jpeg->is_decompressor ? "decoded" : "written", cause));
}

/* The library only warns when it makes pixels up. Its other warnings and remarks are harmless. */
static void on_message(j_common_ptr jpeg, int level) {
  (void)level;
  switch (jpeg->err->msg_code) {
  case JWRN_HIT_MARKER:
  case JWRN_MUST_RESYNC:
  case JWRN_HUFF_BAD_CODE:
#ifdef D_ARITH_CODING_SUPPORTED
  case JWRN_ARITH_BAD_CODE:
#endif
    on_error(jpeg);
    break;
  case JWRN_BOGUS_PROGRESSION:
    jpeg_trap_of(jpeg)->scans_at_odds = true;
    break;
  }
}

struct jpeg_error_mgr *jpeg_trap_init(jpeg_trap *trap, stoker_status refusal) {
  *trap = (jpeg_trap){.refusal = refusal};
  jpeg_std_error(&trap->manager);
  trap->manager.error_exit = on_error;
  trap->manager.emit_message = on_message;
  return &trap->manager;
}
