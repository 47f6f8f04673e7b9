guest_needs = [loader_dep, pack_dep, format_fixtures_dep, test_support_dep, containers_needs, dependency('dl')]

# A sanitizer's start-up allocates, before instrumented code can run.
failing_memory = static_library(
  'failing_memory',
  'failing_memory.c',
  c_args: ['-fno-builtin', '-fno-sanitize=all'],
)
guest_lib = static_library('guest', 'sweep.c', 'variety.c', dependencies: guest_needs)

# The Python tests preload this.
shared_module('stalling', 'stalling.c')

foreach name : ['memory_loading', 'memory_packing', 'process']
  program = executable(
    'test_' + name,
    ['test_' + name + '.c'] + (name == 'process' ? ['stalling.c'] : []),
    link_whole: failing_memory,
    link_with: [guest_lib, codec_harness, made_containers],
    dependencies: guest_needs,
  )
  test(name, program, suite: 'guest', timeout: 120)
endforeach
