/* What the subcommands of `stoker` share: their command lines, their messages and Ctrl-C. */
#ifndef STOKER_TOOLS_COMMAND_H
#define STOKER_TOOLS_COMMAND_H

#include <getopt.h>
#include <stdbool.h>

#include "base/error.h"
#include "format/store.h"
#include "pack/reporter.h"

enum { EXIT_DONE = 0, EXIT_FAILED = 1, EXIT_USAGE = 2, EXIT_WITH_LOSS = 3 };

/* What `set_option` gives for an option that must not be repeated. */
extern const char GIVEN_TWICE[];

typedef struct command {
  const char *name, *summary;
  const char *operands; /* as in "SOURCE OUT" */
  int operand_count;
  bool takes_more; /* `operand_count` is only the least */
  const char *help;
  /* Ends with zeros, and may be NULL. No option has the value 'h', ':' or '?'. */
  const struct option *options;
  /* Gives NULL, or what the option needs if `value` is not that. */
  const char *(*set_option)(int option, const char *value);
  int (*run)(char *const *operands); /* they end with NULL */
} command;

extern const command pack_command, info_command, verify_command, unpack_command;
extern const command bench_command, preview_command, repair_command, merge_command;

/* Writes "stoker: message" to stderr, with control characters escaped. */
void complain(const char *format, ...) PRINTF_LIKE(1);

/* Writes to stdout, with control characters escaped. */
void print_text(const char *text);

/* Writes the path of a split in `out`, or `out` itself for an empty name. */
void print_split_path(const char *out, const char *split);

/* Complains of the error, and gives the exit status for it. */
int exit_status_for(stoker_status status, const stoker_error *error);

/* Opens a data set or a URL, runs `use` on it and gives its exit status. The store reads long runs,
 * for this thread alone, and never from a cache. */
int with_store(char *const *operands, int (*use)(store *store, char *const *operands));

/* False unless the text is decimal digits for a number up to `limit`. */
bool parse_number(const char *text, uint64_t limit, uint64_t *number);

/* After this, Ctrl-C, a hang-up or a termination only sets a flag, and a second Ctrl-C kills. */
void catch_interrupts(void);
bool is_interrupted(void);

/* Catches interrupts, starts the meter, and has the options' hooks show progress and warnings. */
void watch_writing(stoker_pack_options *options, const char *things);

/* Ends the process by the signal that was caught, if any, so that a shell's loop stops too. */
void pass_on_interrupt(void);

/* Such as "12.3 MB". A struct, so that it can be used inside a call to printf. */
typedef struct {
  char text[32];
} short_text;

short_text size_text(uint64_t bytes);

#endif
