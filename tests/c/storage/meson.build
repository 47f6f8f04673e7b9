watched_set = static_library('watched_set', 'watched_set.c', dependencies: loader_test_needs)

foreach name : ['blocks', 'read_ahead']
  program = executable(
    'test_' + name,
    'test_' + name + '.c',
    link_with: [watched_set, loader_fixture],
    dependencies: loader_test_needs,
  )
  test(name, program, suite: 'storage', timeout: 120)
endforeach
