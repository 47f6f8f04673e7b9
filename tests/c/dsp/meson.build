kernel_harness = executable(
  'kernels',
  files('harness.c', 'trials.c'),
  dependencies: [dsp_dep, test_support_dep],
)
test('kernels', kernel_harness, suite: 'dsp')

test(
  'arithmetic',
  executable('test_arithmetic', 'test_arithmetic.c', dependencies: [dsp_dep, cmocka]),
  suite: 'dsp',
)
