# Each folder uses only those before it, and gives one dependency for those after it.
subdir('base')
subdir('io')
subdir('format')
subdir('dsp')
subdir('codec')
subdir('augment')
subdir('cuda')
subdir('gpu')
subdir('loader')
subdir('pack')

# A library holds all of its `api` archives, and what those need of its `parts`.
common_parts = [codec_lib, dsp_lib, format_lib, io_lib, base_lib]
products = {
  'stoker': {
    'description': 'Streams packed image data sets to a trainer',
    'api': [loader_lib, augment_lib],
    'parts': [gpu_lib, cuda_lib] + common_parts,
    'needs': loader_needs,
  },
  'stoker-pack': {
    'description': 'Packs image data sets for Stoker',
    'api': [pack_lib],
    'parts': [table_lib, encoder_lib, augment_lib] + common_parts,
    'needs': pack_needs,
  },
}

exports = meson.current_source_dir() / 'exports.map'
shared = {}
foreach name, product : products
  library = shared_library(
    name,
    link_whole: product['api'],
    dependencies: product['needs'],
    # Never unloaded, since a thread that is stuck in a read outlives its loader.
    link_args: ['-Wl,-z,nodelete', '-Wl,--version-script=' + exports],
    link_depends: 'exports.map',
    soversion: 0,
    install: true,
  )
  shared += {name: library}

  sealed = custom_target(
    output: name + '.o',
    command: [
      [import('python').find_installation(), files('seal.py'), '@OUTPUT@'],
      ['-Wl,--whole-archive', product['api'], '-Wl,--no-whole-archive', product['parts']],
      ['--', cc.cmd_array()],
    ],
  )
  static_library(name, sealed, install: true)

  import('pkgconfig').generate(
    library,
    description: product['description'],
    libraries_private: product['needs'],
  )
endforeach

stoker_lib = shared['stoker']
stoker_pack_lib = shared['stoker-pack']
