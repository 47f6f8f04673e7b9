/* Walks forward through the tiles of one band, checking their lengths. */
#ifndef STOKER_CODEC_TILES_CURSOR_H
#define STOKER_CODEC_TILES_CURSOR_H

#include "codec/tiles_layout.h"
#include "dsp/dsp.h"

_Static_assert(TILE_MAX_SIZE + TILE_SLACK <= CHUNK_SLACK, "a tile is checked after it is read");

typedef struct {
  byte_span band;
  int32_t next_group, tile;
  size_t at, group_end; /* where that tile starts, and its group ends */
} tiles_cursor;

/* `chunk` is followed by CHUNK_SLACK readable bytes. */
static inline tiles_cursor tiles_cursor_start(byte_span chunk, const tiles_band *band) {
  return (tiles_cursor){.band = chunk, .group_end = band->group_count * sizeof(uint16_t)};
}

/* Unpacks tile number `tile`, which comes after those already taken, multiplied by `scale`. Gives
 * its number of pairs, or 0 if the band is malformed. */
static inline int tiles_cursor_unpack(tiles_cursor *cursor, const dsp_kernels *dsp, int32_t tile,
                                      const tile_values *scale, tile_values *values) {
  const uint8_t *band = cursor->band.data;
  while (cursor->next_group * TILES_IN_GROUP <= tile && cursor->group_end <= cursor->band.size) {
    cursor->at = cursor->group_end;
    cursor->tile = cursor->next_group * TILES_IN_GROUP;
    cursor->group_end += load_u16(band + cursor->next_group++ * sizeof(uint16_t));
  }
  if (cursor->group_end > cursor->band.size)
    return 0;
  for (; cursor->tile < tile && cursor->at <= cursor->group_end; cursor->tile++)
    cursor->at += tile_size(band + cursor->at);
  if (cursor->at > cursor->group_end)
    return 0;

  const uint8_t *bytes = band + cursor->at;
  cursor->at += dsp->unpack_tile(values, bytes, scale);
  cursor->tile++;
  return cursor->at <= cursor->group_end ? tile_pairs(bytes) : 0;
}

#endif
