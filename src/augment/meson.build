augment_lib = static_library(
  'augment',
  files(
    'canvas.c',
    'colours.c',
    'geometry.c',
    'mix.c',
    'outline.c',
    'plan.c',
    'policy.c',
    'rearrange.c',
    'retouch.c',
    'runner.c',
    'transform.c',
    'transform_colours.c',
    'transform_moves.c',
    'view.c',
  ),
  dependencies: codec_dep,
)
augment_dep = declare_dependency(link_with: augment_lib, dependencies: codec_dep)
