/* Compares Stoker's declarations of the driver with NVIDIA's header. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <cuda.h>

#include "cuda/symbols.h"

#define QUOTE(text) #text

/* The header's macros turn a documented name into the symbol that a program would link to. */
#define CHECK_FUNCTION(name, symbol, parameters)                                                   \
  assert_string_equal(QUOTE(name), #symbol);                                                       \
  assert_true(__builtin_types_compatible_p(__typeof__(name), CUresult parameters));

#define CHECK_CONSTANT(name, value) assert_int_equal(name, value);

static void test_functions_have_nvidias_symbols_and_types(void **state) {
  (void)state;
  CUDA_FUNCTIONS(CHECK_FUNCTION)
}

static void test_constants_have_nvidias_values(void **state) {
  (void)state;
  CUDA_CONSTANTS(CHECK_CONSTANT)
  assert_int_equal((uintptr_t)CU_STREAM_LEGACY, LEGACY_STREAM);
  assert_int_equal((uintptr_t)CU_STREAM_PER_THREAD, PER_THREAD_STREAM);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(test_functions_have_nvidias_symbols_and_types),
      cmocka_unit_test(test_constants_have_nvidias_values),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
