#include "pack/reporter.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/bytes.h"
#include "base/threads.h"
#include "io/io.h"

enum {
  PROGRESS_INTERVAL = 100 * NANOSECONDS_PER_MS,
  MOST_EXAMPLES = 10,
  EXAMPLE_SIZE = 256,
  ROOM_FOR_COUNT = 40
};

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

void report_peak(const reporter *reporter, uint16_t peak) {
  if (peak == 0 || peak > INT16_MAX)
    return;
  unsigned limit = 1;
  while (limit < peak)
    limit = 2 * limit + 1;
  report_warning(reporter,
                 "the 16-bit images have samples only up to %u, so by their high byte they would "
                 "load dark. Open the data set with value_range=(0, %u).",
                 peak, limit);
}

static stoker_status cancelled(stoker_error *error) {
  return FAIL(error, STOKER_ERROR_CANCELLED, "packing was cancelled");
}

stoker_status report_progress(reporter *reporter, stoker_error *error) {
  const stoker_pack_options *options = reporter->options;
  reporter->next_call = clock_now() + PROGRESS_INTERVAL;
  if (options->progress && options->progress(options->context, &reporter->counts))
    return cancelled(error);
  return STOKER_OK;
}

stoker_status report_progress_if_due(reporter *reporter, stoker_error *error) {
  return clock_now() < reporter->next_call ? STOKER_OK : report_progress(reporter, error);
}

static bool is_cancelled(void *reporter) {
  return report_progress_if_due(reporter, NULL) != STOKER_OK;
}

void report_while_waiting(reporter *reporter) {
  io_while_waiting(is_cancelled, reporter);
}

stoker_status report_end_waiting(stoker_status status, stoker_error *error) {
  bool was_given_up = io_is_given_up();
  io_while_waiting(NULL, NULL);
  return status == STOKER_ERROR_IO && was_given_up ? cancelled(error) : status;
}

void examples_add(examples *examples, const char *format, ...) {
  if (examples->count++ != examples->shown || examples->shown == MOST_EXAMPLES)
    return;
  char example[EXAMPLE_SIZE];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(example, sizeof example, format, arguments);
  va_end(arguments);
  size_t room = sizeof examples->text - examples->length;
  if (strlen(example) + ROOM_FOR_COUNT < room)
    examples->length += snprintf(examples->text + examples->length, room, "%s%s",
                                 examples->shown++ ? ", " : "", example);
}

const char *examples_text(examples *examples) {
  if (examples->count > examples->shown)
    snprintf(examples->text + examples->length, sizeof examples->text - examples->length,
             " and %zu more", examples->count - examples->shown);
  return examples->text;
}

stoker_status report_examples(const reporter *reporter, examples *examples, const char *noun,
                              const char *what, stoker_error *error) {
  if (examples->count == 0)
    return STOKER_OK;
  stoker_error report;
  error_write(&report, "%zu %s%s %s: %s", examples->count, noun, plural(examples->count, "s"), what,
              examples_text(examples));
  if (reporter->options->strict)
    return FAIL(error, STOKER_ERROR_SOURCE,
                "found %s. Fix that, or pack without --strict to skip them.", report.message);
  report_warning(reporter, "skipped %s", report.message);
  return STOKER_OK;
}
