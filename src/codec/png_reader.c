#include "codec/png_reader.h"

#include <limits.h>

#include "codec/bounds.h"

enum { DEFLATE_BEST_RATIO = 1032 }; /* a match of 258 bytes in two bits */

static void read_bytes(png_structp png, png_bytep to, size_t size) {
  png_reader *reader = png_get_io_ptr(png);
  png_trap *trap = &reader->trap;
  if (size > reader->rest.size)
    png_trap_raise(trap, FAIL(trap->error, trap->refusal, "the PNG is truncated"));
  memcpy(to, reader->rest.data, size);
  reader->rest = (byte_span){reader->rest.data + size, reader->rest.size - size};
}

static void read_palette(png_structp png, png_infop header, pixel_format *format) {
  png_colorp colours = NULL;
  png_bytep alphas = NULL;
  int colour_count = 0, alpha_count = 0;
  png_get_PLTE(png, header, &colours, &colour_count);
  png_get_tRNS(png, header, &alphas, &alpha_count, NULL);
  pixels_begin_palette(format, (uint32_t)colour_count);
  for (int i = 0; i < colour_count; i++) {
    uint8_t entry[] = {colours[i].red, colours[i].green, colours[i].blue,
                       i < alpha_count ? alphas[i] : UINT8_MAX};
    memcpy(format->palette[i], entry, sizeof entry);
  }
}

static void read_clear_colour(png_structp png, png_infop header, pixel_format *format) {
  png_color_16p clear = NULL;
  if (!png_get_tRNS(png, header, NULL, NULL, &clear) || !clear)
    return;
  uint16_t gray[MOST_CHANNELS] = {clear->gray};
  uint16_t colour[MOST_CHANNELS] = {clear->red, clear->green, clear->blue};
  memcpy(format->clear_colour, format->channels == 1 ? gray : colour, sizeof format->clear_colour);
  format->has_clear_colour = true;
}

static void read_format(png_structp png, png_infop header, pixel_format *format) {
  format->width = png_get_image_width(png, header);
  format->height = png_get_image_height(png, header);
  format->channels = png_get_channels(png, header);
  format->bits = png_get_bit_depth(png, header);
  format->has_palette = png_get_color_type(png, header) == PNG_COLOR_TYPE_PALETTE;
  format->has_clear_colour = false;
  if (format->has_palette)
    read_palette(png, header, format);
  else
    read_clear_colour(png, header, format);
}

static stoker_status read_header(png_reader *reader, stoker_error *error) {
  PNG_GUARD(&reader->trap, error);
  png_structp png = reader->trap.png;
  png_set_read_fn(png, reader, read_bytes);
  /* Chunks that don't affect samples are passed over unparsed, so they may have any size. */
  png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, NULL, -1);
  png_set_chunk_malloc_max(png, 0);
  png_read_info(png, reader->trap.header);
  return STOKER_OK;
}

stoker_status png_reader_open(png_reader *reader, byte_span file, stoker_status refusal,
                              stoker_error *error) {
  png_reader_close(reader);
  reader->rest = file;
  reader->next_row = 0;
  TRY(png_trap_open(&reader->trap, false, refusal, error));
  TRY(read_header(reader, error));
  png_structp png = reader->trap.png; /* asking it for what it has read can't fail */
  read_format(png, reader->trap.header, &reader->format);
  reader->interlaced = png_get_interlace_type(png, reader->trap.header) != PNG_INTERLACE_NONE;
  const pixel_format *format = &reader->format;
  TRY(check_image_size(format->width, format->height, refusal, error));
  /* Memory may be taken for all of the image, so a size that the file can't back is refused now. */
  uint64_t bits = (uint64_t)format->width * format->height * format->channels * format->bits;
  if (bits / CHAR_BIT / DEFLATE_BEST_RATIO > file.size)
    return FAIL(error, refusal, "the PNG is truncated");
  return STOKER_OK;
}

static void read_all_passes(png_reader *reader, int passes) {
  size_t row_size = pixels_row_size(&reader->format);
  for (int pass = 0; pass < passes; pass++)
    for (size_t y = 0; y < reader->format.height; y++)
      png_read_row(reader->trap.png, reader->rows.data + y * row_size, NULL);
}

static stoker_status start_rows(png_reader *reader, stoker_error *error) {
  PNG_GUARD(&reader->trap, error);
  png_set_packing(reader->trap.png);
  int passes = png_set_interlace_handling(reader->trap.png);
  png_start_read_image(reader->trap.png);
  if (reader->interlaced)
    read_all_passes(reader, passes);
  return STOKER_OK;
}

static stoker_status read_row(png_reader *reader, stoker_error *error) {
  PNG_GUARD(&reader->trap, error);
  png_read_row(reader->trap.png, reader->rows.data, NULL);
  return STOKER_OK;
}

stoker_status png_reader_row(png_reader *reader, uint8_t *runs, stoker_error *error) {
  size_t row_size = pixels_row_size(&reader->format), y = reader->next_row++;
  if (y == 0) {
    size_t held = reader->interlaced ? reader->format.height : 1;
    TRY(buffer_reserve(&reader->rows, held * row_size, error));
    TRY(start_rows(reader, error));
  }
  if (!reader->interlaced)
    TRY(read_row(reader, error));
  if (runs)
    pixels_split(&reader->format, runs,
                 reader->rows.data + (reader->interlaced ? y * row_size : 0));
  return STOKER_OK;
}

void png_reader_close(png_reader *reader) {
  png_trap_close(&reader->trap);
  scratch_trim(&reader->rows);
}

void png_reader_free(png_reader *reader) {
  png_reader_close(reader);
  buffer_free(&reader->rows);
}
