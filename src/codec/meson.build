# Decoding is all that the loader needs. Only the packer links the encoder and its libraries.
codec_needs = [
  format_dep,
  dsp_dep,
  dependency('libjpeg', version: '>=2.1'),
  dependency('libpng'),
  dependency('libwebp'),
  dependency('liblz4'),
]

codec_lib = static_library(
  'codec',
  files(
    'array_rows.c',
    'decoder.c',
    'exif.c',
    'jpeg_blocks.c',
    'jpeg_decoder.c',
    'jpeg_reader.c',
    'jpeg_segments.c',
    'jpeg_trap.c',
    'packed.c',
    'pixels.c',
    'pixels_reader.c',
    'png_reader.c',
    'png_trap.c',
    'samples.c',
    'tiles_decoder.c',
    'tiles_layout.c',
    'webp_decoder.c',
  ),
  dependencies: codec_needs,
)
codec_dep = declare_dependency(link_with: codec_lib, dependencies: codec_needs)

encoder_needs = [codec_dep, dependency('libtiff-4'), dependency('libwebpdemux')]

encoder_lib = static_library(
  'encoder',
  files(
    'block_range.c',
    'encoder.c',
    'files/bmp.c',
    'files/gif.c',
    'files/pnm.c',
    'files/stb.c',
    'files/tiff.c',
    'files/tiff_file.c',
    'files/webp.c',
    'jpeg_encoder.c',
    'jpeg_output.c',
    'jpeg_restore.c',
    'mask.c',
    'pixels_encoder.c',
    'png_chunks.c',
    'png_restore.c',
    'raster.c',
    'restore.c',
    'signature.c',
    'source_rows.c',
    'tiles_encoder.c',
  ),
  dependencies: encoder_needs,
)
encoder_dep = declare_dependency(link_with: encoder_lib, dependencies: encoder_needs)
