# xxHash is compiled in from its header, once for each instruction set.
xxhash = dependency('libxxhash').partial_dependency(compile_args: true, includes: true)
base_needs = [dependency('threads'), cc.find_library('m'), xxhash]

avx512_args = [avx2_args, '-mgfni']
foreach part : ['f', 'bw', 'dq', 'vl', 'vbmi', 'vbmi2', 'vnni']
  avx512_args += '-mavx512' + part
endforeach

base_avx2 = []
if has_avx2
  base_avx2 = static_library(
    'base_avx2',
    'hash_avx2.c',
    c_args: avx2_args,
    include_directories: includes,
    dependencies: xxhash,
  )
endif

base_lib = static_library(
  'base',
  files('buffer.c', 'cpu.c', 'error.c', 'hash.c', 'options.c', 'permutation.c', 'threads.c'),
  include_directories: includes,
  dependencies: base_needs,
  link_whole: base_avx2,
)
base_dep = declare_dependency(
  link_with: base_lib,
  include_directories: includes,
  dependencies: base_needs,
)
