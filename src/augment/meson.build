augment_lib = static_library(
  'augment',
  files('canvas.c', 'geometry.c', 'mix.c', 'plan.c', 'rearrange.c', 'runner.c', 'transform.c', 'view.c'),
  dependencies: codec_dep,
)
augment_dep = declare_dependency(link_with: augment_lib, dependencies: codec_dep)
