#include "pack/mend/repair.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "command.h"
#include "meter.h"

enum { OVERWRITE = 1, CLASSES_FROM };

static const struct option OPTIONS[] = {
    {"overwrite", no_argument, NULL, OVERWRITE},
    {"classes-from", required_argument, NULL, CLASSES_FROM},
    {0},
};

static const char HELP[] =
    "Makes a data set at OUT of every intact record of DATASET, in order, even with its manifest\n"
    "or an index lost. DATASET is only read. What is gone is listed on stdout. The exit status\n"
    "is 0 if all was saved, and 3 if OUT was made but a record, a class or the manifest was lost.\n"
    "\n"
    "  --classes-from DATASET  number the classes as that data set does, such as another split\n"
    "  --overwrite             replace the data set that is at OUT\n";

static struct {
  bool overwrite;
  const char *classes_from;
} settings;

static const char *set_option(int option, const char *value) {
  if (option == OVERWRITE)
    settings.overwrite = true;
  else if (settings.classes_from)
    return GIVEN_TWICE;
  else
    settings.classes_from = value;
  return NULL;
}

static void print_loss(void *context, const char *message) {
  (void)context;
  meter_erase();
  print_text(message);
  putchar('\n');
}

static void print_summary(const char *out, const repair_summary *summary) {
  print_text(out);
  printf(": saved %" PRIu64 " record%s", summary->saved, plural(summary->saved, "s"));
  if (summary->unlabelled)
    printf(", %" PRIu64 " with no class", summary->unlabelled);
  if (summary->may_lack_more)
    printf("; lost %" PRIu64 ", and more that can't be counted", summary->lost);
  else
    printf("; lost %" PRIu64, summary->lost);
  putchar('\n');
}

/* Without the manifest, shards may be gone unnoticed, and the classes' numbers are a guess. */
static bool is_all_saved(const repair_summary *summary) {
  return summary->had_manifest && !summary->lost && !summary->may_lack_more && !summary->unlabelled;
}

static int run(char *const *operands) {
  stoker_pack_options options;
  stoker_pack_options_init(&options, sizeof options);
  options.overwrite = settings.overwrite;
  options.classes_from = settings.classes_from;
  repair_request request = {.out = operands[1], .options = &options, .tell = print_loss};
  char *name = NULL;
  stoker_error error;
  stoker_status status = io_connect(operands[0], NULL, &request.from, &name, &error);
  if (status == STOKER_OK)
    status = io_connect_output(request.out, NULL, &request.io, &error);
  request.dataset = name;
  watch_writing(&options, "records");
  repair_summary summary;
  if (status == STOKER_OK)
    status = repair_dataset(&request, &summary, &error);
  meter_erase();
  if (status == STOKER_OK)
    print_summary(request.out, &summary);
  free(name);
  io_release(request.from);
  io_release(request.io);
  if (status != STOKER_OK)
    return exit_status_for(status, &error);
  return is_all_saved(&summary) ? EXIT_DONE : EXIT_WITH_LOSS;
}

const command repair_command = {
    .name = "repair",
    .summary = "save the intact records of a damaged data set",
    .operands = "DATASET OUT",
    .operand_count = 2,
    .help = HELP,
    .options = OPTIONS,
    .set_option = set_option,
    .run = run,
};
