#include "codec/webp_decoder.h"

#include <errno.h>
#include <webp/decode.h>

enum {
  PIXEL_SIZE = 4,
  MARGIN = 2 /* the library upsamples chroma as if the image ended where its crop does */
};

stoker_status webp_decode_area(byte_span file, rect area, uint8_t *pixels, stoker_status refusal,
                               stoker_error *error) {
  WebPDecoderConfig config;
  if (!WebPInitDecoderConfig(&config))
    return FAIL(error, STOKER_ERROR_UNSUPPORTED, "libwebp has another version. Rebuild Stoker");
  config.options = (WebPDecoderOptions){.use_cropping = true,
                                        .crop_left = area.x,
                                        .crop_top = area.y,
                                        .crop_width = area.width,
                                        .crop_height = area.height};
  config.output.colorspace = MODE_RGBA;
  config.output.is_external_memory = true;
  int stride = area.width * PIXEL_SIZE;
  config.output.u.RGBA = (WebPRGBABuffer){pixels, stride, (size_t)stride * area.height};
  errno = 0;
  VP8StatusCode result = WebPDecode(file.data, file.size, &config);
  if (result == VP8_STATUS_OK)
    return STOKER_OK;
  /* libwebp reports some failed allocations as a bad bitstream. */
  if (result == VP8_STATUS_OUT_OF_MEMORY || errno == ENOMEM)
    return FAIL_MEMORY(error);
  bool is_cut = result == VP8_STATUS_NOT_ENOUGH_DATA || result == VP8_STATUS_SUSPENDED;
  return FAIL(error, refusal, "the WebP %s", is_cut ? "is truncated" : "can't be decoded");
}

static void widen(int32_t *start, int32_t *size, int32_t limit) {
  int32_t end = MIN(*start + *size + MARGIN, limit);
  *start = MAX(*start - MARGIN, 0) & ~1;
  *size = end - *start;
}

stoker_status webp_decoder_start(webp_decoder *decoder, byte_span file, const image_info *info,
                                 rect crop, stoker_error *error) {
  int width, height;
  if (!WebPGetInfo(file.data, file.size, &width, &height))
    return FAIL(error, STOKER_ERROR_CORRUPT, "the WebP's header is malformed");
  if ((uint32_t)width != info->width || (uint32_t)height != info->height)
    return FAIL(error, STOKER_ERROR_CORRUPT, "the WebP's size is not the record's");
  widen(&crop.x, &crop.width, width);
  widen(&crop.y, &crop.height, height);
  decoder->decoded = crop;
  TRY(buffer_reserve(&decoder->pixels, (size_t)crop.width * crop.height * PIXEL_SIZE, error));
  return webp_decode_area(file, crop, decoder->pixels.data, STOKER_ERROR_CORRUPT, error);
}

sample_row webp_decoder_row(const webp_decoder *decoder, rect crop) {
  rect held = decoder->decoded;
  size_t at = (size_t)(crop.y - held.y) * held.width + (crop.x - held.x);
  return samples_interleaved(decoder->pixels.data + at * PIXEL_SIZE, crop.width, PIXEL_SIZE, 8);
}
