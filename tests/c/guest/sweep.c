#include "sweep.h"

#include <dirent.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/hash.h"
#include "failing_memory.h"

typedef struct {
  stoker_status status;
  uint64_t digest;
  int64_t allocations;
  bool has_grown;
} outcome;

int count_entries(const char *folder) {
  DIR *entries = opendir(folder);
  int count = 0;
  while (entries && readdir(entries))
    count++;
  assert_true(entries && closedir(entries) == 0);
  return count;
}

/* The manifest has the hash of each shard. */
static uint64_t digest_dataset(const char *folder) {
  short_path path;
  snprintf(path.text, sizeof path.text, "%s/manifest.json", folder);
  byte_buffer manifest = read_file(path.text);
  const char *messages;
  uint64_t digest = hash_bytes(manifest.data, manifest.size, count_damage(folder, &messages));
  buffer_free(&manifest);
  return digest;
}

static outcome run_once(const swept_work *work, int64_t nth, bool and_later) {
  if (work->out && exists(work->out))
    remove_tree(work->out);
  outcome seen = {0};
  int descriptors = count_entries("/proc/self/fd");
  int64_t blocks = memory_live_blocks();
  memory_fail(nth, and_later);
  seen.status = work->run(work->context, &seen.digest);
  seen.allocations = memory_fail(0, false);
  seen.has_grown = memory_live_blocks() > blocks || count_entries("/proc/self/fd") > descriptors;

  if (work->out && seen.status == STOKER_ERROR_MEMORY)
    seen.status = work->run(work->context, &seen.digest);
  if (work->out && seen.status == STOKER_OK)
    seen.digest = digest_dataset(work->out);
  return seen;
}

/* NULL if there is none. */
static const char *find_fault(const swept_work *work, uint64_t digest, int64_t nth,
                              bool and_later) {
  outcome seen = run_once(work, nth, and_later);
  if (seen.status != STOKER_OK && (seen.status != STOKER_ERROR_MEMORY || work->out))
    return last_error.message;
  if (seen.status == STOKER_OK && seen.digest != digest)
    return "it succeeds with another result";
  /* A library may set something up once, and keep it. */
  return seen.has_grown && run_once(work, nth, and_later).has_grown ? "it leaks" : NULL;
}

void sweep_allocations(swept_work work) {
  assert_ok(run_once(&work, 0, false).status);
  outcome usual = run_once(&work, 0, false);
  assert_ok(usual.status);
  assert_false(usual.has_grown);
  assert_true(usual.allocations > 0);

  const char *cases = getenv("STOKER_CASES");
  int64_t trials = MIN(cases ? strtoll(cases, NULL, 10) : work.trials, usual.allocations);
  int faults = 0, disturbed = 0;
  for (int64_t trial = 0; trial < 2 * trials; trial++) {
    int64_t nth = 1 + trial * usual.allocations / (2 * trials);
    int64_t failures = memory_failures();
    const char *fault = find_fault(&work, usual.digest, nth, trial % 2);
    if (fault)
      print_error("%s: allocation %" PRId64 "%s: %s\n", work.name, nth,
                  trial % 2 ? " and later" : "", fault);
    faults += fault != NULL;
    disturbed += memory_failures() > failures;
  }
  print_message("%s: %" PRId64 " allocations, and %d runs in which some failed\n", work.name,
                usual.allocations, disturbed);
  assert_int_equal(faults, 0);
  assert_true(disturbed > 0);
}
