# Tests include these headers as "support/images.h" and so on.
test_support_needs = [base_dep, dependency('libjpeg'), dependency('libpng')]
test_support_includes = include_directories('..')

test_support_lib = static_library(
  'test_support',
  files('cases.c', 'images.c', 'jpeg_make.c', 'jpeg_reference.c', 'png_files.c'),
  include_directories: test_support_includes,
  dependencies: test_support_needs,
)
test_support_dep = declare_dependency(
  link_with: test_support_lib,
  include_directories: test_support_includes,
  dependencies: test_support_needs,
)
