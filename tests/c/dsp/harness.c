/* Checks each kernel against its C version, at each level that the processor has, on random input.
 * With --time, it also times them. */
#include <stdio.h>
#include <stdlib.h>

#include "base/threads.h"
#include "support/images.h"
#include "trials.h"

enum { DRAWS = 1500, TIMED_ROUNDS = 50, TIMED_CALLS = 200 };

static bool agrees_with_c(const trial *trial, cpu_level level, uint64_t seed) {
  trial_data data = {.starts_at_fence = seed % 4 == 0};
  random_stream random = {seed};
  trial->draw(&data, &random, false);

  size_t expected_result = trial->run(dsp_at(CPU_SCALAR), &data);
  uint8_t *expected = test_allocate(data.out_rows * data.out_size);
  for (int row = 0; row < data.out_rows; row++) {
    uint8_t *out = data.out + row * data.out_stride;
    memcpy(expected + row * data.out_size, out, data.out_size);
    /* A kernel that writes nothing must not pass on what C left. */
    for (size_t i = 0; i < data.out_size; i++)
      out[i] = ~out[i];
  }

  bool same = trial->run(dsp_at(level), &data) == expected_result;
  for (int row = 0; row < data.out_rows; row++)
    same &=
        !memcmp(expected + row * data.out_size, data.out + row * data.out_stride, data.out_size);
  free(expected);
  filter_free(&data.filter);
  return same;
}

/* The best round, since noise only ever adds. */
static double nanoseconds_a_call(const trial *trial, const dsp_kernels *dsp) {
  trial_data data = {.starts_at_fence = true};
  random_stream random = {1};
  trial->draw(&data, &random, true);
  int64_t best = INT64_MAX;
  for (int round = 0; round < TIMED_ROUNDS; round++) {
    int64_t start = clock_now();
    for (int call = 0; call < TIMED_CALLS; call++)
      trial->run(dsp, &data);
    int64_t spent = clock_now() - start;
    best = MIN(best, spent);
  }
  filter_free(&data.filter);
  return (double)best / TIMED_CALLS;
}

static bool passes(const trial *trial, cpu_level level, bool timed) {
  int seed = 0;
  while (seed < DRAWS && agrees_with_c(trial, level, random_key(seed, 0)))
    seed++;
  printf("   %s ", cpu_level_name(level));
  if (seed < DRAWS)
    printf("differs from C with seed %d", seed);
  else if (timed)
    printf("%6.0f ns", nanoseconds_a_call(trial, dsp_at(level)));
  else
    printf("equals C");
  return seed == DRAWS;
}

static bool passes_all_levels(const trial *trial, bool timed) {
  printf("%-20s", trial->name);
  fflush(stdout); /* so that a crash has its name */
  bool passed = true;
  for (cpu_level level = timed ? CPU_SCALAR : CPU_SCALAR + 1; level <= cpu_best_level(); level++)
    passed &= passes(trial, level, timed);
  printf("\n");
  return passed;
}

int main(int argc, char **argv) {
  const trial *lists[] = {tile_trials,   colour_trials, resample_trials, warp_trials, adjust_trials,
                          output_trials, NULL};
  bool timed = argc > 1 && strcmp(argv[1], "--time") == 0;
  size_t count = 0, passed = 0;
  for (size_t i = 0; lists[i]; i++)
    for (const trial *trial = lists[i]; trial->name; trial++, count++)
      passed += passes_all_levels(trial, timed);
  printf("%zu passed, %zu failed\n", passed, count - passed);
  return passed != count;
}
