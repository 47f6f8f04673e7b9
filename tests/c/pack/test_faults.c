/* Packing through a disk that fails at each step in turn. Each time, the output must be the old
 * data set, the new one or plainly unfinished, and the same run must then end with the bytes of an
 * undisturbed one. With STOKER_ALL_FAULTS set, no step is passed over in any kind of run. */
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/hash.h"
#include "faulty_disk.h"
#include "format/directory.h"
#include "pack/pack.h"
#include "packing.h"

#define OUT "to/out"

enum { PHOTOS = 5, SHARD_SIZE = 1700, SIDE = 8, BYTES_IN_A_STEP = 131, MOST_SETS = 2 };

typedef struct {
  const char *name;
  int stride; /* between the steps that fail */
  bool has_old, has_splits, has_masks;
  stoker_pack_options options;
} scenario;

typedef enum { ONE_FAILURE, KILL, POWER_LOSS, PARTIAL_POWER_LOSS, FULL_DISK, MISHAP_COUNT } mishap;

static const char *const MISHAPS[] = {"one failure", "a kill", "a power loss",
                                      "a partial power loss", "a full disk"};

/* What a run left, and said. */
typedef struct {
  uint64_t files[MOST_SETS], manifests[MOST_SETS];
  pack_summary summary;
  int shards_made;
} outcome;

static size_t set_count(const scenario *scenario) {
  return scenario->has_splits ? MOST_SETS : 1;
}

static short_path path_in(const scenario *scenario, const char *top, size_t set, const char *name) {
  short_path path;
  const char *split = !scenario->has_splits ? "" : set ? "val/" : "train/";
  snprintf(path.text, sizeof path.text, "%s/%s%s", top, split, name);
  return path;
}

/* Sources of two seeds begin with the same images, and so with the same shard. */
static void write_source(const scenario *scenario, const char *top, uint64_t seed) {
  for (size_t set = 0; set < set_count(scenario); set++) {
    for (size_t i = 0; i < PHOTOS - 2 * set; i++) {
      char name[32];
      const char *class = i < 3 ? "a" : seed ? "b" : "c";
      snprintf(name, sizeof name, "%s/%zu.jpg", scenario->has_masks ? "images" : class, i);
      write_and_free(path_in(scenario, top, set, name).text,
                     test_jpeg_make(&(test_jpeg){SIDE, SIDE, .seed = i < 3 ? i : seed + i}));
      snprintf(name, sizeof name, "masks/%zu.png", i);
      test_png mask = {SIDE, SIDE, i, TEST_NOISE, .channels = 1, .bits = !set && i == 3 ? 16 : 8};
      if (scenario->has_masks)
        write_and_free(path_in(scenario, top, set, name).text, test_png_make(&mask));
    }
    const char *empty = scenario->has_masks ? "images/1.jpg" : "a/1-empty.jpg";
    write_text(path_in(scenario, top, set, empty).text, "");
  }
}

static stoker_status pack(const scenario *scenario, const char *source, const io_table *io,
                          pack_summary *summary) {
  stoker_pack_options options = scenario->options;
  options.struct_size = sizeof options;
  options.shard_size = SHARD_SIZE;
  options.threads = 1;
  options.warn = listening().warn;
  options.masks = scenario->has_masks ? "masks" : NULL;
  return pack_source(&(pack_request){source, OUT, &options, io, 0}, summary, &last_error);
}

/* 0 if there is none. */
static uint64_t manifest_hash(const scenario *scenario, size_t set) {
  short_path path = path_in(scenario, OUT, set, MANIFEST_NAME);
  if (!exists(path.text))
    return 0;
  byte_buffer text = read_file(path.text);
  uint64_t hash = hash_bytes(text.data, text.size, 0);
  buffer_free(&text);
  return hash;
}

static void look(const scenario *scenario, outcome *outcome) {
  for (size_t set = 0; set < set_count(scenario); set++) {
    outcome->files[set] = directory_hash(path_in(scenario, OUT, set, "").text);
    outcome->manifests[set] = manifest_hash(scenario, set);
  }
}

/* An old data set comes with files that are not Stoker's, one of them named like a shard. */
static void lay_out(const scenario *scenario, outcome *old) {
  remove_tree("to");
  if (!scenario->has_old)
    return;
  assert_ok(pack(scenario, "old", NULL, &old->summary));
  for (size_t set = 0; set < set_count(scenario); set++) {
    write_text(path_in(scenario, OUT, set, "README").text, "mine");
    write_text(path_in(scenario, OUT, set, "00001-0123456789abcdef.shard").text, "mine too");
  }
  look(scenario, old);
}

/* Gives whether all the data sets are the new ones. */
static bool check_old_new_or_unfinished(const scenario *scenario, const outcome *old,
                                        const outcome *new) {
  bool is_new = true;
  for (size_t set = 0; set < set_count(scenario); set++) {
    short_path path = path_in(scenario, OUT, set, "");
    uint64_t manifest = manifest_hash(scenario, set);
    assert_true(manifest == old->manifests[set] || manifest == new->manifests[set]);
    is_new &= manifest == new->manifests[set];
    unsigned kinds;
    store *store;
    if (manifest)
      assert_int_equal(count_damage(path.text, NULL), 0);
    else if (!directory_survey(&io_posix, path.text, &kinds) && kinds)
      assert_fails(store_open(path.text, &store, &last_error), STOKER_ERROR_IO, "unfinished");
  }
  return is_new;
}

static void check_same_result(const scenario *scenario, const outcome *again, const outcome *new) {
  for (size_t set = 0; set < set_count(scenario); set++) {
    const split_summary *found = &again->summary.splits[set], *wanted = &new->summary.splits[set];
    assert_int_equal(again->files[set], new->files[set]);
    assert_int_equal(found->counts.packed, wanted->counts.packed);
    assert_int_equal(found->counts.skipped, wanted->counts.skipped);
    if (!found->was_there)
      assert_memory_equal(&found->counts, &wanted->counts, sizeof found->counts);
  }
}

static disk_fault fault_of(mishap mishap) {
  return mishap == ONE_FAILURE ? DISK_FAILS_ONCE : mishap == FULL_DISK ? DISK_FILLS : DISK_STOPS;
}

/* False if the run ended before this step. */
static bool survive(const scenario *scenario, mishap mishap, int step, const outcome *new) {
  outcome old = {0}, again = {0};
  lay_out(scenario, &old);
  faulty_disk disk;
  disk_open(&disk);
  disk_set_fault(&disk, fault_of(mishap),
                 mishap == FULL_DISK ? (step - 1) * BYTES_IN_A_STEP : step);
  stoker_status status = pack(scenario, "in", &disk.table, &again.summary);
  bool has_struck = disk.has_struck;
  int synced = disk.shards_synced;
  if (status != STOKER_OK) {
    assert_true(has_struck && status == STOKER_ERROR_IO);
    assert_contains(last_error.message, OUT);
  }
  if (mishap == FULL_DISK && has_struck)
    assert_contains(last_error.message, "Free some room");
  if (mishap == POWER_LOSS || mishap == PARTIAL_POWER_LOSS)
    disk_lose_power(&disk, mishap == POWER_LOSS ? 0 : step);
  bool is_new = check_old_new_or_unfinished(scenario, &old, new);
  assert_true(is_new || status != STOKER_OK);

  disk_set_fault(&disk, DISK_SOUND, 0);
  assert_ok(pack(scenario, "in", &disk.table, &again.summary));
  look(scenario, &again);
  check_same_result(scenario, &again, new);
  /* The last shard to be synced may have lacked its note. */
  if (!is_new)
    assert_true(disk.shards_made <= new->shards_made - synced + 1);
  disk_lose_power(&disk, 0);
  assert_true(check_old_new_or_unfinished(scenario, &old, new));
  disk_close(&disk);
  return has_struck;
}

/* What was being tried, if an assertion ends the test. */
static char attempt[100];

static void test_packing_survives(void **state) {
  const scenario *scenario = *state;
  void *scratch;
  assert_int_equal(enter_scratch(&scratch), 0);
  write_source(scenario, "old", 0);
  write_source(scenario, "in", 10);
  outcome new = {0};
  lay_out(scenario, &new);
  faulty_disk disk;
  disk_open(&disk);
  assert_ok(pack(scenario, "in", &disk.table, &new.summary));
  new.shards_made = disk.shards_made;
  assert_true(new.shards_made >= 2);
  look(scenario, &new);
  disk_close(&disk);
  assert_int_equal(exists(path_in(scenario, OUT, 0, "README").text), scenario->has_old);

  int stride = getenv("STOKER_ALL_FAULTS") ? 1 : scenario->stride;
  for (mishap mishap = 0; mishap < MISHAP_COUNT; mishap++) {
    int faults = 0;
    for (int step = 1 + (int)mishap % stride;; step += stride, faults++) {
      snprintf(attempt, sizeof attempt, "%s at step %d", MISHAPS[mishap], step);
      if (!survive(scenario, mishap, step, &new))
        break;
    }
    print_message("%d times %s\n", faults, MISHAPS[mishap]);
    assert_true(faults * stride > 10);
  }
  attempt[0] = '\0';
  assert_int_equal(leave_scratch(&scratch), 0);
}

static int name_attempt(void **state) {
  (void)state;
  if (*attempt)
    print_error("That was after %s\n", attempt);
  return 0;
}

int main(void) {
  static scenario scenarios[] = {
      {"a new data set", .stride = 1},
      {"--overwrite", 1, .has_old = true, .options.overwrite = 1},
      {"--append", 1, .has_old = true, .options.append = 1},
      {"--shuffle --part", 7, .options = {.shuffle = 1, .part = 1, .part_count = 1}},
      {"splits", 7, .has_splits = true},
      {"splits, --overwrite", 7, .has_old = true, .has_splits = true, .options.overwrite = 1},
      {"splits, --append", 7, .has_old = true, .has_splits = true, .options.append = 1},
      {"splits, masks that turn out to be uint16", 7, .has_splits = true, .has_masks = true},
  };
  struct CMUnitTest tests[COUNT_OF(scenarios)];
  for (size_t i = 0; i < COUNT_OF(scenarios); i++)
    tests[i] = (struct CMUnitTest){scenarios[i].name, test_packing_survives, NULL, name_attempt,
                                   &scenarios[i]};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
