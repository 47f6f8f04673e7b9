/* Resamples the rows of an image as they come, with the loader's antialiased bicubic filter, each
 * channel by itself. It holds only the rows under the filter. All zeros is an unused resampler. */
#ifndef STOKER_PACK_SHRINK_PIXELS_H
#define STOKER_PACK_SHRINK_PIXELS_H

#include "augment/view.h"
#include "codec/source_rows.h"

typedef struct {
  view_runner views;
  byte_buffer ring;
} resampler;

/* Takes all the rows. `out` gets this size and their orientation. It has 16 bits if they do, and
 * else 8, no palette, and alpha if anything in them can be transparent. */
stoker_status resample_rows(resampler *resampler, source_rows *rows, image_size size, raster *out,
                            stoker_error *error);

void resampler_free(resampler *resampler);

#endif
