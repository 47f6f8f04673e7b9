#include "format/verify.h"

#include <inttypes.h>
#include <stdio.h>

#include "command.h"
#include "deep_check.h"
#include "format/manifest.h"
#include "meter.h"

static const struct option OPTIONS[] = {{"deep", no_argument, NULL, 1}, {0}};

static const char HELP[] =
    "Checks every byte of a data set. Names the shard and the record of each damage on stderr,\n"
    "and goes on to the end. Exits with 1 if anything is damaged.\n"
    "\n"
    "  --deep  also decode each image and mask, and check each other value, on all cores\n";

static bool is_deep;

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

static stoker_status verify_deeply(store *store, const verify_hooks *hooks, stoker_error *error) {
  deep_check *check;
  stoker_status status = deep_check_start(store, hooks, &check, error);
  if (status == STOKER_OK)
    status =
        store_verify_and_inspect(store, hooks, (record_inspector){deep_check_add, check}, error);
  if (status == STOKER_OK)
    status = deep_check_finish(check, error);
  deep_check_stop(check);
  return status;
}

static int verify(store *store, char *const *operands) {
  (void)operands;
  const manifest *manifest = store_manifest(store);
  tally tally = {.records = manifest->records};
  catch_interrupts();
  meter_start("records");
  stoker_error error;
  verify_hooks hooks = {show_problem, show_progress, &tally};
  stoker_status status = (is_deep ? verify_deeply : store_verify)(store, &hooks, &error);
  meter_erase();
  if (status != STOKER_OK)
    return exit_status_for(status, &error);

  print_text(store_path(store));
  if (tally.problems)
    printf(": damaged: %" PRIu64 " problem%s in", tally.problems, plural(tally.problems, "s"));
  else
    printf(": intact:");
  printf(" %" PRIu64 " record%s, %zu shard%s, %s\n", manifest->records,
         plural(manifest->records, "s"), manifest->shard_count, plural(manifest->shard_count, "s"),
         size_text(manifest->bytes).text);
  return tally.problems ? EXIT_FAILED : EXIT_DONE;
}

static const char *set_option(int option, const char *value) {
  (void)option;
  (void)value;
  is_deep = true;
  return NULL;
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
    .options = OPTIONS,
    .set_option = set_option,
    .run = run,
};
