dsp_vectors = []
if has_avx2
  dsp_vectors += static_library(
    'dsp_avx2',
    files(
      'x86/adjust_avx2.c',
      'x86/colour_avx2.c',
      'x86/idct_avx2.c',
      'x86/output_avx2.c',
      'x86/pack_avx2.c',
      'x86/resample_avx2.c',
      'x86/strip_avx2.c',
      'x86/unpack_avx2.c',
      'x86/warp_avx2.c',
    ),
    c_args: avx2_args,
    include_directories: includes,
  )
  dsp_vectors += static_library(
    'dsp_avx512',
    files(
      'x86/colour_avx512.c',
      'x86/output_avx512.c',
      'x86/resample_avx512.c',
      'x86/tiles_avx512.c',
      'x86/warp_avx512.c',
    ),
    c_args: avx512_args,
    include_directories: includes,
  )
elif host_machine.cpu_family() == 'aarch64'
  dsp_vectors += static_library(
    'dsp_neon',
    files(
      'arm/adjust_neon.c',
      'arm/colour_neon.c',
      'arm/idct_neon.c',
      'arm/output_neon.c',
      'arm/pack_neon.c',
      'arm/resample_neon.c',
      'arm/unpack_neon.c',
      'arm/warp_neon.c',
    ),
    include_directories: includes,
  )
endif

dsp_lib = static_library(
  'dsp',
  files(
    'adjust.c',
    'colour.c',
    'dsp.c',
    'filter.c',
    'idct.c',
    'output.c',
    'pack.c',
    'resample.c',
    'tile.c',
    'tiles.c',
    'unpack.c',
    'value_map.c',
    'warp.c',
  ),
  dependencies: base_dep,
  link_whole: dsp_vectors,
)
dsp_dep = declare_dependency(link_with: dsp_lib, dependencies: base_dep)
