# A test finds this in place of NVIDIA's library by having this folder on LD_LIBRARY_PATH.
stand_in_driver = shared_library(
  'cuda',
  files('calls.c', 'contexts.c', 'memory.c', 'streams.c'),
  soversion: '1',
  include_directories: includes,
  dependencies: dependency('threads'),
)
stand_in_env = environment()
stand_in_env.prepend('LD_LIBRARY_PATH', meson.current_build_dir())
