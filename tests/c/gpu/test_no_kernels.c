/* A build that had no compiler for the kernels. */
#include "records.h"

static void test_batches_reach_the_gpu_and_the_loader_says_what_it_lacks(void **state) {
  (void)state;
  stoker_loader_options options = gpu_options(training);
  stoker_loader *loader;
  assert_int_equal(stoker_loader_create(mixed->dataset, &options, &loader, &last_error),
                   STOKER_ERROR_DEVICE);
  expect_says(last_error.message, "Install clang");
  options.decode = STOKER_DECODE_AUTO;
  assert_int_equal(expect_cpu_bytes(mixed, options), 0);
  loader = make_loader(mixed, &options);
  expect_stats(loader, "has no GPU kernels");
  stoker_loader_close(loader);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      DRIVER_TEST(test_batches_reach_the_gpu_and_the_loader_says_what_it_lacks),
  };
  return cmocka_run_group_tests(tests, make_inputs, free_inputs);
}
