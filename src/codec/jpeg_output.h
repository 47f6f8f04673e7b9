/* JPEGs that libjpeg-turbo writes into memory. */
#ifndef STOKER_CODEC_JPEG_OUTPUT_H
#define STOKER_CODEC_JPEG_OUTPUT_H

#include "codec/jpeg_trap.h"
#include "codec/raster.h"

typedef struct {
  struct jpeg_destination_mgr manager;
  byte_buffer *file;
} jpeg_output;

/* Makes the compressor, whose errors a jpeg_trap takes, append to `file`. */
void jpeg_output_attach(jpeg_output *output, j_compress_ptr jpeg, byte_buffer *file);

/* Replaces the content of `file` by a baseline JPEG of an 8-bit gray or RGB image, with the
 * library's usual tables and 4:2:0 sampling. */
stoker_status jpeg_compress(const raster *image, int quality, byte_buffer *file,
                            stoker_error *error);

#endif
