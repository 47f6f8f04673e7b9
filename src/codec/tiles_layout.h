/* Where an image's tiles lie: the preamble, and the rows of tiles in each band. */
#ifndef STOKER_CODEC_TILES_LAYOUT_H
#define STOKER_CODEC_TILES_LAYOUT_H

#include "codec/rect.h"
#include "dsp/tile.h"
#include "format/image_info.h"
#include "format/record_reader.h"

enum {
  TILES_MAX_COMPONENTS = 3,
  TILES_MAX_ROWS = 4, /* of tiles, in a band */
  TILES_MAX_PREAMBLE = 2 + TILES_MAX_COMPONENTS * (1 + 2 * TILE_COEFFICIENTS)
};

typedef struct {
  int32_t width, height; /* in samples */
  int32_t tiles_across;
  uint16_t quant[TILE_COEFFICIENTS]; /* in zigzag order */
} tiles_component;

typedef struct {
  int component_count;
  int step_x, step_y;  /* pixels for each chroma sample */
  bool repeats_chroma; /* whatever the steps */
  int32_t band_count;
  tiles_component components[TILES_MAX_COMPONENTS];
} tiles_layout;

typedef struct {
  int component;
  int32_t y;          /* counted in tiles, from the top of the component */
  int32_t first_tile; /* counted from the start of the band */
} tile_row;

typedef struct {
  int row_count;
  tile_row rows[TILES_MAX_ROWS];
  int32_t tile_count, group_count;
} tiles_band;

/* Fills all but the quantisation tables. False if tiles can't hold these components and steps. */
bool tiles_layout_init(tiles_layout *layout, int32_t width, int32_t height, int component_count,
                       int step_x, int step_y);

/* Gives its length. */
size_t tiles_write_preamble(const tiles_layout *layout, uint8_t preamble[TILES_MAX_PREAMBLE]);

/* Reads and checks the preamble of a DATA section. The size in `info` is valid. */
stoker_status tiles_read_layout(tiles_layout *layout, const image_info *info, const section *data,
                                stoker_error *error);

tiles_band tiles_band_at(const tiles_layout *layout, int32_t band);

/* Makes `layout` that of the samples which are decoded after this many halvings, and gives those of
 * chroma. Its bands and tiles are then no longer the stored ones. */
int tiles_reduce(tiles_layout *layout, int reduction);

/* Whether chroma is interpolated along each axis. If not, its samples are repeated. */
bool tiles_smooth_x(const tiles_layout *layout);
bool tiles_smooth_y(const tiles_layout *layout);

/* The samples of a component that the pixels of `crop` depend on. */
rect tiles_samples_under(const tiles_layout *layout, int component, rect crop);

/* The first and the last band that hold any of those. `tile_height` is the last component's, which
 * a reduction makes less than TILE_HEIGHT. */
void tiles_bands_under(const tiles_layout *layout, rect crop, int32_t tile_height, int32_t *first,
                       int32_t *last);

/* The error for a band with a tile that passes its group's end, or a group that passes its own. */
stoker_status tiles_fail_band(int32_t band, stoker_error *error);

#endif
