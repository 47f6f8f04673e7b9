#include "pack/pack.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "base/threads.h"
#include "command.h"
#include "meter.h"
#include "pack/options.h"

enum { STORE = 1, SHARD_SIZE, SHUFFLE, SEED, STRICT, OVERWRITE, THREADS };

static const struct option OPTIONS[] = {
    {"store", required_argument, NULL, STORE},
    {"shard-size", required_argument, NULL, SHARD_SIZE},
    {"shuffle", no_argument, NULL, SHUFFLE},
    {"seed", required_argument, NULL, SEED},
    {"strict", no_argument, NULL, STRICT},
    {"overwrite", no_argument, NULL, OVERWRITE},
    {"threads", required_argument, NULL, THREADS},
    {0},
};

static const char HELP[] =
    "Packs the JPEG and PNG files of SOURCE, a folder of class folders or one flat folder, into\n"
    "the directory OUT. Packing the same source with the same options again does nothing.\n"
    "\n"
    "  --store fast|original  fast (the default) loads quickest, with the same pixels and\n"
    "                         metadata. original keeps the files' bytes, and takes less disk\n"
    "  --shard-size SIZE      bytes in a shard file, with K, M or G for powers of 1024 (256M)\n"
    "  --shuffle              store the records in a random order, not the sorted one\n"
    "  --seed N               decides that order (0)\n"
    "  --strict               stop at an unusable image, where it would be named and skipped\n"
    "  --overwrite            replace the data set that is at OUT\n"
    "  --threads N            (all cores)\n";

static stoker_pack_options *settings(void) {
  static stoker_pack_options options;
  if (!options.struct_size)
    stoker_pack_options_init(&options, sizeof options);
  return &options;
}

static bool parse_number(const char *text, uint64_t limit, uint64_t *number) {
  char *end;
  errno = 0;
  *number = strtoull(text, &end, 10);
  return isdigit((unsigned char)text[0]) && !*end && !errno && *number <= limit;
}

/* Takes "1000", "256M", "1.5G", "256MB" and "256MiB". */
static bool parse_size(const char *text, uint64_t *size) {
  static const char units[] = "KMGT";
  char *end;
  double value = strtod(text, &end);
  if (end == text || end != text + strspn(text, "0123456789."))
    return false;
  const char *unit = *end ? strchr(units, toupper((unsigned char)*end)) : NULL;
  if (unit) {
    value *= (double)(UINT64_C(1) << 10 * (unit - units + 1));
    end += strcasecmp(end + 1, "iB") == 0 ? 2 : 1;
  }
  if ((*end && strcasecmp(end, "B") != 0) || value < 1 || value >= 0x1p63)
    return false;
  *size = (uint64_t)value;
  return true;
}

static const char *set_option(int option, const char *value) {
  stoker_pack_options *options = settings();
  uint64_t threads;
  switch (option) {
  case STORE:
    options->store = strcmp(value, "original") == 0 ? STOKER_STORE_ORIGINAL : STOKER_STORE_FAST;
    return strcmp(value, pack_store_name(options->store)) == 0 ? NULL : "fast or original";
  case SHARD_SIZE:
    return parse_size(value, &options->shard_size) ? NULL : "a size, such as 256M";
  case SEED:
    return parse_number(value, UINT64_MAX, &options->seed) ? NULL : "a number from 0 to 2^64 - 1";
  case THREADS:
    if (!parse_number(value, MAX_THREADS, &threads))
      return "a number from 1 to 1024, or 0 for all cores";
    options->threads = (int32_t)threads;
    return NULL;
  default:
    options->shuffle |= option == SHUFFLE;
    options->strict |= option == STRICT;
    options->overwrite |= option == OVERWRITE;
    return NULL;
  }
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

static void print_summary(const char *out, const pack_summary *summary) {
  const stoker_pack_progress *counts = &summary->counts;
  print_text(out);
  printf(": %s %" PRId64 " image%s", summary->was_there ? "already holds these" : "packed",
         counts->packed, plural(counts->packed, "s"));
  if (summary->class_count)
    printf(" in %zu class%s", summary->class_count, plural(summary->class_count, "es"));
  printf(", %s", size_text(counts->stored_bytes).text);
  if (!summary->was_there)
    printf(" (%.2f times the files), in %.1f s",
           (double)counts->stored_bytes / (double)counts->source_bytes, meter_seconds());
  if (counts->skipped)
    printf("; skipped %" PRId64, counts->skipped);
  putchar('\n');
}

static int run(char *const *operands) {
  stoker_pack_options *options = settings();
  options->progress = show_progress;
  options->warn = show_warning;
  catch_interrupts();
  meter_start("files");
  pack_request request = {.source = operands[0], .out = operands[1], .options = options};
  pack_summary summary;
  stoker_error error;
  stoker_status status = pack_folder(&request, &summary, &error);
  meter_erase();
  if (status == STOKER_OK)
    print_summary(request.out, &summary);
  return exit_status_for(status, &error);
}

const command pack_command = {
    .name = "pack",
    .summary = "pack a folder of images into a data set",
    .operands = "SOURCE OUT",
    .operand_count = 2,
    .help = HELP,
    .options = OPTIONS,
    .set_option = set_option,
    .run = run,
};
