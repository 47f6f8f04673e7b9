#include "pack/reporter.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/bytes.h"
#include "base/threads.h"

enum { PROGRESS_INTERVAL = 100 * NANOSECONDS_PER_MS };

void report_warning(const reporter *reporter, const char *format, ...) {
  if (!reporter->options->warn)
    return;
  stoker_error warning;
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(warning.message, sizeof warning.message, format, arguments);
  va_end(arguments);
  reporter->options->warn(reporter->options->context, warning.message);
}

static bool ends_with(const char *text, char last) {
  return *text && text[strlen(text) - 1] == last;
}

void name_source_file(const reporter *reporter, const char *key, stoker_error *error) {
  error_prepend(error, ": ");
  error_prepend(error, "%s%s%s", reporter->source, ends_with(reporter->source, '/') ? "" : "/",
                key);
}

void report_passed_over(const reporter *reporter, const char *key, const char *cause) {
  stoker_error warning;
  error_write(&warning, "%s", cause);
  name_source_file(reporter, key, &warning);
  report_warning(reporter, "skipped %s", warning.message);
}

stoker_status report_unusable(reporter *reporter, const char *key, const char *cause,
                              stoker_error *error) {
  if (reporter->options->strict) {
    error_write(error, "%s%s Fix or remove it, or pack without --strict to skip it.", cause,
                ends_with(cause, '.') ? "" : ".");
    name_source_file(reporter, key, error);
    return STOKER_ERROR_SOURCE;
  }
  reporter->counts.skipped++;
  report_passed_over(reporter, key, cause);
  return STOKER_OK;
}

stoker_status report_progress(reporter *reporter, stoker_error *error) {
  const stoker_pack_options *options = reporter->options;
  reporter->next_call = clock_now() + PROGRESS_INTERVAL;
  if (options->progress && options->progress(options->context, &reporter->counts))
    return FAIL(error, STOKER_ERROR_CANCELLED, "packing was cancelled, and changed nothing");
  return STOKER_OK;
}

stoker_status report_progress_if_due(reporter *reporter, stoker_error *error) {
  return clock_now() < reporter->next_call ? STOKER_OK : report_progress(reporter, error);
}
