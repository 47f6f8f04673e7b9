#include "support/cases.h"

#include "format/image_info.h"
#include "support/reference.h"

enum { TALLEST_MCU = 32 };

static const uint8_t usual_samplings[][3] = {{0x11, 0x11, 0x11}, {0x21, 0x11, 0x11},
                                             {0x22, 0x11, 0x11}, {0x12, 0x11, 0x11},
                                             {0x41, 0x11, 0x11}, {0x22, 0x11, 0x11}};

/* The same ratios, from other factors. */
static const uint8_t scaled_samplings[][3] = {
    {0x22, 0x22, 0x22}, {0x12, 0x12, 0x12}, {0x31, 0x31, 0x31}, {0x13, 0x13, 0x13},
    {0x22, 0x12, 0x12}, {0x22, 0x21, 0x21}, {0x41, 0x21, 0x21}, {0x14, 0x12, 0x12},
    {0x23, 0x13, 0x13}, {0x42, 0x21, 0x21}, {0x44, 0x22, 0x22}, {0x42, 0x12, 0x12},
    {0x24, 0x12, 0x12}, {0x32, 0x31, 0x31}};

static const uint8_t odd_samplings[][3] = {
    {0x31, 0x11, 0x11}, {0x13, 0x11, 0x11}, {0x14, 0x11, 0x11}, {0x42, 0x11, 0x11},
    {0x24, 0x11, 0x11}, {0x32, 0x11, 0x11}, {0x22, 0x21, 0x11}, {0x22, 0x11, 0x12},
    {0x11, 0x22, 0x22}, {0x21, 0x12, 0x11}, {0x44, 0x22, 0x11}, {0x22, 0x22, 0x11}};

static bool one_in(random_stream *random, uint64_t count) {
  return random_below(random, count) == 0;
}

static int32_t draw_side(random_stream *random) {
  static const uint64_t limits[] = {6, 20, 70, 70, 150, 300};
  if (one_in(random, 6)) /* around the edge of a tile */
    return 16 * (1 + (int32_t)random_below(random, 8)) - 1 + (int32_t)random_below(random, 3);
  return 1 + (int32_t)random_below(random, limits[random_below(random, COUNT_OF(limits))]);
}

/* Gives the reason, if there is one yet, for which the JPEG can't become tiles. */
static int draw_components(test_jpeg *jpeg, random_stream *random) {
  uint64_t kind = random_below(random, 16);
  const uint8_t *sampling = usual_samplings[random_below(random, COUNT_OF(usual_samplings))];
  if (kind < 4)
    sampling = scaled_samplings[random_below(random, COUNT_OF(scaled_samplings))];
  else if (kind < 6)
    sampling = odd_samplings[random_below(random, COUNT_OF(odd_samplings))];
  memcpy(jpeg->sampling, sampling, 3);
  jpeg->sampling[3] = sampling[one_in(random, 2)];
  if (one_in(random, 8)) {
    jpeg->colour = TEST_GRAY;
    return KEPT_NOT;
  }
  if (one_in(random, 14)) {
    jpeg->colour = (test_colour)(TEST_RGB + random_below(random, 3));
    return KEPT_COLOUR;
  }
  return kind == 4 || kind == 5 ? KEPT_SAMPLING : KEPT_NOT;
}

static void draw_coding(test_jpeg *jpeg, random_stream *random) {
  static const test_content contents[] = {TEST_PHOTO,    TEST_PHOTO,    TEST_PHOTO,
                                          TEST_NOISE,    TEST_NOISE,    TEST_FLAT,
                                          TEST_AT_LIMIT, TEST_AT_LIMIT, TEST_AT_LIMIT};
  jpeg->content = contents[random_below(random, COUNT_OF(contents))];
  if (one_in(random, 16))
    jpeg->content = TEST_PAST_LIMIT;
  jpeg->quality = one_in(random, 8) ? 100 : 1 + (int)random_below(random, 100);
  jpeg->wide_tables = one_in(random, 3);
  jpeg->progressive = one_in(random, 3);
  jpeg->arithmetic = one_in(random, 6);
  jpeg->optimised = one_in(random, 3);
  jpeg->separate_scans = one_in(random, 8);
  if (one_in(random, 5))
    jpeg->restart_interval = 1 + (int)random_below(random, 12);
  /* Early 2.1 versions of libjpeg-turbo fail on an incomplete file with only one row of MCUs. */
  if (jpeg->progressive && jpeg->height > TALLEST_MCU && one_in(random, 4))
    jpeg->scans = 1 + (int)random_below(random, 3);
}

test_case test_case_make(uint64_t seed) {
  random_stream random = {random_key(seed, 0)};
  test_case drawn = {.recipe = {.seed = seed}};
  drawn.recipe.width = draw_side(&random);
  drawn.recipe.height = draw_side(&random);
  drawn.kept = draw_components(&drawn.recipe, &random);
  draw_coding(&drawn.recipe, &random);
  drawn.file = test_jpeg_make(&drawn.recipe);
  drawn.expected = test_image_decode(test_span(drawn.file));
  if (drawn.kept == KEPT_NOT && drawn.recipe.scans)
    drawn.kept = KEPT_SCANS;
  if (drawn.kept == KEPT_NOT && !test_jpeg_is_in_range(test_span(drawn.file)))
    drawn.kept = KEPT_RANGE;
  return drawn;
}

void test_case_free(test_case *drawn) {
  buffer_free(&drawn->file);
  test_image_free(&drawn->expected);
}

static void draw_range(random_stream *random, int32_t side, int32_t *start, int32_t *length) {
  uint64_t most = one_in(random, 4) ? MIN(side, 4) : side;
  *length = one_in(random, 8) ? side : 1 + (int32_t)random_below(random, most);
  *start = (int32_t)random_below(random, side - *length + 1);
  if (one_in(random, 4))
    *start = one_in(random, 2) ? 0 : side - *length;
}

rect test_draw_crop(random_stream *random, int32_t width, int32_t height) {
  rect crop;
  draw_range(random, width, &crop.x, &crop.width);
  draw_range(random, height, &crop.y, &crop.height);
  return crop;
}
