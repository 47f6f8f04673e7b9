gpu_test_needs = [loader_test_needs, declare_dependency(link_with: [loader_fixture, pictures_lib, stand_in_driver])]
gpu_records = static_library('gpu_records', 'records.c', dependencies: gpu_test_needs)

foreach name : has_gpu_kernels ? ['kernels', 'decoding', 'failures'] : ['no_kernels']
  program = executable(
    'test_' + name,
    'test_' + name + '.c',
    link_with: gpu_records,
    dependencies: gpu_test_needs,
  )
  test('gpu_' + name, program, env: stand_in_env, suite: 'gpu', timeout: 120)
endforeach

if has_gpu_kernels
  ptxas = find_program('ptxas', dirs: '/usr/local/cuda/bin', required: false)
  test(
    'gpu_ptx',
    import('python').find_installation(),
    args: [files('check_ptx.py'), gpu_ptx, ptxas.found() ? ptxas.full_path() : []],
    suite: 'gpu',
  )
endif
