/* Checks each kernel against its C version, on random input. With --time, it also times both. */
#include <stdio.h>
#include <stdlib.h>

#include "base/threads.h"
#include "support/images.h"
#include "trials.h"

enum { DRAWS = 1500, TIMED_ROUNDS = 50, TIMED_CALLS = 200 };

static bool agrees_with_c(const trial *trial, uint64_t seed) {
  trial_data data = {0};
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

  bool same = trial->run(dsp_best(), &data) == expected_result;
  for (int row = 0; row < data.out_rows; row++)
    same &=
        !memcmp(expected + row * data.out_size, data.out + row * data.out_stride, data.out_size);
  free(expected);
  trial_data_free(&data);
  return same;
}

/* The best round, since noise only ever adds. */
static double nanoseconds_a_call(const trial *trial, const dsp_kernels *dsp) {
  trial_data data = {0};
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
  trial_data_free(&data);
  return (double)best / TIMED_CALLS;
}

int main(int argc, char **argv) {
  bool timed = argc > 1 && strcmp(argv[1], "--time") == 0;
  const char *level = cpu_level_name(cpu_best_level());
  size_t failed = 0;
  for (const trial *trial = trials; trial < trials + trial_count; trial++) {
    int seed = 0;
    while (seed < DRAWS && agrees_with_c(trial, random_key(seed, 0)))
      seed++;
    printf("%-18s ", trial->name);
    if (seed < DRAWS) {
      printf("%s differs from C with seed %d\n", level, seed);
      failed++;
    } else if (timed) {
      double plain = nanoseconds_a_call(trial, dsp_at(CPU_SCALAR));
      double best = nanoseconds_a_call(trial, dsp_best());
      printf("C %7.0f ns   %s %6.0f ns   %5.1f times\n", plain, level, best, plain / best);
    } else {
      printf("%s equals C\n", level);
    }
  }
  printf("%zu passed, %zu failed\n", trial_count - failed, failed);
  return failed != 0;
}
