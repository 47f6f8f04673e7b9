/* Keeps the counts of a run of the packer, and tells the caller's `progress` and `warn`. Only the
 * caller's thread uses it. */
#ifndef STOKER_PACK_REPORTER_H
#define STOKER_PACK_REPORTER_H

#include "base/error.h"

typedef struct {
  const stoker_pack_options *options;
  const char *source;
  stoker_pack_progress counts;
  int64_t next_call; /* by clock_now */
} reporter;

void report_warning(const reporter *reporter, const char *format, ...) PRINTF_LIKE(2);

/* Warns of the file or folder at `key` in the source. */
void report_passed_over(const reporter *reporter, const char *key, const char *cause);

/* Counts and names a file that can't be packed or, in a strict run, fails for it. */
stoker_status report_unusable(reporter *reporter, const char *key, const char *cause,
                              stoker_error *error);

/* Both give STOKER_ERROR_CANCELLED if the caller asks for that. */
stoker_status report_progress(reporter *reporter, stoker_error *error);
stoker_status report_progress_if_due(reporter *reporter, stoker_error *error);

/* Puts the path of `key` in the source before the message. */
void name_source_file(const reporter *reporter, const char *key, stoker_error *error);

#endif
