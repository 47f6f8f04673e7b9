#include "pack/pack.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/threads.h"
#include "command.h"
#include "io/size_text.h"
#include "meter.h"
#include "pack/options.h"

enum {
  STORE = 1,
  SHARD_SIZE,
  SHUFFLE,
  SEED,
  STRICT,
  OVERWRITE,
  THREADS,
  APPEND,
  CLASSES_FROM,
  LABELS,
  FILE_COLUMN,
  LABEL_COLUMN,
  LABEL_SEPARATOR,
  LABEL_TYPE,
  MASKS,
  MASK_SUFFIX,
  MAX_SIDE,
  PART,
  QUALITY
};

enum { MOST_LABEL_COLUMNS = 4096 };

static const struct option OPTIONS[] = {
    {"store", required_argument, NULL, STORE},
    {"shard-size", required_argument, NULL, SHARD_SIZE},
    {"shuffle", no_argument, NULL, SHUFFLE},
    {"seed", required_argument, NULL, SEED},
    {"strict", no_argument, NULL, STRICT},
    {"overwrite", no_argument, NULL, OVERWRITE},
    {"threads", required_argument, NULL, THREADS},
    {"append", no_argument, NULL, APPEND},
    {"classes-from", required_argument, NULL, CLASSES_FROM},
    {"labels", required_argument, NULL, LABELS},
    {"file-column", required_argument, NULL, FILE_COLUMN},
    {"label-column", required_argument, NULL, LABEL_COLUMN},
    {"label-separator", required_argument, NULL, LABEL_SEPARATOR},
    {"label-type", required_argument, NULL, LABEL_TYPE},
    {"masks", required_argument, NULL, MASKS},
    {"mask-suffix", required_argument, NULL, MASK_SUFFIX},
    {"max-side", required_argument, NULL, MAX_SIDE},
    {"quality", required_argument, NULL, QUALITY},
    {"part", required_argument, NULL, PART},
    {0},
};

static const char HELP[] =
    "Packs SOURCE into the directory OUT. Packing the same again does nothing, or resumes a run "
    "that\n"
    "was stopped. SOURCE is one of:\n"
    "\n"
    "  a folder of class folders, or of images; the same as a zip or tar archive, or inside one\n"
    "  WebDataset shards, TFRecord files, Cdiscount's BSON, IDX (MNIST) or CIFAR's binary files\n"
    "\n"
    "SOURCE, TABLE and DIR may be s3:// URLs, or the http(s):// URLs of single files.\n"
    "Splits, such as train and val, are packed as OUT/train and OUT/val, with one class list.\n"
    "\n"
    "Labels and masks\n"
    "  --classes-from DATASET   number the classes as that data set does\n"
    "  --labels TABLE           take the labels from a CSV or TSV file, not from the folders\n"
    "  --file-column NAME       the column of file names (found by its name or its content)\n"
    "  --label-column NAME      a column of labels. Repeat it for several\n"
    "  --label-separator TEXT   what parts several labels in one cell\n"
    "  --label-type TYPE        classes or numbers, where the table could be either. With no\n"
    "                           table, none packs all the images in all folders without labels\n"
    "  --masks DIR              pair each image with the mask that has its stem\n"
    "  --mask-suffix TEXT       what masks add to the stem, such as _mask\n"
    "\n"
    "Storing\n"
    "  --store fast|original    fast (the default) loads quickest, with the same pixels and\n"
    "                           metadata. original keeps the files' bytes, and takes less disk\n"
    "  --max-side N             shrink larger images to N pixels, with loss\n"
    "  --quality N              of the photos that are shrunk, from 1 to 100 (90)\n"
    "  --shard-size SIZE        bytes in a shard file, with K, M or G for powers of 1024 (256M)\n"
    "  --shuffle                store the records in a random order, not the sorted one\n"
    "  --seed N                 decides that order (0)\n"
    "\n"
    "The run\n"
    "  --strict                 stop at anything unusable, where it would be named and skipped\n"
    "  --overwrite              replace the data set that is at OUT\n"
    "  --append                 add to the data set that is at OUT\n"
    "  --part K/N               pack only the Kth of N parts, counted from 1, for `stoker merge`\n"
    "  --threads N              (all cores)\n";

static stoker_pack_options *settings(void) {
  static stoker_pack_options options;
  if (!options.struct_size)
    stoker_pack_options_init(&options, sizeof options);
  return &options;
}

static bool parse_int(const char *text, int32_t least, int32_t most, int32_t *value) {
  uint64_t number = 0;
  bool is_valid = parse_number(text, most, &number) && number >= (uint64_t)least;
  *value = (int32_t)number;
  return is_valid;
}

static bool parse_part(const char *text, stoker_pack_options *options) {
  char number[sizeof "2147483647"];
  size_t length = strcspn(text, "/");
  snprintf(number, sizeof number, "%.*s", (int)length, text);
  return length < sizeof number && text[length] &&
         parse_int(text + length + 1, 1, INT32_MAX, &options->part_count) &&
         parse_int(number, 1, options->part_count, &options->part);
}

static const char *add_label_column(stoker_pack_options *options, const char *name) {
  static const char *names[MOST_LABEL_COLUMNS];
  if (options->label_column_count == MOST_LABEL_COLUMNS)
    return "to be given fewer times";
  names[options->label_column_count++] = name;
  options->label_columns = names;
  return NULL;
}

static stoker_label_type find_label_type(const char *name) {
  static const char *const names[] = {[STOKER_LABELS_CLASSES] = "classes",
                                      [STOKER_LABELS_NUMBERS] = "numbers",
                                      [STOKER_LABELS_NONE] = "none"};
  for (size_t type = STOKER_LABELS_CLASSES; type < COUNT_OF(names); type++)
    if (strcmp(name, names[type]) == 0)
      return (stoker_label_type)type;
  return STOKER_LABELS_AUTO;
}

static const char *set_option(int option, const char *value) {
  stoker_pack_options *options = settings();
  const char **texts[QUALITY + 1] = {[CLASSES_FROM] = &options->classes_from,
                                     [LABELS] = &options->labels,
                                     [FILE_COLUMN] = &options->file_column,
                                     [LABEL_SEPARATOR] = &options->label_separator,
                                     [MASKS] = &options->masks,
                                     [MASK_SUFFIX] = &options->mask_suffix};
  if (texts[option]) {
    bool is_repeated = *texts[option];
    *texts[option] = value;
    return is_repeated ? GIVEN_TWICE : NULL;
  }
  switch (option) {
  case STORE:
    options->store = strcmp(value, "original") == 0 ? STOKER_STORE_ORIGINAL : STOKER_STORE_FAST;
    return strcmp(value, pack_store_name(options->store)) == 0 ? NULL : "fast or original";
  case SHARD_SIZE:
    return parse_size(value, &options->shard_size) ? NULL : "a size, such as 256M";
  case SEED:
    return parse_number(value, UINT64_MAX, &options->seed) ? NULL : "a number from 0 to 2^64 - 1";
  case THREADS:
    return parse_int(value, 0, MAX_THREADS, &options->threads)
               ? NULL
               : "a number from 1 to 1024, or 0 for all cores";
  case MAX_SIDE:
    return parse_int(value, 1, INT32_MAX, &options->max_side) ? NULL : "a number of pixels";
  case QUALITY:
    return parse_int(value, 1, BEST_QUALITY, &options->quality) ? NULL : "a number from 1 to 100";
  case PART:
    return parse_part(value, options) ? NULL : "K/N with K from 1 to N, such as 1/8";
  case LABEL_COLUMN:
    return add_label_column(options, value);
  case LABEL_TYPE:
    options->label_type = find_label_type(value);
    return options->label_type ? NULL : "classes, numbers or none";
  default:
    options->shuffle |= option == SHUFFLE;
    options->strict |= option == STRICT;
    options->append |= option == APPEND;
    options->overwrite |= option == OVERWRITE;
    return NULL;
  }
}

static void print_summary(const char *out, const split_summary *summary, bool is_last) {
  const stoker_pack_progress *counts = &summary->counts;
  print_split_path(out, summary->name);
  printf(": %s %" PRId64 " image%s",
         summary->was_there   ? "already holds these"
         : settings()->append ? "added"
                              : "packed",
         counts->packed, plural(counts->packed, "s"));
  if (summary->class_count)
    printf(" in %zu class%s", summary->class_count, plural(summary->class_count, "es"));
  printf(", %s", size_text(counts->stored_bytes).text);
  if (!summary->was_there && counts->packed)
    printf(" (%.2f times the files)",
           (double)counts->stored_bytes / (double)MAX(counts->source_bytes, 1));
  if (!summary->was_there && is_last)
    printf(", in %.1f s", meter_seconds());
  if (summary->shrunk)
    printf("; shrank %" PRId64, summary->shrunk);
  if (counts->skipped)
    printf("; skipped %" PRId64, counts->skipped);
  if (summary->was_there && is_last)
    fputs(". The shards were not read: `stoker verify` checks them", stdout);
  putchar('\n');
}

static int run(char *const *operands) {
  stoker_pack_options *options = settings();
  watch_writing(options, "files");
  pack_request request = {.source = operands[0], .out = operands[1], .options = options};
  pack_summary summary;
  stoker_error error;
  stoker_status status = pack_source(&request, &summary, &error);
  meter_erase();
  for (size_t i = 0; status == STOKER_OK && i < summary.count; i++)
    print_summary(request.out, &summary.splits[i], i + 1 == summary.count);
  return exit_status_for(status, &error);
}

const command pack_command = {
    .name = "pack",
    .summary = "pack a folder, an archive or files of records into a data set",
    .operands = "SOURCE OUT",
    .operand_count = 2,
    .help = HELP,
    .options = OPTIONS,
    .set_option = set_option,
    .run = run,
};
