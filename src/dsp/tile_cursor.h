/* Walks forward through the tiles of one band, checking their lengths. */
#ifndef STOKER_DSP_TILE_CURSOR_H
#define STOKER_DSP_TILE_CURSOR_H

#include "base/buffer.h"
#include "base/bytes.h"
#include "dsp/tile.h"

typedef struct {
  byte_span band; /* followed by TILE_MAX_SIZE + TILE_SLACK readable bytes */
  int32_t next_group, tile;
  size_t at, group_end; /* where that tile starts, and its group ends */
} tile_cursor;

static inline tile_cursor tile_cursor_start(byte_span band, int32_t group_count) {
  return (tile_cursor){.band = band, .group_end = group_count * sizeof(uint16_t)};
}

/* Gives the start of tile number `tile`, which comes after those already passed, or NULL if the
 * band is malformed. */
static inline const uint8_t *tile_cursor_seek(tile_cursor *cursor, int32_t tile) {
  const uint8_t *band = cursor->band.data;
  while (cursor->next_group * TILES_IN_GROUP <= tile && cursor->group_end <= cursor->band.size) {
    cursor->at = cursor->group_end;
    cursor->tile = cursor->next_group * TILES_IN_GROUP;
    cursor->group_end += load_u16(band + cursor->next_group++ * sizeof(uint16_t));
  }
  if (cursor->group_end > cursor->band.size)
    return NULL;
  for (; cursor->tile < tile && cursor->at <= cursor->group_end; cursor->tile++)
    cursor->at += tile_size(band + cursor->at);
  return cursor->at <= cursor->group_end ? band + cursor->at : NULL;
}

/* Passes the tile that was sought, which has this length. False if the band is malformed. */
static inline bool tile_cursor_pass(tile_cursor *cursor, size_t size) {
  cursor->at += size;
  cursor->tile++;
  return cursor->at <= cursor->group_end;
}

#endif
