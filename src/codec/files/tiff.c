/* The first page of a TIFF, with all its bits. */
#include "codec/files/files.h"
#include "codec/files/tiff_file.h"

#define WAY_OUT " is not supported. Convert the file to 8 or 16 bits of gray or RGB"

enum { INKS = 4, BLOCK_ALLOWANCE = 64 << 20 }; /* a tile may be this much larger than its image */

typedef struct {
  tiff_file file;
  uint16_t photometric, samples, bits;
  bool is_planar, is_premultiplied;
  byte_buffer block; /* a strip or a tile */
} tiff_reader;

static uint16_t short_tag(const tiff_reader *reader, uint32_t tag, uint16_t otherwise) {
  uint16_t value;
  return TIFFGetField(reader->file.tiff, tag, &value) ? value : otherwise;
}

static uint32_t long_tag(const tiff_reader *reader, uint32_t tag, uint32_t otherwise) {
  uint32_t value;
  return TIFFGetField(reader->file.tiff, tag, &value) ? value : otherwise;
}

static stoker_status check_samples(const tiff_reader *reader, stoker_error *error) {
  int kind = short_tag(reader, TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_UINT), bits = reader->bits;
  if (kind != SAMPLEFORMAT_UINT && kind != SAMPLEFORMAT_VOID)
    return FAIL_FILE(error, "a TIFF of %s samples" WAY_OUT,
                     kind == SAMPLEFORMAT_INT ? "signed" : "floating-point");
  if (reader->samples < 1 || reader->samples > MOST_CHANNELS)
    return FAIL_FILE(error, "a TIFF of %d channels" WAY_OUT, reader->samples);
  if (bits != 8 && bits != 16 && (reader->samples > 1 || (bits != 1 && bits != 2 && bits != 4)))
    return FAIL_FILE(error, "a TIFF of %d-bit samples" WAY_OUT, bits);
  return STOKER_OK;
}

static bool has_known_colours(const tiff_reader *reader) {
  switch (reader->photometric) {
  case PHOTOMETRIC_MINISBLACK:
    return true;
  case PHOTOMETRIC_MINISWHITE:
    return reader->samples == 1;
  case PHOTOMETRIC_RGB:
    return reader->samples >= COLOURS;
  case PHOTOMETRIC_PALETTE:
    return reader->samples == 1 && reader->bits <= 8;
  case PHOTOMETRIC_SEPARATED:
    return reader->samples == INKS && reader->bits == 8;
  default:
    return reader->photometric == PHOTOMETRIC_YCBCR && reader->samples == COLOURS &&
           reader->bits == 8;
  }
}

static stoker_status read_palette(const tiff_reader *reader, pixel_format *format,
                                  stoker_error *error) {
  uint16_t *colours[COLOURS];
  if (!TIFFGetField(reader->file.tiff, TIFFTAG_COLORMAP, &colours[0], &colours[1], &colours[2]))
    return FAIL_FILE(error, "the TIFF lacks its palette");
  pixels_begin_palette(format, 1U << reader->bits);
  for (size_t i = 0; i < format->palette_size; i++)
    for (size_t colour = 0; colour < COLOURS; colour++)
      format->palette[i][colour] = colours[colour][i] >> 8;
  return STOKER_OK;
}

static void read_tags(tiff_reader *reader) {
  TIFF *tiff = reader->file.tiff;
  reader->samples = short_tag(reader, TIFFTAG_SAMPLESPERPIXEL, 1);
  reader->bits = short_tag(reader, TIFFTAG_BITSPERSAMPLE, 1);
  reader->photometric = short_tag(reader, TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK);
  reader->is_planar = short_tag(reader, TIFFTAG_PLANARCONFIG, 0) == PLANARCONFIG_SEPARATE;
  uint16_t extra_count, *extras;
  reader->is_premultiplied = TIFFGetField(tiff, TIFFTAG_EXTRASAMPLES, &extra_count, &extras) &&
                             extra_count == 1 && extras[0] == EXTRASAMPLE_ASSOCALPHA &&
                             reader->samples % 2 == 0;
  if (reader->photometric == PHOTOMETRIC_YCBCR && !reader->is_planar &&
      short_tag(reader, TIFFTAG_COMPRESSION, 0) == COMPRESSION_JPEG &&
      TIFFSetField(tiff, TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB))
    reader->photometric = PHOTOMETRIC_RGB;
}

static stoker_status read_header(tiff_reader *reader, raster *image, stoker_error *error) {
  if (long_tag(reader, TIFFTAG_SUBFILETYPE, 0) & FILETYPE_REDUCEDIMAGE)
    return FAIL_FILE(error, "the TIFF starts with a thumbnail, as camera raw files do. Convert the "
                            "file to JPEG or PNG");
  read_tags(reader);
  TRY(check_samples(reader, error));
  if (!has_known_colours(reader))
    return FAIL_FILE(error, "a TIFF with colour space %d in %d channels of %d bits" WAY_OUT,
                     reader->photometric, reader->samples, reader->bits);
  TRY(raster_describe(image, long_tag(reader, TIFFTAG_IMAGEWIDTH, 0),
                      long_tag(reader, TIFFTAG_IMAGELENGTH, 0),
                      reader->photometric == PHOTOMETRIC_SEPARATED ? COLOURS : reader->samples,
                      reader->bits, error));
  int orientation = short_tag(reader, TIFFTAG_ORIENTATION, ORIENTATION_UPRIGHT);
  if (orientation >= ORIENTATION_UPRIGHT && orientation <= LAST_ORIENTATION)
    image->orientation = (uint8_t)orientation;
  return reader->photometric == PHOTOMETRIC_PALETTE ? read_palette(reader, &image->format, error)
                                                    : STOKER_OK;
}

static size_t sample_size(const tiff_reader *reader) {
  return reader->bits == 16 ? 2 : 1;
}

/* Puts `width` pixels of a block's row, or one channel of them, among the image's. */
static void place_row(const tiff_reader *reader, const uint8_t *from, size_t width, uint8_t *to) {
  size_t size = sample_size(reader), pixel_size = size * reader->samples;
  if (reader->bits < 8)
    for (size_t x = 0; x < width; x++)
      to[x] = packed_sample(from, x, reader->bits);
  else if (!reader->is_planar)
    memcpy(to, from, width * pixel_size);
  else
    for (size_t x = 0; x < width; x++)
      for (size_t i = 0; i < size; i++)
        to[x * pixel_size + i] = from[x * size + i];
}

static stoker_status read_block(tiff_reader *reader, uint32_t x, uint32_t y, int plane, size_t size,
                                stoker_error *error) {
  TIFF *tiff = reader->file.tiff;
  uint8_t *to = reader->block.data;
  memset(to, 0, size); /* some decoders leave the end of a short block as it was */
  tmsize_t done =
      TIFFIsTiled(tiff)
          ? TIFFReadEncodedTile(tiff, TIFFComputeTile(tiff, x, y, 0, plane), to, (tmsize_t)size)
          : TIFFReadEncodedStrip(tiff, TIFFComputeStrip(tiff, y, plane), to, (tmsize_t)size);
  return tiff_file_check(&reader->file, done == (tmsize_t)size, error);
}

static stoker_status read_blocks(tiff_reader *reader, raster *image, stoker_error *error) {
  size_t width = image->format.width, height = image->format.height;
  bool is_tiled = TIFFIsTiled(reader->file.tiff);
  size_t across = is_tiled ? long_tag(reader, TIFFTAG_TILEWIDTH, 0) : width;
  size_t down = is_tiled ? long_tag(reader, TIFFTAG_TILELENGTH, 0)
                         : MIN(long_tag(reader, TIFFTAG_ROWSPERSTRIP, UINT32_MAX), height);
  if (!image_size_is_valid(across, down) || across * down > width * height + BLOCK_ALLOWANCE)
    return FAIL_FILE(error, "the TIFF's strips or tiles have an impossible size");
  int planes = reader->is_planar ? reader->samples : 1;
  size_t row_size = round_up(across * reader->samples / planes * reader->bits, 8) / 8;
  size_t pixel_size = sample_size(reader) * reader->samples;
  TRY(buffer_reserve(&reader->block, down * row_size, error));
  TRY(buffer_reserve(&image->memory, width * height * pixel_size, error));

  for (int plane = 0; plane < planes; plane++)
    for (size_t y = 0; y < height; y += down)
      for (size_t x = 0; x < width; x += across) {
        size_t rows = MIN(down, height - y);
        TRY(read_block(reader, x, y, plane, (is_tiled ? down : rows) * row_size, error));
        uint8_t *to =
            image->memory.data + (y * width + x) * pixel_size + plane * sample_size(reader);
        for (size_t row = 0; row < rows; row++)
          place_row(reader, reader->block.data + row * row_size, MIN(across, width - x),
                    to + row * width * pixel_size);
      }
  return STOKER_OK;
}

/* The library converts, into four bytes a pixel. Asking for the file's orientation turns nothing.
 */
static stoker_status read_ycbcr(tiff_reader *reader, raster *image, stoker_error *error) {
  size_t count = (size_t)image->format.width * image->format.height;
  TRY(buffer_reserve(&image->memory, count * sizeof(uint32_t), error));
  uint8_t *pixels = image->memory.data;
  bool is_read =
      TIFFReadRGBAImageOriented(reader->file.tiff, image->format.width, image->format.height,
                                (uint32_t *)pixels, image->orientation, true);
  TRY(tiff_file_check(&reader->file, is_read, error));
  drop_fourth_channel(pixels, count);
  return STOKER_OK;
}

/* These three keep to Pillow's arithmetic. */

static void invert(raster *image) {
  uint8_t ones = (uint8_t)((1 << MIN(image->format.bits, 8)) - 1), *bytes = image->memory.data;
  for (size_t i = 0, size = raster_size(image); i < size; i++)
    bytes[i] ^= ones;
}

static void inks_to_colours(uint8_t *pixels, size_t count) {
  for (uint8_t *pixel = pixels; pixel < pixels + count * INKS; pixel += INKS) {
    int light = UINT8_MAX - pixel[COLOURS];
    for (size_t ink = 0; ink < COLOURS; ink++)
      pixel[ink] = (uint8_t)(light - (pixel[ink] * light + UINT8_MAX / 2) / UINT8_MAX);
  }
  drop_fourth_channel(pixels, count);
}

static void divide_by_alpha(const tiff_reader *reader, uint8_t *pixel, size_t count) {
  size_t size = sample_size(reader);
  uint32_t full = (1U << reader->bits) - 1;
  for (; count > 0; count--, pixel += size) {
    uint32_t alpha = 0, sample = 0;
    memcpy(&alpha, pixel + (reader->samples - 1) * size, size);
    for (int channel = 0; channel < reader->samples - 1; channel++, pixel += size) {
      memcpy(&sample, pixel, size);
      sample = alpha ? MIN(sample * full / alpha, full) : 0;
      memcpy(pixel, &sample, size);
    }
  }
}

static stoker_status read_file(tiff_reader *reader, byte_span file, read_mode mode, raster *image,
                               stoker_error *error) {
  TRY(tiff_file_open(&reader->file, file, error));
  TRY(read_header(reader, image, error));
  if (mode == READ_HEADER)
    return STOKER_OK;
  tiff_file_forgive(&reader->file);
  if (reader->photometric == PHOTOMETRIC_YCBCR)
    return read_ycbcr(reader, image, error);
  TRY(read_blocks(reader, image, error));
  size_t count = (size_t)image->format.width * image->format.height;
  if (reader->photometric == PHOTOMETRIC_MINISWHITE)
    invert(image);
  else if (reader->photometric == PHOTOMETRIC_SEPARATED)
    inks_to_colours(image->memory.data, count);
  else if (reader->is_premultiplied)
    divide_by_alpha(reader, image->memory.data, count);
  return STOKER_OK;
}

stoker_status read_tiff(byte_span file, read_mode mode, raster *image, stoker_error *error) {
  tiff_reader reader = {0};
  stoker_status status = read_file(&reader, file, mode, image, error);
  tiff_file_close(&reader.file);
  buffer_free(&reader.block);
  return status;
}
