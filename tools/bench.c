/* `stoker bench`: streams a data set for a while, and says what limits it. */
#include <inttypes.h>
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/threads.h"
#include "meter.h"
#include "trial.h"

enum { BATCH_SIZE = TRIAL_OWN_OPTIONS, THREADS, SHUFFLE, SECONDS, STEP, JSON };
enum { FEWEST_BATCHES = 5 }; /* however slow they are, so that there is a verdict */
enum { WAIT_MS = 50, LINE_WIDTH = 88, LARGEST_BATCH = 1 << 20, LONGEST_TIME = 1000000 };

static const struct option OPTIONS[] = {
    {"size", required_argument, NULL, TRIAL_SIZE},
    {"augment", required_argument, NULL, TRIAL_AUGMENT},
    {"seed", required_argument, NULL, TRIAL_SEED},
    {"batch-size", required_argument, NULL, BATCH_SIZE},
    {"threads", required_argument, NULL, THREADS},
    {"shuffle", required_argument, NULL, SHUFFLE},
    {"seconds", required_argument, NULL, SECONDS},
    {"step", required_argument, NULL, STEP},
    {"json", no_argument, NULL, JSON},
    {0},
};

static const char HELP[] =
    "Streams shuffled, augmented batches of a data set on the CPU, and prints the rate, where the\n"
    "time went, and what limits it. Ctrl-C ends it early, with the results so far.\n"
    "\n" TRIAL_HELP "  --batch-size N  (64)\n"
    "  --threads N     (all cores)\n"
    "  --shuffle HOW   records (the default), blocks for slow disks and URLs, or none\n"
    "  --seconds N     how long it runs, if five batches take no longer (5)\n"
    "  --step MS       sleep for this many milliseconds after each batch, as a trainer would (0)\n"
    "  --json          print the loader's statistics as JSON\n"
    "\n"
    "For a URL, the variable STOKER_CACHE names a folder that keeps what was fetched.\n";

static struct {
  uint64_t batch_size, threads;
  double seconds, step_ms;
  stoker_shuffle shuffle;
  bool as_json;
} settings = {.shuffle = STOKER_SHUFFLE_RECORDS, .batch_size = 64, .seconds = 5};

static bool parse_time(const char *text, double *time) {
  char *end;
  *time = strtod(text, &end);
  return end != text && !*end && *time >= 0 && *time <= LONGEST_TIME;
}

static bool parse_shuffle(const char *text, stoker_shuffle *shuffle) {
  static const char *const names[] = {[STOKER_SHUFFLE_NONE] = "none",
                                      [STOKER_SHUFFLE_RECORDS] = "records",
                                      [STOKER_SHUFFLE_BLOCKS] = "blocks"};
  for (size_t i = 0; i < COUNT_OF(names); i++) {
    if (strcmp(text, names[i]) == 0) {
      *shuffle = (stoker_shuffle)i;
      return true;
    }
  }
  return false;
}

static const char *set_option(int option, const char *value) {
  switch (option) {
  case BATCH_SIZE:
    return parse_number(value, LARGEST_BATCH, &settings.batch_size) && settings.batch_size
               ? NULL
               : "a number from 1 to 1048576";
  case THREADS:
    return parse_number(value, MAX_THREADS, &settings.threads)
               ? NULL
               : "a number from 1 to 1024, or 0 for all cores";
  case SHUFFLE:
    return parse_shuffle(value, &settings.shuffle) ? NULL : "records, blocks or none";
  case SECONDS:
    return parse_time(value, &settings.seconds) && settings.seconds > 0 ? NULL : "a number above 0";
  case STEP:
    return parse_time(value, &settings.step_ms) ? NULL : "a number of milliseconds";
  case JSON:
    settings.as_json = true;
    return NULL;
  default:
    return trial_set_option(option, value);
  }
}

/* A signal ends it early. */
static void imitate_step(void) {
  int64_t length = (int64_t)(settings.step_ms * NANOSECONDS_PER_MS);
  if (length)
    nanosleep(&(struct timespec){length / NANOSECONDS_PER_SECOND, length % NANOSECONDS_PER_SECOND},
              NULL);
}

static stoker_status stream(stoker_loader *loader, stoker_error *error) {
  int64_t images = 0, batches = 0;
  meter_start("images");
  while ((meter_seconds() < settings.seconds || batches < FEWEST_BATCHES) && !is_interrupted()) {
    stoker_batch *batch;
    stoker_status status = stoker_loader_next(loader, WAIT_MS, &batch, error);
    for (const char *warning; (warning = stoker_loader_warning(loader));)
      complain("warning: %s", warning);
    if (status == STOKER_END || status == STOKER_AGAIN)
      continue;
    TRY(status);
    batches++;
    images += stoker_batch_field(batch, TRIAL_INDICES)->shape[0];
    meter_update(images, -1);
    imitate_step();
    stoker_batch_release(batch);
  }
  return STOKER_OK;
}

static void print_wrapped(const char *text) {
  for (int column = 0; *text; text += *text == ' ') {
    int length = (int)strcspn(text, " ");
    if (column) {
      bool fits = column + length <= LINE_WIDTH;
      putchar(fits ? ' ' : '\n');
      column *= fits;
    }
    column += printf("%.*s", length, text) + 1;
    text += length;
  }
  putchar('\n');
}

static double number(const json_t *stats, const char *name) {
  return json_number_value(json_object_get(stats, name));
}

static void print_times(const json_t *stats) {
  static const char *const stages[][2] = {{"reading", "read_seconds"},
                                          {"decoding", "decode_seconds"},
                                          {"augmenting", "augment_seconds"}};
  double work = 0;
  for (size_t i = 0; i < COUNT_OF(stages); i++)
    work += number(stats, stages[i][1]);
  for (size_t i = 0; i < COUNT_OF(stages); i++) {
    double seconds = number(stats, stages[i][1]);
    printf("  %-11s%9.2f s %4.0f%% of the loader's work\n", stages[i][0], seconds,
           work > 0 ? 100 * seconds / work : 0);
  }
  printf("  %-11s%9.2f s %4.0f%% of the trainer's time\n", "waiting", number(stats, "wait_seconds"),
         100 * number(stats, "waiting_share"));
}

static void print_report(const trial *trial, const json_t *stats) {
  uint64_t threads = (uint64_t)number(stats, "threads");
  double seconds = number(stats, "seconds");
  print_text(trial->name);
  printf(": batches of %" PRIu64 " at %d x %d%s, by %s\n", settings.batch_size, trial->size,
         trial->size, trial->mask ? " with masks" : "", trial->augmentation);
  printf("%.0f images in %.1f s: %.0f a second, on %" PRIu64 " thread%s, reading %s a second\n",
         number(stats, "samples"), seconds, number(stats, "images_per_second"), threads,
         plural(threads, "s"), size_text((uint64_t)(number(stats, "bytes_read") / seconds)).text);
  print_times(stats);
  putchar('\n');
  print_wrapped(json_string_value(json_object_get(stats, "verdict")));
  if (settings.step_ms == 0)
    puts("No trainer ran, so this is the loader's top speed. --step MS imitates one.");
}

static stoker_status bench(trial *trial, const char *path, stoker_error *error) {
  stoker_loader_options options;
  stoker_loader_options_init(&options, sizeof options);
  options.batch_size = (int32_t)settings.batch_size;
  options.threads = (int32_t)settings.threads;
  options.shuffle = settings.shuffle;
  TRY(trial_open(trial, path, &options, error));
  catch_interrupts();
  TRY(stream(trial->loader, error));
  meter_erase();

  const char *text;
  TRY(stoker_loader_stats(trial->loader, &text, error));
  if (settings.as_json) {
    puts(text);
    return STOKER_OK;
  }
  json_t *stats = json_loads(text, 0, NULL);
  if (!stats)
    return FAIL_MEMORY(error);
  print_report(trial, stats);
  json_decref(stats);
  return STOKER_OK;
}

static int run(char *const *operands) {
  trial trial;
  stoker_error error;
  stoker_status status = bench(&trial, operands[0], &error);
  trial_close(&trial);
  return exit_status_for(status, &error);
}

const command bench_command = {
    .name = "bench",
    .summary = "measure how fast a data set loads, and what limits it",
    .operands = "DATASET",
    .operand_count = 1,
    .help = HELP,
    .options = OPTIONS,
    .set_option = set_option,
    .run = run,
};
