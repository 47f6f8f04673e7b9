pack_needs = [codec_dep]

pack_lib = static_library(
  'pack',
  files(
    'file_names.c',
    'folder_scan.c',
    'image_record.c',
    'lineage.c',
    'options.c',
    'pack.c',
    'pipeline.c',
    'reporter.c',
    'source.c',
    'text.c',
    'writer.c',
  ),
  dependencies: pack_needs,
)
pack_dep = declare_dependency(link_with: pack_lib, dependencies: pack_needs)

stoker_pack_lib = shared_library(
  'stoker-pack',
  link_whole: pack_lib,
  dependencies: pack_needs,
  soversion: 0,
  install: true,
)
