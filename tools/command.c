#include "command.h"

#include <ctype.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "meter.h"
#include "pack/mend/long_reads.h"
#include "pack/text.h"

enum { MESSAGE_SIZE = 8192 };

const char GIVEN_TWICE[] = "can be given only once";

static void write_escaped(FILE *stream, const char *before, const char *text, const char *after) {
  char *escaped = text_escape(text, ESCAPE_INVALID_AND_CONTROLS);
  fprintf(stream, "%s%s%s", before, escaped ? escaped : "(out of memory)", after);
  free(escaped);
}

void complain(const char *format, ...) {
  char message[MESSAGE_SIZE];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
  meter_erase();
  write_escaped(stderr, "stoker: ", message, "\n");
}

void print_text(const char *text) {
  write_escaped(stdout, "", text, "");
}

void print_split_path(const char *out, const char *split) {
  print_text(out);
  if (*split && out[strlen(out) - 1] != '/')
    putchar('/');
  print_text(split);
}

int exit_status_for(stoker_status status, const stoker_error *error) {
  if (status == STOKER_OK)
    return EXIT_DONE;
  complain("%s", error->message);
  return status == STOKER_ERROR_ARGUMENT ? EXIT_USAGE : EXIT_FAILED;
}

int with_store(char *const *operands, int (*use)(store *store, char *const *operands)) {
  const io_table *io;
  char *name;
  stoker_error error;
  stoker_status status = io_connect(operands[0], NULL, &io, &name, &error);
  if (status != STOKER_OK)
    return exit_status_for(status, &error);
  long_reads reads;
  long_reads_init(&reads, io);
  store *store;
  status = store_open_with(&reads.table, name, &store, &error);
  int exit_status = status == STOKER_OK ? use(store, operands) : exit_status_for(status, &error);
  store_release(store);
  long_reads_free(&reads);
  io_release(io);
  free(name);
  return exit_status;
}

bool parse_number(const char *text, uint64_t limit, uint64_t *number) {
  char *end;
  errno = 0;
  *number = strtoull(text, &end, 10);
  return isdigit((unsigned char)text[0]) && !*end && !errno && *number <= limit;
}

static volatile sig_atomic_t caught_signal;
static atomic_bool must_give_up;

static void note_signal(int number) {
  caught_signal = number;
  must_give_up = true;
}

void catch_interrupts(void) {
  static const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
  for (size_t i = 0; i < COUNT_OF(numbers); i++) {
    struct sigaction action;
    /* One that is ignored, as under nohup, stays so. */
    if (sigaction(numbers[i], NULL, &action) || action.sa_handler == SIG_IGN)
      continue;
    action.sa_handler = note_signal;
    action.sa_flags = SA_RESTART | (numbers[i] == SIGINT ? SA_RESETHAND : 0);
    sigaction(numbers[i], &action, NULL);
  }
  io_give_up_when(&must_give_up);
  /* A limit on file size, or a log that is closed, then shows as a failed write. */
  signal(SIGXFSZ, SIG_IGN);
  signal(SIGPIPE, SIG_IGN);
}

bool is_interrupted(void) {
  return caught_signal != 0;
}

static int show_progress(void *context, const stoker_pack_progress *progress) {
  (void)context;
  meter_update(progress->packed + progress->skipped, progress->total);
  return is_interrupted();
}

static void show_warning(void *context, const char *message) {
  (void)context;
  complain("warning: %s", message);
}

void watch_writing(stoker_pack_options *options, const char *things) {
  options->progress = show_progress;
  options->warn = show_warning;
  catch_interrupts();
  meter_start(things);
}

void pass_on_interrupt(void) {
  if (!caught_signal)
    return;
  signal(caught_signal, SIG_DFL);
  raise(caught_signal);
}

short_text size_text(uint64_t bytes) {
  static const char *const units[] = {"bytes", "kB", "MB", "GB", "TB", "PB", "EB"};
  double size = (double)bytes;
  size_t unit = 0;
  for (; size >= 999.95 && unit + 1 < COUNT_OF(units); unit++)
    size /= 1000;
  short_text result;
  snprintf(result.text, sizeof result.text, "%.*f %s", unit > 0, size, units[unit]);
  return result;
}
