/* Decodes the tiles under a crop, one band at a time. All zeros is an unused decoder. The calls
 * mean what image_decoder's do. */
#ifndef STOKER_CODEC_TILES_DECODER_H
#define STOKER_CODEC_TILES_DECODER_H

#include "codec/tiles_layout.h"
#include "dsp/dsp.h"

/* The decoded part of one component in the current band. */
typedef struct {
  rect needed;        /* samples */
  int32_t first_tile; /* across */
  int32_t tile_count; /* across */
  int reduction;
  int32_t left;        /* the first tile's first sample, in the component */
  int32_t band_height; /* in samples */
  uint8_t *samples;    /* the first tile's first sample. Row -1 is the last of the band before */
  size_t stride;
  tile_scale *scale; /* its quantisation table */
} tiles_plane;

typedef struct {
  const dsp_kernels *dsp;
  section data;
  tiles_layout stored, layout; /* the second is after any reduction */
  bool smooth_x, smooth_y;
  rect crop;
  int32_t y;               /* the next row */
  int32_t band, last_band; /* the band that the planes hold, and the last that is needed */
  tiles_plane planes[TILES_MAX_COMPONENTS];
  uint8_t *upsampled[2];    /* a row each of Cb and Cr */
  byte_buffer memory, room; /* the second is a tile_room */
} tiles_decoder;

/* `data` is the field's DATA section. */
stoker_status tiles_decoder_start(tiles_decoder *decoder, const section *data,
                                  const image_info *info, rect crop, int reduction, int *planes,
                                  stoker_error *error);

stoker_status tiles_decoder_row(tiles_decoder *decoder, uint8_t *row, size_t plane_stride,
                                stoker_error *error);

void tiles_decoder_free(tiles_decoder *decoder);

#endif
