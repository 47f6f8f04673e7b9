/* Random chains of transforms, against a model that does each step on a whole image, and resizes as
 * docs/resampling.md says. Folding steps into a plan must change no byte. */
#include <stdlib.h>

#include "base/random.h"
#include "dsp/weights.h"
#include "fixture.h"

enum { IMAGES = 24, CHAINS = 60, LONGEST_CHAIN = 5 };

static int32_t between(random_stream *random, int32_t low, int32_t high) {
  return low + (int32_t)random_below(random, high - low + 1);
}

static uint8_t *pixel(const test_image *image, int32_t x, int32_t y) {
  return image->rgb + 3 * ((size_t)y * image->width + x);
}

static test_image blank(int32_t width, int32_t height) {
  return (test_image){width, height, test_allocate((size_t)3 * width * height)};
}

static void replace(test_image *image, test_image with) {
  test_image_free(image);
  *image = with;
}

static void transpose(test_image *image) {
  test_image out = blank(image->height, image->width);
  for (int32_t y = 0; y < out.height; y++)
    for (int32_t x = 0; x < out.width; x++)
      memcpy(pixel(&out, x, y), pixel(image, y, x), 3);
  replace(image, out);
}

static void flip(test_image *image, bool horizontal) {
  test_image out = blank(image->width, image->height);
  for (int32_t y = 0; y < out.height; y++)
    for (int32_t x = 0; x < out.width; x++)
      memcpy(pixel(&out, x, y),
             horizontal ? pixel(image, out.width - 1 - x, y) : pixel(image, x, out.height - 1 - y),
             3);
  replace(image, out);
}

/* Bounces between the edges, one step at a time. */
static int32_t fold(int32_t at, int32_t size, stoker_border border) {
  int32_t repeats = border == STOKER_BORDER_SYMMETRIC;
  if (border == STOKER_BORDER_CONSTANT)
    return at < size ? at : -1;
  if (border == STOKER_BORDER_EDGE || size == 1)
    return clamp(at, 0, size - 1);
  while (at < 0 || at >= size)
    at = at < 0 ? -at - repeats : 2 * (size - 1) + repeats - at;
  return at;
}

static void crop(test_image *image, int32_t left, int32_t top, test_image out, stoker_border border,
                 const uint8_t fill[3]) {
  for (int32_t y = 0; y < out.height; y++)
    for (int32_t x = 0; x < out.width; x++) {
      int32_t from_x = fold(left + x, image->width, border);
      int32_t from_y = fold(top + y, image->height, border);
      memcpy(pixel(&out, x, y), from_x < 0 || from_y < 0 ? fill : pixel(image, from_x, from_y), 3);
    }
  replace(image, out);
}

static uint8_t resample(const uint8_t *row, const axis_map *map, int32_t x) {
  tap_window window = axis_window(map, x);
  row += 3 * window.first;
  if (axis_picks(map))
    return *row;
  tap_shape shape = axis_shape(map);
  int32_t total = 0, raw = 0, before = 0, sum = WEIGHT_ONE / 2;
  int cubic = map->filter == STOKER_FILTER_BICUBIC;
  for (int32_t tap = 0; tap < window.taps; tap++)
    total += raw_weight(cubic, shape, window.distance + tap * shape.step);
  for (int32_t tap = 0; tap < window.taps; tap++) {
    raw += raw_weight(cubic, shape, window.distance + tap * shape.step);
    int32_t after = weight_sum(raw, total, weight_scale(total));
    sum += (after - before) * row[3 * tap];
    before = after;
  }
  return clamp(sum >> WEIGHT_BITS, 0, 255);
}

static void resize_rows(test_image *image, int32_t width, stoker_filter filter) {
  axis_map map = {0, image->width, width, 0, width, filter, 0, 0};
  test_image out = blank(width, image->height);
  for (int32_t y = 0; y < out.height; y++)
    for (int32_t x = 0; x < width; x++)
      for (int c = 0; c < 3; c++)
        pixel(&out, x, y)[c] = resample(pixel(image, 0, y) + c, &map, x);
  replace(image, out);
}

static void resize_columns(test_image *image, int32_t height, stoker_filter filter) {
  transpose(image);
  resize_rows(image, height, filter);
  transpose(image);
}

typedef struct {
  test_image image;
  stoker_transform *transform;
} chain;

static void add_resize(chain *chain, int32_t width, int32_t height, stoker_filter filter) {
  expect_ok(stoker_transform_resize(chain->transform, height, width, filter, &last_error));
  if (filter == STOKER_FILTER_BICUBIC)
    resize_rows(&chain->image, width, filter);
  resize_columns(&chain->image, height, filter);
  resize_rows(&chain->image, width, filter);
}

static void add_crop(chain *chain, random_stream *random, int32_t beyond) {
  static const uint8_t black[3];
  int32_t left = between(random, -beyond, chain->image.width - 1 + beyond);
  int32_t top = between(random, -beyond, chain->image.height - 1 + beyond);
  int32_t width = between(random, 1, chain->image.width - left + 2 * beyond);
  int32_t height = between(random, 1, chain->image.height - top + 2 * beyond);
  expect_ok(stoker_transform_crop(chain->transform, top, left, height, width, &last_error));
  crop(&chain->image, left, top, blank(width, height), STOKER_BORDER_CONSTANT, black);
}

/* A RandomCrop of the padded image's own size leaves nothing to chance. */
static void add_padding(chain *chain, random_stream *random) {
  static const uint8_t fill[4] = {10, 200, 30};
  int32_t sides[4];
  for (int side = 0; side < 4; side++)
    sides[side] = between(random, 0, 9);
  stoker_border border = between(random, STOKER_BORDER_CONSTANT, STOKER_BORDER_SYMMETRIC);
  test_image out =
      blank(sides[0] + chain->image.width + sides[2], sides[1] + chain->image.height + sides[3]);
  expect_ok(stoker_transform_random_crop(chain->transform, out.height, out.width, sides, 0, border,
                                         fill, &last_error));
  crop(&chain->image, -sides[0], -sides[1], out, border, fill);
}

static void add_step(chain *chain, random_stream *random) {
  int kind = between(random, 0, 6);
  if (kind < 2) {
    int32_t width = between(random, 1, 70), height = between(random, 1, 70);
    add_resize(chain, width, height, between(random, STOKER_FILTER_NEAREST, STOKER_FILTER_BICUBIC));
  } else if (kind < 4) {
    add_crop(chain, random, kind == 2 ? 0 : 8);
  } else if (kind == 4) {
    add_padding(chain, random);
  } else {
    expect_ok(kind == 5 ? stoker_transform_horizontal_flip(chain->transform, 1, &last_error)
                        : stoker_transform_vertical_flip(chain->transform, 1, &last_error));
    flip(&chain->image, kind == 5);
  }
}

static chain start_chain(byte_buffer file, int orientation) {
  chain made = {test_image_decode(test_span(file)), NULL};
  expect_ok(stoker_transform_create(&made.transform, &last_error));
  if (orientation >= 5)
    transpose(&made.image);
  if (orientation % 4 == 2 || orientation % 4 == 3)
    flip(&made.image, true);
  if (orientation % 4 == 3 || orientation % 4 == 0)
    flip(&made.image, false);
  return made;
}

static void expect_chain(const fixture *packed, int64_t index, const chain *chain, bool planar) {
  fixture one;
  expect_ok(stoker_dataset_subset(packed->dataset, &index, 1, &one.dataset, &last_error));
  stoker_loader_options options = usual_options();
  options.transform = chain->transform;
  options.layout = planar ? STOKER_LAYOUT_NCHW : STOKER_LAYOUT_NHWC;
  options.threads = 1;
  options.prefetch = 1;
  stoker_loader *loader = make_loader(&one, &options);
  stoker_batch *batch = next_batch(loader);
  const stoker_tensor *found = stoker_batch_field(batch, 0);
  assert_int_equal(found->shape[1 + planar], chain->image.height);
  assert_int_equal(found->shape[2 + planar], chain->image.width);
  size_t pixels = (size_t)chain->image.width * chain->image.height, wrong = 0;
  for (size_t i = 0; i < 3 * pixels; i++)
    wrong += ((uint8_t *)found->data)[planar ? i % 3 * pixels + i / 3 : i] != chain->image.rgb[i];
  assert_int_equal(wrong, 0);
  stoker_batch_release(batch);
  stoker_loader_close(loader);
  stoker_dataset_close(one.dataset);
}

static void test_chains_equal_their_steps_done_in_turn(void **state) {
  (void)state;
  random_stream random = {7};
  byte_buffer files[IMAGES];
  for (int i = 0; i < IMAGES; i++) {
    int32_t width = between(&random, 1, 150), height = between(&random, 1, 150);
    test_jpeg jpeg = {width,
                      height,
                      i,
                      .sampling = {i % 2 ? 0x22 : 0x11},
                      .orientation = 1 + i % 8,
                      .colour = i % 5 ? TEST_YCBCR : TEST_GRAY};
    test_png png = {width, height, i, TEST_NOISE, .orientation = 1 + i % 8};
    files[i] = i % 3 ? test_jpeg_make(&jpeg) : test_png_make(&png);
  }
  fixture *packed = fixture_make(files, IMAGES);
  for (int round = 0; round < IMAGES * CHAINS; round++) {
    int i = round % IMAGES;
    chain chain = start_chain(files[i], 1 + i % 8);
    for (int steps = between(&random, 0, LONGEST_CHAIN); steps > 0; steps--)
      add_step(&chain, &random);
    expect_chain(packed, i, &chain, between(&random, 0, 1));
    test_image_free(&chain.image);
    stoker_transform_destroy(chain.transform);
  }
  fixture_free(packed);
  for (int i = 0; i < IMAGES; i++)
    buffer_free(&files[i]);
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(test_chains_equal_their_steps_done_in_turn)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
