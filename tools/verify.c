#include "format/verify.h"

#include <inttypes.h>
#include <stdio.h>

#include "command.h"
#include "format/manifest.h"
#include "meter.h"

static const char HELP[] =
    "Checks every byte of a data set. Names the shard and the record of each damage on stderr,\n"
    "and goes on to the end. Exits with 1 if anything is damaged.\n";

typedef struct {
  uint64_t records, problems;
} tally;

static void show_problem(void *context, const char *message) {
  ((tally *)context)->problems++;
  complain("%s", message);
}

static int show_progress(void *context, uint64_t records) {
  meter_update((int64_t)records, (int64_t)((tally *)context)->records);
  return is_interrupted();
}

static int verify(store *store, char *const *operands) {
  const manifest *manifest = store_manifest(store);
  tally tally = {.records = manifest->records};
  catch_interrupts();
  meter_start("records");
  stoker_error error;
  stoker_status status =
      store_verify(store, &(verify_hooks){show_problem, show_progress, &tally}, &error);
  meter_erase();
  if (status != STOKER_OK)
    return exit_status_for(status, &error);

  print_text(operands[0]);
  if (tally.problems)
    printf(": damaged: %" PRIu64 " problem%s in", tally.problems, plural(tally.problems, "s"));
  else
    printf(": intact:");
  printf(" %" PRIu64 " record%s, %zu shard%s, %s\n", manifest->records,
         plural(manifest->records, "s"), manifest->shard_count, plural(manifest->shard_count, "s"),
         size_text(manifest->bytes).text);
  return tally.problems ? EXIT_FAILED : EXIT_DONE;
}

static int run(char *const *operands) {
  return with_store(operands, verify);
}

const command verify_command = {
    .name = "verify",
    .summary = "check every byte of a data set",
    .operands = "DATASET",
    .operand_count = 1,
    .help = HELP,
    .run = run,
};
