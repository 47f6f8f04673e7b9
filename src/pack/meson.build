subdir('containers')
subdir('table')

pack_needs = [augment_dep, encoder_dep, table_dep, containers_needs]

pack_lib = static_library(
  'pack',
  files(
    'class_folders.c',
    'content.c',
    'destination.c',
    'file_names.c',
    'folder.c',
    'folder_listing.c',
    'folder_source.c',
    'inputs.c',
    'label_classes.c',
    'label_columns.c',
    'label_rows.c',
    'label_scope.c',
    'lineage.c',
    'listing.c',
    'masks.c',
    'name_index.c',
    'name_list.c',
    'numbering.c',
    'options.c',
    'pack.c',
    'packer.c',
    'pipeline.c',
    'preview.c',
    'preview_font.c',
    'record_maker.c',
    'reporter.c',
    'rerun.c',
    'shrink.c',
    'shrink_pixels.c',
    'source.c',
    'splits.c',
    'splits_directory.c',
    'spool.c',
    'text.c',
    'writer.c',
  ),
  containers_sources,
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
