mend_test_needs = [loader_dep, pack_dep, format_fixtures_dep]
version_1 = meson.project_source_root() / 'tests/compatibility/version_1'
specimen_lib = static_library(
  'specimen',
  ['readers.c', 'specimen.c'],
  c_args: '-DVERSION_1="@0@"'.format(version_1),
  dependencies: mend_test_needs,
)

foreach name : ['merge', 'repair', 'sweeps']
  program = executable(
    'test_' + name,
    'test_' + name + '.c',
    link_with: specimen_lib,
    dependencies: mend_test_needs,
  )
  test(name, program, suite: 'mend', timeout: 300)
endforeach
