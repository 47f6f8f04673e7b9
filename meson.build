project(
  'stoker',
  'c',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>=1.1',
  default_options: ['c_std=c11', 'warning_level=2', 'buildtype=release'],
)

cc = meson.get_compiler('c')

# Fused multiply-add would let resampling weights and random draws differ between machines.
add_project_arguments(
  '-D_GNU_SOURCE',
  '-D_FILE_OFFSET_BITS=64',
  '-ffp-contract=off',
  '-fno-math-errno',
  '-fno-trapping-math',
  '-fvisibility=hidden',
  language: 'c',
)

has_avx2 = host_machine.cpu_family() == 'x86_64'
avx2_args = ['-mavx2', '-mfma', '-mf16c', '-mbmi2']

public_includes = include_directories('include')
includes = [public_includes, include_directories('src')]

subdir('src')
subdir('tools')

install_headers('include/stoker/stoker.h', subdir: 'stoker')
install_man('docs/stoker.1')

if get_option('python')
  subdir('python')
endif
if get_option('tests')
  subdir('examples')
  subdir('tests/c')
  subdir('tests/fuzz')
endif
