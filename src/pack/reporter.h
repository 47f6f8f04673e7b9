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

/* Warns if 16-bit images whose largest sample is `peak` will load too dark. 0: there are none. */
void report_peak(const reporter *reporter, uint16_t peak);

/* Both give STOKER_ERROR_CANCELLED if the caller asks for that. */
stoker_status report_progress(reporter *reporter, stoker_error *error);
stoker_status report_progress_if_due(reporter *reporter, stoker_error *error);

/* Between these, a wait of this thread for a server reports progress too, so that it can be
 * cancelled. The second gives the status of the work in between, as cancelled if it was. */
void report_while_waiting(reporter *reporter);
stoker_status report_end_waiting(stoker_status status, stoker_error *error);

/* Puts the path of `key` in the source before the message. */
void name_source_file(const reporter *reporter, const char *key, stoker_error *error);

static inline const char *plural(uint64_t count, const char *ending) {
  return count == 1 ? "" : ending;
}

/* Counts things for one message, and keeps the first few. All zeros has none. */
typedef struct {
  size_t count, shown, length;
  char text[600];
} examples;

void examples_add(examples *examples, const char *format, ...) PRINTF_LIKE(2);

/* Such as "a, b and 7 more". Valid until the next one is added. */
const char *examples_text(examples *examples);

/* Warns "COUNT NOUNs WHAT: examples", if there are any. In a strict run that is an error. */
stoker_status report_examples(const reporter *reporter, examples *examples, const char *noun,
                              const char *what, stoker_error *error);

#endif
