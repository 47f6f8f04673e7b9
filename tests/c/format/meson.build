format_fixtures_lib = static_library(
  'format_fixtures',
  ['faulty_disk.c', 'fixtures.c'],
  dependencies: [format_dep, cmocka],
)
format_fixtures_dep = declare_dependency(
  link_with: format_fixtures_lib,
  include_directories: '.',
  dependencies: [format_dep, cmocka],
)

foreach name : ['damage', 'record', 'store', 'store_writer']
  program = executable('test_' + name, 'test_' + name + '.c', dependencies: format_fixtures_dep)
  test(name, program, suite: 'format', timeout: 120)
endforeach
