# It holds its own copy of the library's code, so it runs wherever it is copied.
stoker_command = executable(
  'stoker',
  files(
    'bench.c',
    'census.c',
    'command.c',
    'field_value.c',
    'file_tree.c',
    'info.c',
    'main.c',
    'meter.c',
    'pack.c',
    'preview.c',
    'record_table.c',
    'trial.c',
    'unpack.c',
    'verify.c',
  ),
  dependencies: [pack_dep, loader_dep],
  install: true,
)
