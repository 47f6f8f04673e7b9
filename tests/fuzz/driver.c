/* libFuzzer's entry points. With STOKER_FUZZ_SEEDS set, a target first writes its seeds into that
 * folder. */
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include "fuzz.h"

int LLVMFuzzerInitialize(int *argument_count, char ***arguments);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const char *seed_folder;

void fuzz_fail(const char *file, int line, const char *condition) {
  fprintf(stderr, "%s:%d: this is false: %s\n", file, line, condition);
  abort();
}

void add_seed_in_parts(byte_span start, byte_buffer rest) {
  static int count;
  char path[PATH_MAX];
  snprintf(path, sizeof path, "%s/seed-%d", seed_folder, count++);
  FILE *file = fopen(path, "wb");
  CHECK(file);
  CHECK(!start.size || fwrite(start.data, start.size, 1, file));
  CHECK(!rest.size || fwrite(rest.data, rest.size, 1, file));
  CHECK(fclose(file) == 0);
  buffer_free(&rest);
}

/* libFuzzer counts only wall time. This lets a limit on processor time end a run with its totals.
 */
static void end_run(int number) {
  (void)number;
  raise(SIGUSR1);
}

int LLVMFuzzerInitialize(int *argument_count, char ***arguments) {
  (void)argument_count, (void)arguments;
  setenv("CMOCKA_TEST_ABORT", "1", 1); /* for the tests' helpers, which run outside any test */
  sigaction(SIGXCPU, &(struct sigaction){.sa_handler = end_run, .sa_flags = SA_RESTART}, NULL);
  if ((seed_folder = getenv("STOKER_FUZZ_SEEDS")))
    fuzz_make_seeds();
  return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  if (size == 0)
    return 0;
  uint8_t *copy = memcpy(test_allocate(size), data, size);
  fuzz_input(copy, size);
  free(copy);
  return 0;
}
