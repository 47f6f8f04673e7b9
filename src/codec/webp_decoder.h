/* Decodes a crop of a still WebP file with libwebp, to the same bytes as its full decode. All zeros
 * is an unused decoder. */
#ifndef STOKER_CODEC_WEBP_DECODER_H
#define STOKER_CODEC_WEBP_DECODER_H

#include "base/buffer.h"
#include "codec/rect.h"
#include "codec/samples.h"
#include "format/image_info.h"

typedef struct {
  byte_buffer pixels; /* RGBA, of a little more than the crop */
  rect decoded;
} webp_decoder;

/* Does all the work. Bad data gives STOKER_ERROR_CORRUPT. */
stoker_status webp_decoder_start(webp_decoder *decoder, byte_span file, const image_info *info,
                                 rect crop, stoker_error *error);

/* The part of the image's row `crop.y` that lies in the crop. */
sample_row webp_decoder_row(const webp_decoder *decoder, rect crop);

/* Writes dense RGBA pixels of `area`, whose corner has even coordinates. Next to an edge that is
 * not the image's, they may differ from the full decode. Bad data gives the status `refusal`. */
stoker_status webp_decode_area(byte_span file, rect area, uint8_t *pixels, stoker_status refusal,
                               stoker_error *error);

#endif
