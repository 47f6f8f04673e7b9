/* The limits that all codecs share. */
#ifndef STOKER_CODEC_BOUNDS_H
#define STOKER_CODEC_BOUNDS_H

#include "base/buffer.h"
#include "format/image_info.h"

enum {
  /* A buffer larger than this isn't kept for the next image. */
  SCRATCH_KEPT = 8 << 20,
  /* Any image may grow by this much when packed, as a tiny file's size says little. */
  GROWTH_ALLOWANCE = 512
};

static inline void scratch_trim(byte_buffer *scratch) {
  if (scratch->capacity > SCRATCH_KEPT)
    buffer_free(scratch);
}

/* `refusal` is the status to fail with. */
static inline stoker_status check_image_size(uint32_t width, uint32_t height, stoker_status refusal,
                                             stoker_error *error) {
  if (image_size_is_valid(width, height))
    return STOKER_OK;
  return FAIL(error, refusal,
              "the image is too large at %ux%u: the limits are %d pixels, and %d on a side. "
              "Shrink it or cut it up",
              width, height, IMAGE_MAX_PIXELS, IMAGE_MAX_SIDE);
}

#endif
