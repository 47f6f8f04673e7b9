/* stoker_draw_preview: a grid of cells, each with an image, its mask beside it, and a caption. */
#include <png.h>
#include <stdio.h>
#include <stdlib.h>

#include "io/io.h"
#include "pack/preview_font.h"

enum {
  MOST_SAMPLES = 1024,
  LEAST_SIDE = 112, /* smaller images are enlarged, by a whole factor */
  MOST_SIDE = 640,  /* and larger ones are shrunk */
  USUAL_GRID_WIDTH = 1100,
  CELL_GAP = 8,
  MASK_GAP = 2,
  CAPTION_GAP = 3,
  LARGE_TEXT_FROM = 200, /* a cell's width */
  PATTERN_SIZE = 4,      /* of stripes and checks */
  BACKGROUND = 32,
  IGNORED = 255,
  WHOLE = 255, /* of a blend */
  TINT = 150,
  DIMMING = 140,
};

typedef struct {
  uint8_t channel[3];
} colour;

typedef struct {
  int32_t height, width, channels;
  const uint8_t *pixels, *mask;
} picture;

typedef struct {
  int enlargement, reduction; /* one of them is 1 */
  int image_width, image_height, text_scale;
  int cell_width, cell_height, columns;
  int width, height;
  colour *pixels;
} grid;

static colour gray(uint8_t level) {
  return (colour){{level, level, level}};
}

static colour blend(colour under, colour over, int share) {
  for (int c = 0; c < 3; c++)
    under.channel[c] = (under.channel[c] * (WHOLE - share) + over.channel[c] * share) / WHOLE;
  return under;
}

/* Steps round the hues by about the golden angle, so that near classes look far apart. */
static colour class_colour(int number) {
  enum { SIXTH = 255, TURN = 6 * SIXTH, STEP = 584, PALE_EVERY = 8, PALENESS = 90 };
  colour hue;
  for (int c = 0; c < 3; c++) {
    int angle = ((number - 1) * STEP + (3 - c) * TURN / 3) % TURN;
    hue.channel[c] = clamp(abs(angle - TURN / 2) - SIXTH, 0, SIXTH);
  }
  return blend(hue, gray(UINT8_MAX), (number - 1) / PALE_EVERY % 2 * PALENESS);
}

/* Class 0 is dimmed, other classes are tinted, and what is ignored is striped. */
static colour overlaid(colour pixel, int number, int x, int y) {
  if (number == IGNORED)
    return gray((x + y) / PATTERN_SIZE % 2 ? UINT8_MAX : 0);
  colour plain = gray((pixel.channel[0] + 2 * pixel.channel[1] + pixel.channel[2]) / 4);
  return number ? blend(plain, class_colour(number), TINT) : blend(plain, gray(0), DIMMING);
}

/* The mean of a square of pixels. What is transparent shows `behind`. */
static colour mean_colour(const picture *from, int left, int top, int side, colour behind) {
  uint64_t sums[3] = {0}, count = 0;
  for (int64_t y = top; y < MIN((int64_t)top + side, from->height); y++) {
    for (int64_t x = left; x < MIN((int64_t)left + side, from->width); x++, count++) {
      const uint8_t *at = from->pixels + (y * from->width + x) * from->channels;
      colour pixel = from->channels == 1 ? gray(at[0]) : (colour){{at[0], at[1], at[2]}};
      pixel = blend(behind, pixel, from->channels == 4 ? at[3] : WHOLE);
      for (int c = 0; c < 3; c++)
        sums[c] += pixel.channel[c];
    }
  }
  count = MAX(count, 1);
  return (colour){{sums[0] / count, sums[1] / count, sums[2] / count}};
}

static void draw_picture(const grid *grid, colour *corner, const picture *from) {
  enum { DARK_CHECK = 150, LIGHT_CHECK = 210 };
  for (int y = 0; y < grid->image_height; y++) {
    colour *row = corner + (size_t)y * grid->width;
    int top = y / grid->enlargement * grid->reduction;
    for (int x = 0; x < grid->image_width; x++) {
      int left = x / grid->enlargement * grid->reduction;
      colour check = gray((x / PATTERN_SIZE + y / PATTERN_SIZE) % 2 ? DARK_CHECK : LIGHT_CHECK);
      row[x] = mean_colour(from, left, top, grid->reduction, check);
      if (from->mask)
        row[grid->image_width + MASK_GAP + x] =
            overlaid(row[x], from->mask[(size_t)top * from->width + left], x, y);
    }
  }
}

static void draw_glyph(const grid *grid, colour *corner, unsigned char character) {
  int scale = grid->text_scale;
  for (int y = 0; y < GLYPH_HEIGHT * scale; y++)
    for (int x = 0; x < GLYPH_WIDTH * scale; x++)
      if (glyph_has_ink(character, x / scale, y / scale))
        corner[(size_t)y * grid->width + x] = gray(UINT8_MAX);
}

/* Passes over the further bytes of a UTF-8 character. */
static const char *next_character(const char *text) {
  do
    text++;
  while ((*text & 0xC0) == 0x80);
  return text;
}

/* One that is too long ends in dots. */
static void draw_caption(const grid *grid, colour *corner, const char *text) {
  enum { DOTS = 2 };
  int advance = GLYPH_WIDTH * grid->text_scale, room = grid->cell_width / advance, length = 0;
  for (const char *at = text; *at && length <= room; at = next_character(at))
    length++;
  for (int i = 0; i < MIN(length, room); i++, text = next_character(text))
    draw_glyph(grid, corner + i * advance, length > room && i >= room - DOTS ? '.' : *text);
}

/* As near a square as fits the usual width, but never a strip of more than 4 rows to a column. */
static int column_count(int count, int cell_width) {
  int square = 1;
  while (square * square < count)
    square++;
  int fitting = USUAL_GRID_WIDTH / (cell_width + CELL_GAP);
  return clamp(fitting, (square + 1) / 2, square);
}

static grid lay_out(int count, int32_t height, int32_t width, bool has_masks, bool has_captions) {
  int32_t side = MAX(height, width);
  grid grid = {.enlargement = (int)divide_up(LEAST_SIDE, side),
               .reduction = (int)divide_up(side, MOST_SIDE)};
  grid.image_width = (int)divide_up(width, grid.reduction) * grid.enlargement;
  grid.image_height = (int)divide_up(height, grid.reduction) * grid.enlargement;
  grid.cell_width = MAX(has_masks ? 2 * grid.image_width + MASK_GAP : grid.image_width, LEAST_SIDE);
  grid.text_scale = grid.cell_width >= LARGE_TEXT_FROM ? 2 : 1;
  grid.cell_height =
      grid.image_height + (has_captions ? CAPTION_GAP + GLYPH_HEIGHT * grid.text_scale : 0);
  grid.columns = column_count(count, grid.cell_width);
  grid.width = grid.columns * (grid.cell_width + CELL_GAP) + CELL_GAP;
  grid.height = (int)divide_up(count, grid.columns) * (grid.cell_height + CELL_GAP) + CELL_GAP;
  return grid;
}

static colour *cell_corner(const grid *grid, int cell) {
  size_t top = CELL_GAP + cell / grid->columns * (grid->cell_height + CELL_GAP);
  size_t left = CELL_GAP + cell % grid->columns * (grid->cell_width + CELL_GAP);
  return grid->pixels + top * grid->width + left;
}

/* Closes the file, which is NULL if it has just failed to open. */
static int encode(FILE *file, const grid *grid) {
  if (!file)
    return errno;
  png_image image = {.version = PNG_IMAGE_VERSION,
                     .width = grid->width,
                     .height = grid->height,
                     .format = PNG_FORMAT_RGB};
  int failure = 0;
  /* The image is valid, so libpng can only fail to write or to allocate. */
  if (!png_image_write_to_stdio(&image, file, 0, grid->pixels, 0, NULL))
    failure = ferror(file) ? errno : ENOMEM;
  if (fclose(file) && !failure)
    failure = errno;
  return failure;
}

static int upload_png(const io_table *io, const char *url, const grid *grid) {
  char *png = NULL;
  size_t size = 0;
  int failure = encode(open_memstream(&png, &size), grid);
  if (!failure)
    failure = png ? io->put(io, url, (byte_span){(const uint8_t *)png, size}) : ENOMEM;
  free(png);
  return failure;
}

static stoker_status write_png(const char *path, const grid *grid, stoker_error *error) {
  const io_table *io;
  TRY(io_connect_output(path, NULL, &io, error));
  int failure = io->put ? upload_png(io, path, grid) : encode(fopen(path, "wbe"), grid);
  io_release(io);
  return io_status(failure, "write", path, error);
}

stoker_status stoker_draw_preview(const char *path, int32_t count, int32_t height, int32_t width,
                                  int32_t channels, const uint8_t *images, const uint8_t *masks,
                                  const char *const *captions, stoker_error *error) {
  if (!path || !images || height < 1 || width < 1)
    return REFUSE(error, "stoker_draw_preview needs a path, and images of at least one pixel");
  if (count < 1 || count > MOST_SAMPLES)
    return REFUSE(error, "a preview has from 1 to %d images, not %d", MOST_SAMPLES, count);
  if (channels != 1 && channels != 3 && channels != 4)
    return REFUSE(error, "a preview's images have 1, 3 or 4 channels, not %d", channels);

  grid grid = lay_out(count, height, width, masks != NULL, captions != NULL);
  size_t size = (size_t)grid.width * grid.height * sizeof(colour);
  if (!(grid.pixels = malloc(size)))
    return FAIL_MEMORY(error);
  memset(grid.pixels, BACKGROUND, size);
  for (int i = 0; i < count; i++) {
    size_t first = (size_t)i * height * width;
    colour *corner = cell_corner(&grid, i);
    draw_picture(&grid, corner,
                 &(picture){height, width, channels, images + first * channels,
                            masks ? masks + first : NULL});
    if (captions && captions[i])
      draw_caption(&grid, corner + (size_t)(grid.image_height + CAPTION_GAP) * grid.width,
                   captions[i]);
  }
  stoker_status status = write_png(path, &grid, error);
  free(grid.pixels);
  return status;
}
