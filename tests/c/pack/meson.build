packing_needs = [pack_dep, format_fixtures_dep, test_support_dep]
packing_lib = static_library('packing', 'packing.c', dependencies: packing_needs)

foreach name : ['faults', 'pack', 'resume', 'source', 'writer']
  program = executable(
    'test_' + name,
    'test_' + name + '.c',
    link_with: packing_lib,
    dependencies: packing_needs,
  )
  test(name, program, suite: 'pack', timeout: 120)
endforeach

program = executable(
  'test_file_tree',
  ['test_file_tree.c', '../../../tools/file_tree.c', '../../../src/pack/text.c'],
  include_directories: '../../../tools',
  dependencies: format_fixtures_dep,
)
test('file_tree', program, suite: 'pack')

subdir('containers')

program = executable(
  'test_zip_threads',
  'test_zip_threads.c',
  link_with: [packing_lib, made_containers],
  dependencies: packing_needs + containers_test_needs,
)
test('zip_threads', program, suite: 'pack')

program = executable(
  'test_remote_source',
  'test_remote_source.c',
  link_with: [packing_lib, made_containers, loopback_lib],
  dependencies: packing_needs + containers_test_needs,
)
test('remote_source', program, suite: 'pack', timeout: 120)
