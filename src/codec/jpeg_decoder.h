/* Decodes a crop of a JPEG file with libjpeg-turbo, to the same bytes as its full decode. The calls
 * are those of decoder.h. All zeros is an unused decoder. */
#ifndef STOKER_CODEC_JPEG_DECODER_H
#define STOKER_CODEC_JPEG_DECODER_H

#include "codec/jpeg_reader.h"
#include "codec/rect.h"
#include "format/image_info.h"

typedef struct {
  jpeg_reader reader;
  byte_buffer line;
  size_t margin, width; /* the pixels of `line` before the crop, and in it */
} jpeg_decoder;

/* `file` must stay while rows are read. */
stoker_status jpeg_decoder_start(jpeg_decoder *decoder, byte_span file, const image_info *info,
                                 rect crop, int reduction, int *planes, stoker_error *error);

/* In place of that, once `reader` is open. */
stoker_status jpeg_decoder_begin(jpeg_decoder *decoder, rect crop, stoker_error *error);

stoker_status jpeg_decoder_row(jpeg_decoder *decoder, uint8_t *row, size_t plane_stride,
                               stoker_error *error);
void jpeg_decoder_free(jpeg_decoder *decoder);

#endif
