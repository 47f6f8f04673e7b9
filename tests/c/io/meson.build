loopback_lib = static_library('loopback', 'loopback.c', dependencies: format_fixtures_dep)

foreach name : ['aws', 'cache', 'remote']
  program = executable(
    'test_' + name,
    'test_' + name + '.c',
    link_with: loopback_lib,
    dependencies: format_fixtures_dep,
  )
  test('io_' + name, program, suite: 'io', timeout: 120)
endforeach
