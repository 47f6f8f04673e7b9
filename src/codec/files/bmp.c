/* BMP. stb_image decodes true colour. It gives no palette indices, and can't read runs. */
#include <stdlib.h>

#include "codec/files/files.h"
#include "codec/files/stb.h"

enum { /* places in the file */
       PIXELS_OFFSET_AT = 10,
       HEADER_AT = 14,
       WIDTH_AT = 18,
       CORE_HEIGHT_AT = 20,
       CORE_BITS_AT = 24,
       HEIGHT_AT = 22,
       PLANES_AT = 26,
       BITS_AT = 28,
       COMPRESSION_AT = 30,
       COLOURS_USED_AT = 46,
       MASKS_AT = 54
};

enum { CORE_HEADER = 12, INFO_HEADER = 40, ALPHA_HEADER = 56, OS2_HEADER = 64, V4_HEADER = 108 };
enum { PLAIN, RUNS_OF_8, RUNS_OF_4, BIT_FIELDS };
enum { END_OF_ROW, END_OF_IMAGE, MOVE }; /* what follows a run of length 0 */

typedef struct {
  uint32_t header_size, width, height, bits, compression, colours_used;
  uint32_t masks[MOST_CHANNELS];
  bool is_top_down;
  size_t pixels_at, row_size;
} bmp_header;

static stoker_status fail_truncated(stoker_error *error) {
  return FAIL_FILE(error, "the BMP is truncated");
}

static stoker_status read_masks(byte_span file, bmp_header *bmp, stoker_error *error) {
  static const uint32_t of_16[MOST_CHANNELS] = {0x7C00, 0x3E0, 0x1F};
  static const uint32_t of_32[MOST_CHANNELS] = {0xFF0000, 0xFF00, 0xFF};
  if (bmp->compression != BIT_FIELDS || bmp->bits == 24) {
    memcpy(bmp->masks, bmp->bits == 16 ? of_16 : of_32, sizeof bmp->masks);
    return STOKER_OK;
  }
  size_t count = bmp->header_size >= ALPHA_HEADER ? MOST_CHANNELS : COLOURS;
  if (file.size < MASKS_AT + count * sizeof *bmp->masks)
    return fail_truncated(error);
  memcpy(bmp->masks, file.data + MASKS_AT, count * sizeof *bmp->masks);
  for (size_t i = 0; i < count; i++) {
    uint32_t mask = bmp->masks[i], ones = mask ? mask >> __builtin_ctz(mask) : 0;
    if ((!mask && i < COLOURS) || ones > UINT8_MAX || ones & (ones + 1))
      return FAIL_FILE(error, "the BMP's bit fields are not supported. Convert the file to PNG");
  }
  return STOKER_OK;
}

static bool is_supported(const bmp_header *bmp) {
  uint32_t bits = bmp->bits;
  bool is_true_colour = bits == 16 || bits == 24 || bits == 32;
  switch (bmp->compression) {
  case PLAIN:
    return is_true_colour || bits == 1 || bits == 2 || bits == 4 || bits == 8;
  case RUNS_OF_8:
    return bits == 8;
  case RUNS_OF_4:
    return bits == 4;
  default:
    return bmp->compression == BIT_FIELDS && is_true_colour && bmp->header_size != OS2_HEADER;
  }
}

static stoker_status read_header(byte_span file, bmp_header *bmp, stoker_error *error) {
  const uint8_t *data = file.data;
  *bmp = (bmp_header){.header_size = load_u32(data + HEADER_AT),
                      .pixels_at = load_u32(data + PIXELS_OFFSET_AT)};
  if (file.size < HEADER_AT + bmp->header_size || file.size < bmp->pixels_at)
    return fail_truncated(error);
  if ((bmp->header_size != CORE_HEADER && bmp->header_size < INFO_HEADER) ||
      bmp->pixels_at < HEADER_AT + bmp->header_size)
    return FAIL_FILE(error, "the BMP's header is malformed");
  if (bmp->header_size == CORE_HEADER) {
    bmp->width = load_u16(data + WIDTH_AT);
    bmp->height = load_u16(data + CORE_HEIGHT_AT);
    bmp->bits = load_u16(data + CORE_BITS_AT);
  } else {
    uint32_t height = load_u32(data + HEIGHT_AT);
    bmp->is_top_down = height > INT32_MAX;
    bmp->width = load_u32(data + WIDTH_AT);
    bmp->height = bmp->is_top_down ? -height : height;
    bmp->bits = load_u16(data + BITS_AT);
    bmp->compression = load_u32(data + COMPRESSION_AT);
    bmp->colours_used = load_u32(data + COLOURS_USED_AT);
  }
  if (!is_supported(bmp))
    return FAIL_FILE(error,
                     "a BMP of %u bits with compression %u is not supported. Convert it to PNG",
                     bmp->bits, bmp->compression);
  bmp->row_size = round_up((size_t)bmp->width * bmp->bits, 32) / 8;
  return bmp->bits > 8 ? read_masks(file, bmp, error) : STOKER_OK;
}

static stoker_status read_palette(byte_span file, const bmp_header *bmp, pixel_format *format,
                                  stoker_error *error) {
  size_t at = HEADER_AT + bmp->header_size, entry_size = bmp->header_size == CORE_HEADER ? 3 : 4;
  size_t count = MIN((bmp->pixels_at - at) / entry_size, 1U << bmp->bits);
  if (bmp->colours_used)
    count = MIN(count, bmp->colours_used);
  if (count == 0)
    return FAIL_FILE(error, "the BMP lacks its palette");
  pixels_begin_palette(format, (uint32_t)count);
  for (size_t i = 0; i < count; i++, at += entry_size)
    for (size_t colour = 0; colour < COLOURS; colour++)
      format->palette[i][colour] = file.data[at + COLOURS - 1 - colour];
  drop_gray_palette(format);
  return STOKER_OK;
}

static uint8_t *image_row(const bmp_header *bmp, const raster *image, size_t y) {
  return raster_row(image, bmp->is_top_down ? y : bmp->height - 1 - y);
}

static void read_indices(const uint8_t *rows, const bmp_header *bmp, raster *image) {
  for (size_t y = 0; y < bmp->height; y++, rows += bmp->row_size) {
    uint8_t *row = image_row(bmp, image, y);
    for (size_t x = 0; x < bmp->width; x++)
      row[x] = packed_sample(rows, x, (int)bmp->bits);
  }
}

/* Pixels that the runs pass over have index 0. */
static stoker_status read_runs(byte_span runs, const bmp_header *bmp, raster *image,
                               stoker_error *error) {
  memset(image->memory.data, 0, raster_size(image));
  size_t x = 0, y = 0, at = 0;
  while (y < bmp->height && (y < bmp->height - 1 || x < bmp->width)) {
    if (runs.size - at < 2)
      return fail_truncated(error);
    size_t repeats = runs.data[at], code = runs.data[at + 1];
    size_t size = repeats || code < MOVE ? 0
                  : code == MOVE         ? 2
                                         : round_up(code * bmp->bits, 16) / 8;
    const uint8_t *bytes = runs.data + at + (repeats ? 1 : 2);
    if (runs.size - at - 2 < size)
      return fail_truncated(error);
    at += 2 + size;
    if (repeats || code > MOVE) {
      uint8_t *row = image_row(bmp, image, y);
      for (size_t i = 0; i < (repeats ? repeats : code) && x < bmp->width; i++)
        row[x++] = packed_sample(bytes, repeats ? i % (8 / bmp->bits) : i, (int)bmp->bits);
    } else if (code == END_OF_IMAGE) {
      break;
    } else {
      x = code == MOVE ? x + bytes[0] : 0;
      y += code == MOVE ? bytes[1] : 1;
    }
  }
  return STOKER_OK;
}

static stoker_status read_true_colour(byte_span rows, const bmp_header *bmp, raster *image,
                                      stoker_error *error) {
  uint8_t header[HEADER_AT + V4_HEADER] = "BM", *pixels;
  store_u32(header + PIXELS_OFFSET_AT, sizeof header);
  store_u32(header + HEADER_AT, V4_HEADER);
  store_u32(header + WIDTH_AT, bmp->width);
  store_u32(header + HEIGHT_AT, bmp->is_top_down ? -bmp->height : bmp->height);
  store_u16(header + PLANES_AT, 1);
  store_u16(header + BITS_AT, (uint16_t)bmp->bits);
  store_u32(header + COMPRESSION_AT, bmp->bits == 24 ? PLAIN : BIT_FIELDS);
  memcpy(header + MASKS_AT, bmp->masks, sizeof bmp->masks);
  TRY(stb_decode((byte_span){header, sizeof header}, rows, image->format.channels, "BMP", &pixels,
                 error));
  memcpy(image->memory.data, pixels, raster_size(image));
  free(pixels);
  return STOKER_OK;
}

stoker_status read_bmp(byte_span file, read_mode mode, raster *image, stoker_error *error) {
  bmp_header bmp;
  TRY(read_header(file, &bmp, error));
  int channels = bmp.bits <= 8 ? 1 : bmp.masks[COLOURS] ? MOST_CHANNELS : COLOURS;
  TRY(raster_describe(image, bmp.width, bmp.height, channels, 8, error));
  if (channels == 1)
    TRY(read_palette(file, &bmp, &image->format, error));
  byte_span rows = {file.data + bmp.pixels_at, file.size - bmp.pixels_at};
  bool has_runs = bmp.compression == RUNS_OF_8 || bmp.compression == RUNS_OF_4;
  size_t last_row_size = round_up((size_t)bmp.width * bmp.bits, 8) / 8; /* without its padding */
  if (!has_runs && rows.size < (bmp.height - 1) * bmp.row_size + last_row_size)
    return fail_truncated(error);
  if (mode == READ_HEADER)
    return STOKER_OK;

  TRY(raster_allocate(image, error));
  if (has_runs)
    return read_runs(rows, &bmp, image, error);
  if (channels > 1)
    return read_true_colour(rows, &bmp, image, error);
  read_indices(rows.data, &bmp, image);
  return STOKER_OK;
}
