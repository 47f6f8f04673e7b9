#include "pack/mend/merge.h"

#include <inttypes.h>
#include <stdio.h>

#include "command.h"
#include "meter.h"

enum { OVERWRITE = 1, REMOVE_PARTS };

static const struct option OPTIONS[] = {
    {"overwrite", no_argument, NULL, OVERWRITE},
    {"remove-parts", no_argument, NULL, REMOVE_PARTS},
    {0},
};

static const char HELP[] =
    "Makes one data set at OUT of the parts that `stoker pack --part K/N` made, given in any\n"
    "order, or of any data sets with the same fields, in the order given. No shard is rewritten:\n"
    "each is linked or, across file systems, copied. Parts that hold splits are merged split by\n"
    "split. The parts may be URLs, and OUT an s3:// URL. From s3:// to s3://, the server copies.\n"
    "\n"
    "  --overwrite     replace a different data set that is at OUT\n"
    "  --remove-parts  remove the parts once OUT is whole. Without this, they stay as they are\n";

static bool overwrite, remove_parts;

static const char *set_option(int option, const char *value) {
  (void)value;
  *(option == OVERWRITE ? &overwrite : &remove_parts) = true;
  return NULL;
}

static void print_split(const char *out, const merged_split *split, size_t class_count) {
  print_split_path(out, split->name);
  printf(": %s %" PRIu64 " record%s", split->was_there ? "already holds these" : "merged",
         split->records, plural(split->records, "s"));
  if (class_count)
    printf(" in %zu class%s", class_count, plural(class_count, "es"));
  printf(", %s", size_text(split->bytes).text);
  const char *rest = path_is_url(out) ? ", and the rest were uploaded" : ", and copied the rest";
  if (!split->was_there)
    printf("; %s %zu of %zu shard%s%s", path_is_url(out) ? "the server copied" : "linked",
           split->shards - split->copied, split->shards, plural(split->shards, "s"),
           split->copied ? rest : "");
  putchar('\n');
}

static int run(char *const *operands) {
  size_t count = 0;
  while (operands[count + 1])
    count++;
  stoker_pack_options options;
  stoker_pack_options_init(&options, sizeof options);
  options.overwrite = overwrite;
  options.remove_parts = remove_parts;
  watch_writing(&options, "records");
  merge_request request = {(const char *const *)operands, count, operands[count], &options,
                           &io_posix};
  merge_summary summary;
  stoker_error error;
  stoker_status status = merge_parts(&request, &summary, &error);
  meter_erase();
  for (size_t i = 0; status == STOKER_OK && i < summary.count; i++)
    print_split(request.out, &summary.splits[i], summary.class_count);
  return exit_status_for(status, &error);
}

const command merge_command = {
    .name = "merge",
    .summary = "join parts or data sets into one, and rewrite no shard",
    .operands = "PART... OUT",
    .operand_count = 2,
    .takes_more = true,
    .help = HELP,
    .options = OPTIONS,
    .set_option = set_option,
    .run = run,
};
