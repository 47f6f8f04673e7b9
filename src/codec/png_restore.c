/* From the pixels codec to a PNG. The library compresses the rows, and the chunks around them are
 * the old file's own bytes. */
#include "codec/exif.h"
#include "codec/packed.h"
#include "codec/pixels_reader.h"
#include "codec/png_trap.h"
#include "codec/restoring.h"

enum { IHDR_FIELDS_AT = 16, INTERLACE_AT = 28 }; /* in a file */

typedef struct {
  png_trap trap;
  pixels_reader pixels;
  byte_buffer *file;
  byte_buffer row, metadata, tail;
} png_writer;

static void check(png_writer *writer, stoker_status status) {
  if (status != STOKER_OK)
    png_trap_raise(&writer->trap, status);
}

static void write_bytes(png_structp png, png_bytep data, size_t size) {
  png_writer *writer = png_get_io_ptr(png);
  check(writer, buffer_append(writer->file, data, size, writer->trap.error));
}

static void skip_flush(png_structp png) {
  (void)png;
}

static void set_palette(png_structp png, png_infop header, const pixel_format *format) {
  png_color colours[PALETTE_ENTRIES] = {{0}};
  png_byte alphas[PALETTE_ENTRIES];
  int alpha_count = 0;
  for (int i = 0; i < (int)format->palette_size; i++) {
    const uint8_t *entry = format->palette[i];
    colours[i] = (png_color){entry[0], entry[1], entry[2]};
    alphas[i] = entry[3];
    if (alphas[i] != UINT8_MAX)
      alpha_count = i + 1;
  }
  png_set_PLTE(png, header, colours, (int)format->palette_size);
  if (alpha_count)
    png_set_tRNS(png, header, alphas, alpha_count, NULL);
}

static stoker_status write_header(png_writer *writer, int interlace, stoker_error *error) {
  static const int types[] = {PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA, PNG_COLOR_TYPE_RGB,
                              PNG_COLOR_TYPE_RGB_ALPHA};
  PNG_GUARD(&writer->trap, error);
  png_structp png = writer->trap.png;
  const pixel_format *format = &writer->pixels.format;
  png_set_write_fn(png, writer, write_bytes, skip_flush);
  png_set_IHDR(png, writer->trap.header, format->width, format->height, format->bits,
               format->has_palette ? PNG_COLOR_TYPE_PALETTE : types[format->channels - 1],
               interlace, PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
  if (format->has_palette)
    set_palette(png, writer->trap.header, format);
  png_write_info(png, writer->trap.header);
  return STOKER_OK;
}

static void write_pass(png_writer *writer) {
  for (uint32_t y = 0; y < writer->pixels.format.height; y++) {
    const uint8_t *runs;
    check(writer, pixels_reader_row(&writer->pixels, y, &runs, writer->trap.error));
    pixels_interleave(&writer->pixels.format, writer->row.data, runs);
    png_write_row(writer->trap.png, writer->row.data);
  }
}

static stoker_status write_rows(png_writer *writer, stoker_error *error) {
  PNG_GUARD(&writer->trap, error);
  png_set_packing(writer->trap.png);
  for (int passes = png_set_interlace_handling(writer->trap.png); passes > 0; passes--)
    write_pass(writer);
  return STOKER_OK;
}

/* Writes the old file's start, and keeps its end, which reading the rows would overwrite. */
static stoker_status write_old_header(png_writer *writer, section *metadata, stoker_error *error) {
  byte_span parts[2];
  TRY(packed_read_parts(metadata, &writer->metadata, parts, error));
  if (parts[0].size <= INTERLACE_AT)
    return FAIL(error, STOKER_ERROR_CORRUPT, "the PNG's metadata has no header");
  TRY(write_header(writer, parts[0].data[INTERLACE_AT], error));
  if (memcmp(writer->file->data + IHDR_FIELDS_AT, parts[0].data + IHDR_FIELDS_AT,
             INTERLACE_AT - IHDR_FIELDS_AT) != 0)
    return FAIL(error, STOKER_ERROR_CORRUPT, "the PNG's header doesn't describe its pixels");
  writer->file->size = 0;
  TRY(buffer_append(writer->file, parts[0].data, parts[0].size, error));
  return buffer_append(&writer->tail, parts[1].data, parts[1].size, error);
}

static stoker_status write_orientation(png_writer *writer, uint8_t orientation,
                                       stoker_error *error) {
  PNG_GUARD(&writer->trap, error);
  uint8_t exif[EXIF_ORIENTATION_SIZE];
  exif_write_orientation(exif, orientation);
  png_write_chunk(writer->trap.png, (png_const_bytep) "eXIf", exif, sizeof exif);
  return STOKER_OK;
}

static stoker_status write_new_header(png_writer *writer, uint8_t orientation,
                                      stoker_error *error) {
  static const uint8_t end[] = {0, 0, 0, 0, 'I', 'E', 'N', 'D', 0xAE, 0x42, 0x60, 0x82};
  TRY(write_header(writer, PNG_INTERLACE_NONE, error));
  if (orientation > ORIENTATION_UPRIGHT)
    TRY(write_orientation(writer, orientation, error));
  return buffer_append(&writer->tail, end, sizeof end, error);
}

static stoker_status write_file(png_writer *writer, const section *data, section *metadata,
                                const image_info *info, stoker_error *error) {
  TRY(pixels_reader_open(&writer->pixels, data, info, info->height, error));
  TRY(buffer_reserve(&writer->row, pixels_row_size(&writer->pixels.format), error));
  TRY(png_trap_open(&writer->trap, true, STOKER_ERROR_CORRUPT, error));
  TRY(metadata ? write_old_header(writer, metadata, error)
               : write_new_header(writer, info->orientation, error));
  TRY(write_rows(writer, error));
  return buffer_append(writer->file, writer->tail.data, writer->tail.size, error);
}

stoker_status restore_png(const section *data, section *metadata, const image_info *info,
                          byte_buffer *file, stoker_error *error) {
  png_writer writer = {.file = file};
  stoker_status status = write_file(&writer, data, metadata, info, error);
  png_trap_close(&writer.trap);
  pixels_reader_free(&writer.pixels);
  buffer_free(&writer.row);
  buffer_free(&writer.metadata);
  buffer_free(&writer.tail);
  return status;
}
