executable(
  'train',
  'train.c',
  include_directories: public_includes,
  link_with: stoker_lib,
  dependencies: cc.find_library('m', required: false),
)
