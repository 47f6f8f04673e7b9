# Clang compiles the kernels to PTX by itself, whichever compiler builds the rest.
wanted = get_option('gpu_kernels')
clang = find_program('clang', required: wanted, native: true)
has_gpu_kernels = wanted.require(
  clang.found() and run_command(clang, '--print-targets', check: false).stdout().contains('nvptx64'),
  error_message: 'clang lacks its NVPTX target',
).allowed()
summary('GPU decoding (needs clang)', has_gpu_kernels, bool_yn: true)

gpu_ptx = []
if has_gpu_kernels
  gpu_ptx = custom_target(
    input: 'kernels/entries.cu',
    output: 'kernels.ptx',
    depfile: 'kernels.d',
    command: [
      clang,
      ['-x', 'cuda', '--cuda-device-only', '--cuda-gpu-arch=sm_60', '-nocudainc', '-nocudalib'],
      # A folder with no toolkit in it. An installed one would raise the PTX's version.
      '--cuda-path=' + meson.current_build_dir(),
      # Without contraction, each operation names its rounding, which also keeps drivers from fusing.
      ['-O3', '-ffp-contract=off', '-Wall', '-Wextra'],
      ['-I', meson.project_source_root() / 'include', '-I', meson.project_source_root() / 'src'],
      ['-MD', '-MF', '@DEPFILE@', '-S', '@INPUT@', '-o', '@OUTPUT@'],
    ],
  )
endif

embed = [import('python').find_installation(), files('embed.py'), '@OUTPUT@']
gpu_needs = [augment_dep, cuda_dep]
gpu_lib = static_library(
  'gpu',
  files('draft.c', 'engine.c', 'part.c', 'part_samples.c', 'self_check.c'),
  custom_target(output: 'ptx.c', command: [embed, gpu_ptx]),
  dependencies: gpu_needs,
)
gpu_dep = declare_dependency(link_with: gpu_lib, dependencies: gpu_needs)
