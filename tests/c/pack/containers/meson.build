program = executable(
  'test_damaged_containers',
  'test_damaged_containers.c',
  dependencies: [pack_dep, format_fixtures_dep, containers_needs],
)
test('damaged_containers', program, suite: 'pack', timeout: 120)
