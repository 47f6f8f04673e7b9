kernel_harness = executable(
  'kernels',
  files(
    'adjust_trials.c',
    'colour_trials.c',
    'harness.c',
    'output_trials.c',
    'resample_trials.c',
    'tile_trials.c',
    'trials.c',
    'warp_trials.c',
  ),
  dependencies: [dsp_dep, test_support_dep],
)
test('kernels', kernel_harness, suite: 'dsp')

test(
  'arithmetic',
  executable('test_arithmetic', 'test_arithmetic.c', dependencies: [dsp_dep, cmocka]),
  suite: 'dsp',
)
