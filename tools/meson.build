# It holds its own copy of the library's code, so it runs wherever it is copied.
stoker_command = executable(
  'stoker',
  files(
    'census.c',
    'command.c',
    'file_tree.c',
    'info.c',
    'main.c',
    'meter.c',
    'pack.c',
    'unpack.c',
    'verify.c',
  ),
  dependencies: pack_dep,
  install: true,
)
