/* From bands to samples: a thread for each tile finds and checks it, and then one for each block
 * decodes it. Bands are read byte by byte, since a GPU faults on a misaligned load. */
#ifndef STOKER_GPU_KERNELS_TILES_H
#define STOKER_GPU_KERNELS_TILES_H

#include "dsp/idct.h"
#include "gpu/kernels/memory.h"

#define NO_TILE UINT32_MAX

/* Where one of a plane's tiles is. */
typedef struct {
  uint32_t column, row; /* among the plane's */
  uint32_t row_in_band;
  gpu_band *band;
  uint32_t *place;
} tile_site;

KERNEL_FUNCTION tile_site find_site(gpu_arguments arguments, const gpu_plane *plane,
                                    uint32_t tile) {
  uint32_t columns = (uint32_t)plane->out.width / TILE_WIDTH, row = tile / columns;
  uint32_t y = (uint32_t)plane->out.top / TILE_HEIGHT + row, band = y / plane->rows_in_band;
  return (tile_site){tile - row * columns, row, y - band * plane->rows_in_band,
                     ELEMENT(gpu_band, arguments.bands, (int32_t)band + plane->band_shift),
                     ARRAY(uint32_t, plane->places, locate_tiles_items(plane)) + tile};
}

/* The end of the tile at `at`, or NO_TILE if that is past `end`, where nothing is read. */
KERNEL_FUNCTION uint32_t skip_tile(const uint8_t *band, uint32_t at, uint32_t end) {
  uint32_t room = end - at;
  if (room < TILE_HEAD_SIZE)
    return NO_TILE;
  uint32_t pairs = tile_pairs(band + at), size = TILE_HEAD_SIZE + pairs;
  if (room < size)
    return NO_TILE;
  for (uint32_t pair = 0; pair < pairs; pair++) {
    int codes = band[at + TILE_HEAD_SIZE + pair];
    size += tile_code_size(codes & 15) + tile_code_size(codes >> 4);
  }
  return room < size ? NO_TILE : at + size;
}

/* The start of a band's tile, or NO_TILE exactly where a tile_cursor would fail on it. */
KERNEL_FUNCTION uint32_t find_tile(const gpu_band *band, uint32_t number) {
  const uint8_t *bytes = ARRAY(uint8_t, band->bytes, band->size);
  uint64_t start = 0, end = band->group_count * sizeof(uint16_t);
  for (uint32_t group = 0; group <= number / TILES_IN_GROUP && end <= band->size; group++) {
    start = end;
    end += bytes[2 * group] | bytes[2 * group + 1] << 8;
  }
  if (end > band->size)
    return NO_TILE;
  uint32_t at = 0, next = (uint32_t)start;
  for (uint32_t i = 0; i <= number % TILES_IN_GROUP && next != NO_TILE; i++) {
    at = next;
    next = skip_tile(bytes, at, (uint32_t)end);
  }
  return next == NO_TILE ? NO_TILE : at;
}

KERNEL_FUNCTION void locate_tile(gpu_arguments arguments, const gpu_plane *plane, uint32_t tile) {
  tile_site site = find_site(arguments, plane, tile);
  uint32_t number = site.band->first_tile[plane->component] +
                    site.row_in_band * plane->tiles_across +
                    (uint32_t)plane->out.left / TILE_WIDTH + site.column;
  uint32_t place = find_tile(site.band, number);
  *site.place = place;
  /* Threads that race here all write the same value. */
  if (place == NO_TILE)
    site.band->malformed = 1;
}

/* One block's value of a coefficient whose code is not 0. */
KERNEL_FUNCTION int32_t unpack_value(const uint8_t *from, int code, uint32_t block,
                                     const uint32_t *patterns) {
  uint32_t width = TILE_PATTERN_WIDTH, bits;
  if (code <= TILE_PATTERN_CODES) {
    bits = patterns[256 * (code - 1) + *from] >> block * width;
  } else {
    width = tile_code_size(code);
    /* No value spans three bytes. If it lies in one, that byte's second copy is shifted out. */
    uint32_t first = block * width, last = first + width - 1;
    bits = (uint32_t)(from[first / 8] | from[last / 8] << 8) >> first % 8;
  }
  return (int32_t)(bits << (32 - width)) >> (32 - width);
}

/* Gives a block's dequantised coefficients in zigzag order. `values` starts as zeros. */
KERNEL_FUNCTION void unpack_block(int32_t values[TILE_COEFFICIENTS], const uint8_t *tile,
                                  uint32_t block, const uint16_t *quant, const uint32_t *patterns) {
  int pairs = tile_pairs(tile);
  const uint8_t *from = tile + TILE_HEAD_SIZE + pairs;
  UNROLL
  for (int pair = 0; pair < TILE_COEFFICIENTS / 2; pair++) {
    int codes = pair < pairs ? tile[TILE_HEAD_SIZE + pair] : 0;
    UNROLL
    for (int k = 2 * pair; k < 2 * pair + 2; k++, codes >>= 4)
      if (codes & 15) {
        values[k] = (int16_t)(unpack_value(from, codes & 15, block, patterns) * quant[k]);
        from += tile_code_size(codes & 15);
      }
  }
  values[0] = (int16_t)(values[0] + tile_dc_base(tile) * quant[0]);
}

/* Unsigned, so that sums may wrap. */
KERNEL_FUNCTION void idct_pass(int32_t out[8], const int32_t in[8], uint32_t bias, int shift) {
  UNROLL
  for (int i = 0; i < 4; i++) {
    uint32_t even = bias, odd = 0;
    UNROLL
    for (int k = 0; k < 8; k += 2) {
      even += (uint32_t)(idct_matrix[i][k] * in[k]);
      odd += (uint32_t)(idct_matrix[i][k + 1] * in[k + 1]);
    }
    out[i] = (int32_t)(even + odd) >> shift;
    out[7 - i] = (int32_t)(even - odd) >> shift;
  }
}

/* `stride` counts rows of a block, which are eight samples each. */
KERNEL_FUNCTION void idct_block(uint64_t *out, size_t stride,
                                const int32_t values[TILE_COEFFICIENTS]) {
  int32_t middle[8][8], column[8], sums[8];
  UNROLL
  for (int x = 0; x < 8; x++) {
    UNROLL
    for (int y = 0; y < 8; y++)
      column[y] = values[tile_zigzag_place[y][x]];
    idct_pass(sums, column, IDCT_COLUMN_BIAS, IDCT_COLUMN_SHIFT);
    UNROLL
    for (int y = 0; y < 8; y++)
      middle[y][x] = (int16_t)sums[y];
  }
  UNROLL
  for (int y = 0; y < 8; y++) {
    idct_pass(sums, middle[y], IDCT_ROW_BIAS, IDCT_ROW_SHIFT);
    uint64_t row = 0;
    UNROLL
    for (int x = 0; x < 8; x++)
      row |= (uint64_t)clamp(sums[x], 0, 255) << 8 * x;
    out[y * stride] = row;
  }
}

/* The eight blocks of a tile go to neighbouring threads, which then branch alike. */
KERNEL_FUNCTION void decode_block(gpu_arguments arguments, const gpu_plane *plane, uint32_t item) {
  enum { BLOCKS_ACROSS = TILE_WIDTH / 8 };
  tile_site site = find_site(arguments, plane, item / TILE_BLOCKS);
  uint32_t block = item % TILE_BLOCKS, place = *site.place;
  /* Its batch fails. Later kernels take no address or count from a sample's value. */
  if (place == NO_TILE)
    return;
  int32_t values[TILE_COEFFICIENTS] = {0};
  unpack_block(values, ARRAY(uint8_t, site.band->bytes, site.band->size) + place, block,
               plane->quant, ARRAY(uint32_t, arguments.patterns, TILE_PATTERNS));
  size_t stride = (uint32_t)plane->out.width / 8;
  uint32_t x = site.column * BLOCKS_ACROSS + block % BLOCKS_ACROSS;
  uint32_t y = site.row * TILE_HEIGHT + block / BLOCKS_ACROSS * 8;
  idct_block((uint64_t *)samples_of(&plane->out) + y * stride + x, stride, values);
}

#endif
