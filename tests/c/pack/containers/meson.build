containers_test_needs = [pack_dep, format_fixtures_dep, containers_needs]
made_containers = static_library(
  'made_containers',
  'made_containers.c',
  dependencies: containers_test_needs,
)

program = executable(
  'test_damaged_containers',
  'test_damaged_containers.c',
  link_with: made_containers,
  dependencies: containers_test_needs,
)
test('damaged_containers', program, suite: 'pack', timeout: 120)
