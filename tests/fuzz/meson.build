# The targets are programs only where the compiler has libFuzzer and the code is instrumented for
# it, as tools/fuzz has it. Other builds can still check that they compile.
has_fuzzer = '-fsanitize=fuzzer-no-link' in get_option('c_args')
fuzz_needs = [loader_dep, pack_dep, test_support_dep, format_fixtures_dep]

fuzz_support = static_library(
  'fuzz_support',
  files('image_record.c', 'mend.c', 'scratch.c', 'small_file.c'),
  dependencies: fuzz_needs,
  build_by_default: false,
)

fuzz_targets = {
  'exif': {},
  'jpeg': {'link_with': codec_harness},
  'manifest': {'sources': 'json_mutator.c'},
  'record': {'link_with': codec_harness},
  'shard': {},
  'sources': {
    'sources': ['source_containers.c', 'source_images.c', 'source_tables.c'],
    'link_with': [codec_harness, made_containers],
  },
  'state': {'sources': 'json_mutator.c'},
}
if has_gpu_kernels
  fuzz_targets += {
    'tiles': {'link_with': stand_in_driver, 'link_args': '-Wl,--wrap=cpu_best_level'},
  }
endif

foreach name, more : fuzz_targets
  build_target(
    'fuzz_' + name,
    ['driver.c', name + '.c', more.get('sources', [])],
    target_type: has_fuzzer ? 'executable' : 'static_library',
    link_with: [fuzz_support, more.get('link_with', [])],
    link_args: has_fuzzer ? ['-fsanitize=fuzzer', more.get('link_args', [])] : [],
    dependencies: fuzz_needs,
    build_by_default: false,
  )
endforeach
