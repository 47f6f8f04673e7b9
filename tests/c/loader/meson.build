loader_test_needs = [loader_dep, pack_dep, test_support_dep, cmocka]
loader_fixture = static_library('loader_fixture', 'fixture.c', dependencies: loader_test_needs)

foreach name : ['fields', 'lists', 'loader', 'order', 'transforms']
  program = executable(
    'test_' + name,
    'test_' + name + '.c',
    link_with: loader_fixture,
    dependencies: loader_test_needs,
  )
  test(name, program, suite: 'loader', timeout: 120)
endforeach
