loader_needs = [gpu_dep, dependency('jansson')]
loader_lib = static_library(
  'loader',
  files(
    'arrays.c',
    'batch_pool.c',
    'dataset.c',
    'decoding.c',
    'dlpack.c',
    'filling.c',
    'gpu_feed.c',
    'loader.c',
    'order.c',
    'prefetch.c',
    'reading.c',
    'recipe.c',
    'report.c',
    'state.c',
    'tensor.c',
    'value.c',
    'weights.c',
    'workers.c',
  ),
  dependencies: loader_needs,
)
loader_dep = declare_dependency(link_with: loader_lib, dependencies: loader_needs)

stoker_lib = shared_library(
  'stoker',
  link_whole: [loader_lib, augment_lib],
  dependencies: [gpu_dep, dependency('jansson')],
  soversion: 0,
  install: true,
)
install_headers('../../include/stoker/stoker.h', subdir: 'stoker')
