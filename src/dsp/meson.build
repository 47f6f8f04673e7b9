dsp_avx2 = []
if has_avx2
  dsp_avx2 = static_library(
    'dsp_avx2',
    files(
      'x86/adjust_avx2.c',
      'x86/colour_avx2.c',
      'x86/idct_avx2.c',
      'x86/output_avx2.c',
      'x86/pack_avx2.c',
      'x86/resample_avx2.c',
      'x86/unpack_avx2.c',
      'x86/warp_avx2.c',
    ),
    c_args: avx2_args,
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
    'unpack.c',
    'value_map.c',
    'warp.c',
  ),
  dependencies: base_dep,
  link_whole: dsp_avx2,
)
dsp_dep = declare_dependency(link_with: dsp_lib, dependencies: base_dep)
