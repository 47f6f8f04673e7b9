#include "other_files.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <tiffio.h>
#include <unistd.h>
#include <webp/encode.h>

enum { WIDTH = OTHER_WIDTH, HEIGHT = OTHER_HEIGHT, PIXELS = WIDTH * HEIGHT };

static void append_noise(byte_buffer *file, int32_t size) {
  uint8_t *noise = test_samples(size, 1, 1, TEST_NOISE, size);
  test_append(file, noise, size);
  free(noise);
}

byte_buffer webp_make(int32_t width, int32_t height, bool has_alpha, float quality) {
  int channels = has_alpha ? 4 : 3, stride = width * channels;
  uint8_t *pixels = test_samples(width, height, channels, TEST_PHOTO, width), *coded;
  size_t size = quality > 0 ? (has_alpha ? WebPEncodeRGBA : WebPEncodeRGB)(pixels, width, height,
                                                                           stride, quality, &coded)
                            : (has_alpha ? WebPEncodeLosslessRGBA : WebPEncodeLosslessRGB)(
                                  pixels, width, height, stride, &coded);
  byte_buffer file = {0};
  test_append(&file, coded, size);
  WebPFree(coded);
  free(pixels);
  return file;
}

typedef struct {
  int photometric, samples, bits, compression;
  bool is_tiled, is_planar;
} tiff_kind;

static const tiff_kind tiff_kinds[] = {
    {PHOTOMETRIC_RGB, 3, 8, COMPRESSION_NONE, false, false},
    {PHOTOMETRIC_RGB, 3, 16, COMPRESSION_LZW, true, true},
    {PHOTOMETRIC_RGB, 3, 8, COMPRESSION_JPEG, false, false},
    {PHOTOMETRIC_MINISBLACK, 1, 16, COMPRESSION_ADOBE_DEFLATE, true, false},
    {PHOTOMETRIC_MINISWHITE, 1, 1, COMPRESSION_CCITTFAX4, false, false},
    {PHOTOMETRIC_PALETTE, 1, 4, COMPRESSION_PACKBITS, false, false},
    {PHOTOMETRIC_SEPARATED, 4, 8, COMPRESSION_LZW, false, true},
    {PHOTOMETRIC_YCBCR, 3, 8, COMPRESSION_NONE, false, false},
};

static void write_tiff(TIFF *tiff, const tiff_kind *kind) {
  enum { BLOCK_SIDE = 16, STRIP_ROWS = 8 };
  static uint16_t ramp[16] = {0, 0x4000, 0x8000, 0xFFFF};
  TIFFSetField(tiff, TIFFTAG_IMAGEWIDTH, WIDTH);
  TIFFSetField(tiff, TIFFTAG_IMAGELENGTH, HEIGHT);
  TIFFSetField(tiff, TIFFTAG_PHOTOMETRIC, kind->photometric);
  TIFFSetField(tiff, TIFFTAG_SAMPLESPERPIXEL, kind->samples);
  TIFFSetField(tiff, TIFFTAG_BITSPERSAMPLE, kind->bits);
  TIFFSetField(tiff, TIFFTAG_COMPRESSION, kind->compression);
  TIFFSetField(tiff, TIFFTAG_PLANARCONFIG,
               kind->is_planar ? PLANARCONFIG_SEPARATE : PLANARCONFIG_CONTIG);
  if (kind->photometric == PHOTOMETRIC_PALETTE)
    TIFFSetField(tiff, TIFFTAG_COLORMAP, ramp, ramp, ramp);
  byte_buffer noise = {0};
  append_noise(&noise, WIDTH * BLOCK_SIDE * 8);
  if (kind->is_tiled) {
    TIFFSetField(tiff, TIFFTAG_TILEWIDTH, BLOCK_SIDE);
    TIFFSetField(tiff, TIFFTAG_TILELENGTH, BLOCK_SIDE);
    for (uint32_t i = 0; i < TIFFNumberOfTiles(tiff); i++)
      TIFFWriteEncodedTile(tiff, i, noise.data, TIFFTileSize(tiff));
  } else {
    TIFFSetField(tiff, TIFFTAG_ROWSPERSTRIP, STRIP_ROWS);
    for (uint32_t i = 0; i < TIFFNumberOfStrips(tiff); i++)
      TIFFWriteEncodedStrip(tiff, i, noise.data,
                            TIFFVStripSize(tiff, i % 2 ? HEIGHT - STRIP_ROWS : STRIP_ROWS));
  }
  buffer_free(&noise);
}

static byte_buffer tiff_make(const tiff_kind *kind) {
  int descriptor = memfd_create("tiff", 0);
  TIFF *tiff = TIFFFdOpen(dup(descriptor), "test", kind->is_planar ? "wb" : "wl");
  write_tiff(tiff, kind);
  TIFFClose(tiff);
  byte_buffer file = {0};
  uint8_t part[1024];
  for (ssize_t size; (size = pread(descriptor, part, sizeof part, (off_t)file.size)) > 0;)
    test_append(&file, part, size);
  close(descriptor);
  return file;
}

static const struct {
  uint32_t bits, compression;
} bmp_kinds[] = {{1, 0}, {4, 0}, {8, 0}, {8, 1}, {4, 2}, {16, 3}, {24, 0}, {32, 0}};

static byte_buffer bmp_make(uint32_t bits, uint32_t compression) {
  static const uint32_t masks[] = {0xF800, 0x7E0, 0x1F};
  uint32_t table_size = compression == 3 ? sizeof masks : bits <= 8 ? 4U << bits : 0;
  uint32_t header[13] = {0, 0, 54 + table_size, 40, WIDTH, HEIGHT, 1 | bits << 16, compression};
  byte_buffer file = {0};
  test_append(&file, "BM", 2);
  test_append(&file, header, sizeof header);
  if (compression == 3)
    test_append(&file, masks, sizeof masks);
  else if (table_size)
    append_noise(&file, (int32_t)table_size);
  if (compression == 1 || compression == 2)
    for (int y = 0; y < HEIGHT; y++) /* a run, four pixels as they are, a run and the row's end */
      test_append(&file, "\x05\x12\0\x04\x01\x02\x01\x02\x0A\x34\0\0", 12);
  else
    append_noise(&file, (int32_t)round_up(WIDTH * bits, 32) / 8 * HEIGHT);
  return file;
}

/* With seven bits of colour, LZW's codes are bytes, until the table grows. */
static byte_buffer gif_make(void) {
  enum { CLEAR = 0x80, END = 0x81 };
  static const uint8_t screen[] = {'G', 'I', 'F', '8', '9', 'a', WIDTH, 0, HEIGHT, 0, 0x86, 0, 0};
  static const uint8_t control[] = {'!', 0xF9, 4, 1, 0, 0, 5, 0};
  static const uint8_t frame[] = {',', 0, 0, 0, 0, WIDTH, 0, HEIGHT, 0, 0x40, 7};
  byte_buffer file = {0};
  test_append(&file, screen, sizeof screen);
  append_noise(&file, 3 * CLEAR);
  test_append(&file, control, sizeof control);
  test_append(&file, frame, sizeof frame);
  for (int y = 0; y < HEIGHT; y++) {
    uint8_t block[2 + WIDTH] = {1 + WIDTH, CLEAR};
    for (int x = 0; x < WIDTH; x++)
      block[2 + x] = (uint8_t)(x * y % CLEAR);
    test_append(&file, block, sizeof block);
  }
  test_append(&file, (uint8_t[]){1, END, 0, ';'}, 4);
  return file;
}

static byte_buffer pnm_make(int number) {
  static const char *const greatest[] = {"", "1000\n", "15\n", "", "65535\n", "255\n"};
  static const int32_t sizes[] = {PIXELS,     PIXELS,    3 * PIXELS, (WIDTH + 7) / 8 * HEIGHT,
                                  2 * PIXELS, 3 * PIXELS};
  char header[64];
  byte_buffer file = {0};
  test_append(&file, header,
              snprintf(header, sizeof header, "P%d\n# made\n%d %d\n%s", number + 1, WIDTH, HEIGHT,
                       greatest[number]));
  if (number >= 3)
    append_noise(&file, sizes[number]);
  else
    for (int32_t i = 0; i < sizes[number]; i++)
      test_append(&file, i % 3 ? "1 " : "0\n", 2);
  return file;
}

byte_buffer other_file_make(int kind) {
  enum { WEBPS = 4, TIFFS = COUNT_OF(tiff_kinds), BMPS = COUNT_OF(bmp_kinds), PNMS = 6 };
  _Static_assert(WEBPS + TIFFS + BMPS + PNMS + 1 == OTHER_KINDS, "the header counts the kinds");
  if (kind < WEBPS)
    return webp_make(WIDTH, HEIGHT, kind % 2, kind < 2 ? 0 : 80);
  if ((kind -= WEBPS) < TIFFS)
    return tiff_make(&tiff_kinds[kind]);
  if ((kind -= TIFFS) < BMPS)
    return bmp_make(bmp_kinds[kind].bits, bmp_kinds[kind].compression);
  return (kind -= BMPS) < PNMS ? pnm_make(kind) : gif_make();
}
