# Kernels run under the stand-in's one lock, so ThreadSanitizer could only slow them.
stand_in_kernels = static_library(
  'stand_in_kernels',
  'kernels.c',
  c_args: '-fno-sanitize=thread',
  include_directories: includes,
)

# A test finds this in place of NVIDIA's library by having this folder on LD_LIBRARY_PATH.
stand_in_driver = shared_library(
  'cuda',
  files('calls.c', 'contexts.c', 'memory.c', 'streams.c'),
  link_whole: stand_in_kernels,
  soversion: '1',
  include_directories: includes,
  dependencies: dependency('threads'),
)
stand_in_env = environment()
stand_in_env.prepend('LD_LIBRARY_PATH', meson.current_build_dir())
