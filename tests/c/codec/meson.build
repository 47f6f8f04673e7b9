codec_test_needs = [encoder_dep, test_support_dep, cmocka]
codec_harness = static_library(
  'codec_harness',
  files('harness.c', 'other_files.c'),
  dependencies: codec_test_needs,
)

foreach name : [
  'crops',
  'formats',
  'headers',
  'jpeg',
  'malformed',
  'png',
  'real_files',
  'requests',
  'shrink',
  'table',
]
  program = executable(
    'test_' + name,
    'test_' + name + '.c',
    link_with: codec_harness,
    dependencies: codec_test_needs + (name in ['shrink', 'table'] ? [pack_dep] : []),
  )
  photos = name == 'real_files' ? [meson.project_source_root() / '../shared/data'] : []
  test('codec_' + name, program, args: photos, suite: 'codec', timeout: 120)
  if name in ['crops', 'malformed', 'requests']
    test('codec_' + name + '_scalar', program, env: ['STOKER_CPU=scalar'], suite: 'codec', timeout: 120)
  endif
endforeach
