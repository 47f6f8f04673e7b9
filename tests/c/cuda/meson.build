subdir('driver')

pool_test_needs = [cmocka, cuda_dep, dsp_dep]
pool_test_lib = static_library(
  'pool_test',
  'batches.c',
  '../../../src/loader/batch_pool.c',
  '../../../src/loader/dlpack.c',
  '../../../src/loader/tensor.c',
  '../../../src/loader/value_list.c',
  dependencies: pool_test_needs,
)
pool_test_dep = declare_dependency(link_with: pool_test_lib, dependencies: pool_test_needs)

program = executable('test_host_pool', 'test_host_pool.c', dependencies: pool_test_dep)
test('host_pool', program, suite: 'cuda')

foreach name : ['dlpack', 'faults', 'streams']
  program = executable(
    'test_' + name,
    'test_' + name + '.c',
    dependencies: pool_test_dep,
    link_with: stand_in_driver,
  )
  test('cuda_' + name, program, env: stand_in_env, suite: 'cuda')
endforeach

# Only where the toolkit happens to be installed, in its usual place or among the system's headers.
toolkit_args = ['-idirafter', '/usr/local/cuda/include']
if cc.has_header('cuda.h', args: toolkit_args)
  program = executable(
    'test_symbols',
    'test_symbols.c',
    c_args: toolkit_args,
    include_directories: includes,
    dependencies: cmocka,
  )
  test('cuda_symbols', program, suite: 'cuda')
endif
