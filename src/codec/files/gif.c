/* The first frame of a GIF, as palette indices. */
#include <stdlib.h>

#include "codec/files/files.h"
#include "codec/files/stb.h"
#include "codec/rect.h"

enum {
  SCREEN_SIZE = 13,
  SCREEN_SIDES_AT = 6,
  SCREEN_FLAGS_AT = 10,
  FRAME_SIZE = 10,
  FRAME_CORNER_AT = 1,
  FRAME_SIDES_AT = 5,
  FRAME_FLAGS_AT = 9,
  SIDES_SIZE = 4,

  MARK_EXTENSION = '!',
  MARK_FRAME = ',',
  MARK_END = ';',
  EXTENSION_CONTROL = 0xF9,
  CONTROL_SIZE = 4,
  CONTROL_CLEAR_INDEX_AT = 3,

  HAS_CLEAR_INDEX = 1,
  HAS_PALETTE = 0x80,
  IS_INTERLACED = 0x40,
  PALETTE_BITS = 7,

  STB_CHANNELS = 4,
  MOST_PIXELS_IN_A_BYTE = 4096 /* an LZW code is longer than a byte before it stands for so many */
};

typedef struct {
  byte_span rest;
  const uint8_t *screen, *frame;
  byte_span palette;
  int clear_index; /* or -1 */
} gif_file;

static stoker_status take(gif_file *gif, size_t size, const uint8_t **bytes, stoker_error *error) {
  if (size > gif->rest.size)
    return FAIL_FILE(error, "the GIF is truncated");
  *bytes = gif->rest.data;
  gif->rest = (byte_span){gif->rest.data + size, gif->rest.size - size};
  return STOKER_OK;
}

static stoker_status take_palette(gif_file *gif, uint8_t flags, stoker_error *error) {
  if (!(flags & HAS_PALETTE))
    return STOKER_OK;
  gif->palette.size = (size_t)COLOURS << ((flags & PALETTE_BITS) + 1);
  return take(gif, gif->palette.size, &gif->palette.data, error);
}

static stoker_status take_extension(gif_file *gif, stoker_error *error) {
  const uint8_t *head, *size, *block;
  TRY(take(gif, 2, &head, error));
  do {
    TRY(take(gif, 1, &size, error));
    TRY(take(gif, *size, &block, error));
    if (head[1] == EXTENSION_CONTROL && *size == CONTROL_SIZE && block[0] & HAS_CLEAR_INDEX)
      gif->clear_index = block[CONTROL_CLEAR_INDEX_AT];
  } while (*size);
  return STOKER_OK;
}

/* Leaves the frame's compressed pixels in `rest`. */
static stoker_status find_frame(gif_file *gif, stoker_error *error) {
  TRY(take(gif, SCREEN_SIZE, &gif->screen, error));
  TRY(take_palette(gif, gif->screen[SCREEN_FLAGS_AT], error));
  while (gif->rest.size && gif->rest.data[0] != MARK_FRAME) {
    const uint8_t *stray;
    if (gif->rest.data[0] == MARK_END)
      return FAIL_FILE(error, "the GIF has no frame");
    TRY(gif->rest.data[0] == MARK_EXTENSION ? take_extension(gif, error)
                                            : take(gif, 1, &stray, error));
  }
  TRY(take(gif, FRAME_SIZE, &gif->frame, error));
  return take_palette(gif, gif->frame[FRAME_FLAGS_AT], error);
}

static void set_palette(const gif_file *gif, pixel_format *format) {
  uint32_t count = gif->palette.size ? gif->palette.size / COLOURS : PALETTE_ENTRIES;
  pixels_begin_palette(format, MAX(count, (uint32_t)(gif->clear_index + 1)));
  for (size_t i = 0; i < count; i++)
    for (size_t colour = 0; colour < COLOURS; colour++)
      format->palette[i][colour] = gif->palette.size ? gif->palette.data[i * COLOURS + colour] : i;
  if (gif->clear_index >= 0)
    format->palette[gif->clear_index][COLOURS] = 0;
  drop_gray_palette(format);
}

/* stb_image gives only colours. So it gets the frame alone, with a palette in which red is the
 * index. A pixel that the data doesn't reach then stays transparent. */
static stoker_status decode_frame(const gif_file *gif, uint8_t **pixels, stoker_error *error) {
  uint8_t header[SCREEN_SIZE + PALETTE_ENTRIES * COLOURS + FRAME_SIZE] = "GIF89a";
  uint8_t *frame = header + sizeof header - FRAME_SIZE;
  memcpy(header + SCREEN_SIDES_AT, gif->frame + FRAME_SIDES_AT, SIDES_SIZE);
  header[SCREEN_FLAGS_AT] = HAS_PALETTE | PALETTE_BITS;
  for (size_t i = 0; i < PALETTE_ENTRIES; i++)
    header[SCREEN_SIZE + i * COLOURS] = i;
  frame[0] = MARK_FRAME;
  memcpy(frame + FRAME_SIDES_AT, gif->frame + FRAME_SIDES_AT, SIDES_SIZE);
  frame[FRAME_FLAGS_AT] = gif->frame[FRAME_FLAGS_AT] & IS_INTERLACED;
  return stb_decode((byte_span){header, sizeof header}, gif->rest, STB_CHANNELS, "GIF", pixels,
                    error);
}

/* False if a pixel is missing. */
static bool place_frame(const uint8_t *pixels, rect frame, raster *image) {
  for (int32_t y = 0; y < frame.height; y++) {
    uint8_t *row = raster_row(image, frame.y + y) + frame.x;
    for (int32_t x = 0; x < frame.width; x++, pixels += STB_CHANNELS) {
      if (!pixels[COLOURS])
        return false;
      row[x] = pixels[0];
    }
  }
  return true;
}

stoker_status read_gif(byte_span file, read_mode mode, raster *image, stoker_error *error) {
  gif_file gif = {.rest = file, .clear_index = -1};
  TRY(find_frame(&gif, error));
  const uint8_t *corner = gif.frame + FRAME_CORNER_AT, *sides = gif.frame + FRAME_SIDES_AT;
  rect frame = {load_u16(corner), load_u16(corner + 2), load_u16(sides), load_u16(sides + 2)};
  if (!frame.width || !frame.height)
    return FAIL_FILE(error, "the GIF's first frame has no pixels");
  TRY(raster_describe(image, MAX(load_u16(gif.screen + SCREEN_SIDES_AT), frame.x + frame.width),
                      MAX(load_u16(gif.screen + SCREEN_SIDES_AT + 2), frame.y + frame.height), 1, 8,
                      error));
  if ((size_t)frame.width * frame.height > gif.rest.size * MOST_PIXELS_IN_A_BYTE)
    return FAIL_FILE(error, "the GIF is truncated");
  set_palette(&gif, &image->format);
  if (mode == READ_HEADER)
    return STOKER_OK;

  TRY(raster_allocate(image, error));
  uint8_t *pixels;
  TRY(decode_frame(&gif, &pixels, error));
  memset(image->memory.data, MAX(gif.clear_index, 0), raster_size(image));
  bool is_whole = place_frame(pixels, frame, image);
  free(pixels);
  return is_whole ? STOKER_OK : FAIL_FILE(error, "the GIF is truncated");
}
