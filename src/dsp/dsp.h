/* The kernels. The table is filled with C, and then overridden for each instruction set. Every
 * version of a kernel gives the same bytes. */
#ifndef STOKER_DSP_DSP_H
#define STOKER_DSP_DSP_H

#include <stddef.h>

#include "base/cpu.h"
#include "dsp/filter.h"
#include "dsp/tile_cursor.h"
#include "dsp/value_map.h"
#include "dsp/warp.h"

/* Row kernels may read and write this many bytes after each row that they are given. */
enum { ROW_SLACK = 64 };

/* The stride for rows of this width that are given to kernels. */
static inline size_t row_stride(int32_t width) {
  return round_up(width, 64) + ROW_SLACK;
}

/* A whole image: `count` planes of dense rows, `stride` apart, with ROW_SLACK after each plane. */
typedef struct {
  uint8_t *data;
  size_t stride;
  int32_t width, height, count;
} plane_set;

typedef struct {
  uint32_t sum;
  uint8_t least, most;
} byte_survey;

/* Tiles of one band that lie side by side, and where their samples go. */
typedef struct {
  int32_t first, count;
  int reduction; /* how often their size is halved, up to MOST_REDUCTION */
  const tile_scale *scale;
  tile_room *room;
  uint8_t *out;
  size_t stride;
} tile_run;

/* Rows of three planes, and where they go. */
typedef struct {
  const uint8_t *const *rows;
  int32_t count;
  size_t in_stride; /* between planes */
  uint8_t *out;
  ptrdiff_t row_step;
  size_t out_stride; /* between planes, or 0 for interleaved pixels */
} rgb_strip;

typedef struct dsp_kernels {
  /* Packs eight blocks of 64 coefficients in row-major order, each from -1024 to 1023, and gives
   * the tile's length. `tile` has room for TILE_MAX_SIZE + TILE_SLACK bytes. */
  size_t (*pack_tile)(uint8_t *tile, const int16_t *const blocks[TILE_BLOCKS]);

  /* Gives a tile's coefficients times `scale`, and its length. Any bytes are some tile. */
  size_t (*unpack_tile)(tile_values *values, const uint8_t *tile, const tile_values *scale);

  /* Writes 32x16 samples. Coefficients past the first `pairs` pairs are zero. */
  void (*idct_tile)(uint8_t *out, size_t stride, const tile_values *values, int pairs);

  /* Writes half or a quarter as many each way, for a `reduction` of 1 or 2. */
  void (*reduce_tile)(uint8_t *out, size_t stride, const tile_values *values, int reduction);

  /* `steps` is a quantisation table in zigzag order. */
  void (*scale_tiles)(tile_scale *scale, const uint16_t steps[TILE_COEFFICIENTS]);

  /* Unpacks and transforms each tile. `dsp` is this table. False if the band is malformed. */
  bool (*decode_tiles)(const struct dsp_kernels *dsp, const tile_run *run, tile_cursor *cursor);

  /* Makes 2 * `count` samples from the nearer and the farther row, which are also read at -1 and
   * `count`. Even and odd outputs are rounded by adding these sixteenths. */
  void (*upsample_across)(uint8_t *out, const uint8_t *near, const uint8_t *far, int32_t count,
                          int even_bias, int odd_bias);

  /* Makes `count` samples between two rows, rounded by adding `bias` quarters. */
  void (*upsample_down)(uint8_t *out, const uint8_t *near, const uint8_t *far, int32_t count,
                        int bias);

  /* Writes planes of red, green and blue, `stride` apart. */
  void (*ycc_to_rgb)(uint8_t *out, size_t stride, const uint8_t *luma, const uint8_t *cb,
                     const uint8_t *cr, int32_t count);

  /* The steps of building a filter: its `first`, `taps`, `distances` and `pairs`, and its weights.
   */
  void (*find_windows)(filter *filter, const axis_map *map, bool mirror);
  void (*weigh_taps)(const filter *filter, const axis_map *map);

  /* Makes output `index` of the filter from one row for each of its taps, and one more if that
   * number is odd. A row is `planes` planes of `width` bytes, `stride` apart, as is `out`. */
  void (*resample_down)(uint8_t *out, const uint8_t *const *rows, size_t stride, int planes,
                        int32_t width, const filter *filter, int32_t index);

  /* Makes all the filter's outputs for each plane. Each is read to filter_reach. */
  void (*resample_across)(uint8_t *out, size_t out_stride, const uint8_t *in, size_t in_stride,
                          int planes, const filter *filter);

  /* The same for several rows of three planes at once, writing nothing past their ends. Where that
   * is no faster than a row at a time, it does nothing and gives false. */
  bool (*resample_strip)(const rgb_strip *strip, const filter *filter);

  void (*warp)(const plane_set *out, const plane_set *in, const warp_map *map);

  /* These three change their rows in place. dsp/adjust.h has the arithmetic of a pixel. */
  void (*look_up)(uint8_t *bytes, int32_t count, const uint8_t table[256]);
  void (*saturate)(uint8_t *red, uint8_t *green, uint8_t *blue, int32_t count, float factor);
  void (*turn_hue)(uint8_t *red, uint8_t *green, uint8_t *blue, int32_t count, int turn);

  /* Reads three planes, `stride` apart. */
  void (*rgb_to_luma)(uint8_t *out, const uint8_t *in, size_t stride, int32_t count);

  /* Also reads the `width` + 1 bytes before and after `in`, which are the rows around it. */
  void (*sharpen)(uint8_t *out, const uint8_t *in, int32_t width, int32_t count, float factor);

  /* Of fewer than 2^24 bytes. */
  byte_survey (*survey)(const uint8_t *in, int32_t count);

  /* Writes a row's bytes in reverse. */
  void (*mirror)(uint8_t *out, const uint8_t *in, int32_t count);

  /* The last three work on batches, so they touch nothing past the end. */

  /* Weaves 2 to 4 planes, `stride` apart, into `count` pixels. */
  void (*interleave)(uint8_t *out, const uint8_t *in, size_t stride, int32_t count, int channels);

  /* Turns `count` bytes into the map's floats. They are whole pixels of `channels` channels, from
   * the map's channel `first` on. */
  void (*convert)(void *out, const uint8_t *in, size_t count, const value_map *map, int first,
                  int channels);

  /* Puts `count` elements of `own` through mix_elements. */
  void (*mix)(uint8_t *own, const uint8_t *other, size_t count, float weight, stoker_dtype dtype);
} dsp_kernels;

/* The kernels of a level that the processor has. */
const dsp_kernels *dsp_at(cpu_level level);

/* The best kernels for this processor. */
static inline const dsp_kernels *dsp_best(void) {
  return dsp_at(cpu_best_level());
}

#endif
