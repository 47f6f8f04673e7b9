format_needs = [io_dep, dependency('jansson')]

format_lib = static_library(
  'format',
  files(
    'class_map.c',
    'directory.c',
    'element.c',
    'json.c',
    'leftovers.c',
    'manifest.c',
    'output_directory.c',
    'page_cache.c',
    'page_runs.c',
    'record_builder.c',
    'record_reader.c',
    'schema.c',
    'shard_note.c',
    'shard_reader.c',
    'shard_writer.c',
    'store.c',
    'store_writer.c',
    'verify.c',
  ),
  dependencies: format_needs,
)
format_dep = declare_dependency(link_with: format_lib, dependencies: format_needs)
