codec_needs = [
  format_dep,
  dsp_dep,
  dependency('libjpeg', version: '>=2.1'),
  dependency('libpng'),
  dependency('liblz4'),
]

codec_lib = static_library(
  'codec',
  files(
    'block_range.c',
    'decoder.c',
    'encoder.c',
    'exif.c',
    'jpeg_blocks.c',
    'jpeg_decoder.c',
    'jpeg_encoder.c',
    'jpeg_reader.c',
    'jpeg_restore.c',
    'jpeg_segments.c',
    'jpeg_trap.c',
    'packed.c',
    'pixels.c',
    'pixels_reader.c',
    'png_chunks.c',
    'png_encoder.c',
    'png_reader.c',
    'png_restore.c',
    'png_trap.c',
    'restore.c',
    'signature.c',
    'tiles_decoder.c',
    'tiles_encoder.c',
    'tiles_layout.c',
  ),
  dependencies: codec_needs,
)
codec_dep = declare_dependency(link_with: codec_lib, dependencies: codec_needs)
