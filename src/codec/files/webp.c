/* A still WebP, or the first frame of an animated one. */
#include <webp/demux.h>

#include "codec/files/files.h"
#include "codec/webp_decoder.h"

enum { RIFF_SIZE_AT = 4, RIFF_HEAD_SIZE = 8 };

bool webp_is_animated(byte_span file) {
  WebPBitstreamFeatures features;
  return WebPGetFeatures(file.data, file.size, &features) == VP8_STATUS_OK &&
         features.has_animation;
}

static uint8_t find_orientation(const WebPDemuxer *parts) {
  WebPChunkIterator exif;
  if (!WebPDemuxGetChunk(parts, "EXIF", 1, &exif))
    return ORIENTATION_UPRIGHT;
  uint8_t orientation = exif_orientation((byte_span){exif.chunk.bytes, exif.chunk.size});
  WebPDemuxReleaseChunkIterator(&exif);
  return orientation;
}

static stoker_status read_header(byte_span file, raster *image, stoker_error *error) {
  if (load_u32(file.data + RIFF_SIZE_AT) > file.size - RIFF_HEAD_SIZE)
    return FAIL_FILE(error, "the WebP is truncated");
  WebPBitstreamFeatures features;
  WebPDemuxer *parts = NULL;
  if (WebPGetFeatures(file.data, file.size, &features) != VP8_STATUS_OK ||
      !(parts = WebPDemux(&(WebPData){file.data, file.size})))
    return FAIL_FILE(error, "the WebP's header is malformed");
  uint8_t orientation = find_orientation(parts);
  WebPDemuxDelete(parts);
  TRY(raster_describe(image, features.width, features.height,
                      features.has_alpha ? MOST_CHANNELS : COLOURS, 8, error));
  image->orientation = orientation;
  return STOKER_OK;
}

static stoker_status decode_first_frame(byte_span file, uint8_t *pixels, size_t size,
                                        stoker_error *error) {
  WebPAnimDecoder *decoder = WebPAnimDecoderNew(&(WebPData){file.data, file.size}, NULL);
  uint8_t *frame;
  int time;
  bool is_decoded = decoder && WebPAnimDecoderGetNext(decoder, &frame, &time);
  if (is_decoded)
    memcpy(pixels, frame, size);
  WebPAnimDecoderDelete(decoder);
  return is_decoded ? STOKER_OK : FAIL_FILE(error, "the WebP's first frame can't be decoded");
}

stoker_status read_webp(byte_span file, read_mode mode, raster *image, stoker_error *error) {
  TRY(read_header(file, image, error));
  if (mode == READ_HEADER)
    return STOKER_OK;
  rect whole = {0, 0, (int32_t)image->format.width, (int32_t)image->format.height};
  size_t count = (size_t)whole.width * whole.height;
  TRY(buffer_reserve(&image->memory, count * MOST_CHANNELS, error));
  uint8_t *pixels = image->memory.data;
  TRY(webp_is_animated(file) ? decode_first_frame(file, pixels, count * MOST_CHANNELS, error)
                             : webp_decode_area(file, whole, pixels, STOKER_ERROR_SOURCE, error));
  if (image->format.channels == COLOURS)
    drop_fourth_channel(pixels, count);
  return STOKER_OK;
}
