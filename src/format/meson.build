format_needs = [io_dep, dependency('jansson')]

format_lib = static_library(
  'format',
  files('record_builder.c', 'record_reader.c'),
  dependencies: format_needs,
)
format_dep = declare_dependency(link_with: format_lib, dependencies: format_needs)
