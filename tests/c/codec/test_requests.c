/* Channels, value ranges and masks, from stored images and from arrays, against plain formulas. */
#include "harness.h"

#include <math.h>
#include <stdlib.h>

#include "codec/array_rows.h"
#include "codec/decoder.h"
#include "codec/encoder.h"
#include "dsp/dsp.h"

static const pixel_request requests[] = {{0, false, 0, 0, 0},       {1, false, 0, 0, 0},
                                         {4, false, 0, 0, 0},       {3, false, 1000, 41800, 0},
                                         {1, false, 0, 4095, 0},    {4, false, 30000, 30002, 0},
                                         {1, true, 1000, 41800, 0}, {2, true, 0, 0, 0}};

static unsigned sample_of(const stoker_value *image, int32_t x, int32_t y, int channel) {
  size_t at = ((size_t)y * image->width + x) * image->channels + channel;
  const uint8_t *data = image->data;
  return image->bits == 16 ? load_u16(data + 2 * at) : data[at];
}

static unsigned expected_colour(const stoker_value *image, const pixel_request *request, int32_t x,
                                int32_t y, int colour) {
  unsigned sample = sample_of(image, x, y, image->channels >= 3 ? colour : 0);
  if (image->bits == 8 || !request->value_max)
    return sample >> (image->bits - 8);
  double mapped =
      255.0 * ((double)sample - request->value_min) / (request->value_max - request->value_min);
  return (unsigned)fmin(fmax(floor(mapped + 0.5), 0), 255);
}

static unsigned expected_byte(const stoker_value *image, const pixel_request *request, int32_t x,
                              int32_t y, int plane) {
  if (request->is_mask)
    return sample_of(image, x, y, 0) >> 8 * plane & 255;
  if (plane == 3)
    return image->channels % 2 ? 255
                               : sample_of(image, x, y, image->channels - 1) >> (image->bits - 8);
  if (request->channels != 1)
    return expected_colour(image, request, x, y, plane);
  return (19595 * expected_colour(image, request, x, y, 0) +
          38470 * expected_colour(image, request, x, y, 1) +
          7471 * expected_colour(image, request, x, y, 2) + 32768) >>
         16;
}

static void expect_planes(const stoker_value *image, const pixel_request *request, int planes) {
  int asked = request->channels ? request->channels : 3;
  assert_int_equal(planes, asked == 3 && image->channels < 3 ? 1 : asked);
}

static void expect_row(const stoker_value *image, const pixel_request *request, rect crop,
                       int32_t y, const uint8_t *row, int planes, size_t stride) {
  for (int plane = 0; plane < planes; plane++)
    for (int32_t x = 0; x < crop.width; x++)
      assert_int_equal(row[plane * stride + x],
                       expected_byte(image, request, crop.x + x, crop.y + y, plane));
}

static void expect_stored(stored_image *stored, const stoker_value *image, random_stream *random) {
  image_decoder *decoder = image_decoder_create();
  for (const pixel_request *request = requests; request < requests + COUNT_OF(requests);
       request++) {
    if (request->is_mask && image->channels > 1)
      continue;
    rect crop = test_draw_crop(random, image->width, image->height);
    int planes;
    image_decoder_ask(decoder, request);
    expect_ok(image_decoder_start(decoder, &stored->reader, 0, &stored->info, crop, &planes,
                                  &last_error));
    expect_planes(image, request, planes);
    size_t stride = (size_t)crop.width + ROW_SLACK;
    uint8_t *row = test_allocate(planes * stride);
    for (int32_t y = 0; y < crop.height; y++) {
      expect_ok(image_decoder_row(decoder, row, stride, &last_error));
      expect_row(image, request, crop, y, row, planes, stride);
    }
    free(row);
  }
  image_decoder_destroy(decoder);
  stored_free(stored);
}

/* Each count of channels at each depth, in turn. */
static stoker_value draw_pixels(uint64_t number, random_stream *random) {
  stoker_value image = {.height = 1 + (int32_t)random_below(random, 9),
                        .width = 1 + (int32_t)random_below(random, number % 3 ? 70 : 1200),
                        .channels = 1 + (int32_t)(number % 4),
                        .bits = number / 4 % 2 ? 16 : 8};
  int pixel_size = image.channels * image.bits / 8;
  image.size = (size_t)image.width * image.height * pixel_size;
  image.data = test_samples(image.width * pixel_size, image.height, 1, TEST_NOISE, number);
  return image;
}

static stoker_status encode(const stoker_value *image, record_builder *record, image_info *info) {
  image_encoder *encoder = image_encoder_create();
  expect_ok(record_begin(record, "key", 0, &last_error));
  stoker_status status =
      image_encode_value(encoder, image, STOKER_STORE_FAST, record, 0, info, &last_error);
  image_encoder_destroy(encoder);
  return status;
}

static void test_stored_pixels_come_as_they_are_asked_for(void **state) {
  (void)state;
  random_stream random = {1};
  for (uint64_t i = 0; i < case_count(48); i++) {
    stoker_value image = draw_pixels(i, &random);
    record_builder record = {0};
    image_info info;
    expect_ok(encode(&image, &record, &info));
    assert_true(image_value_memory(&image, false) >= record_size(&record));
    expect_stored(stored_from(&record, info), &image, &random);
    free((void *)image.data);
  }
}

static void test_jpegs_come_as_they_are_asked_for(void **state) {
  (void)state;
  random_stream random = {2};
  for (test_colour colour = TEST_YCBCR; colour <= TEST_CMYK; colour++) {
    byte_buffer file = test_jpeg_make(&(test_jpeg){75, 41, .colour = colour});
    test_image full = test_image_decode(test_span(file));
    stoker_value image = {full.rgb, 0, 0, full.height, full.width, colour == TEST_GRAY ? 1 : 3, 8};
    for (int32_t i = 0; colour == TEST_GRAY && i < full.width * full.height; i++)
      full.rgb[i] = full.rgb[3 * i];
    for (stoker_store how = STOKER_STORE_FAST; how <= STOKER_STORE_ORIGINAL; how++)
      expect_stored(store(test_span(file), how), &image, &random);
    test_image_free(&full);
    buffer_free(&file);
  }
}

typedef enum { DENSE, PLANAR, REVERSED, ARRANGEMENTS } arrangement;

/* Record 1 of two, in memory of the exact size, so that a sanitizer sees any read outside. */
static stoker_array arrange(const stoker_value *image, arrangement how, uint8_t **memory) {
  int64_t size = image->bits / 8, pixel = size * image->channels, row = pixel * image->width;
  int64_t total = (int64_t)image->size;
  int64_t strides[][4] = {{total, row, pixel, size},
                          {total, size * image->width, size, total / image->channels},
                          {-total, -row, -pixel, -size}};
  *memory = test_allocate(2 * image->size);
  uint8_t *start = *memory + (how == REVERSED ? 2 * total - size : 0);
  stoker_array array = {start, {0}, image->height, image->width, image->channels, image->bits};
  memcpy(array.strides, strides[how], sizeof array.strides);
  const int64_t *step = array.strides;
  for (int32_t y = 0; y < image->height; y++)
    for (int32_t x = 0; x < image->width; x++)
      for (int c = 0; c < image->channels; c++)
        memcpy(start + (step[0] + y * step[1] + x * step[2] + c * step[3]),
               &(unsigned){sample_of(image, x, y, c)}, size);
  return array;
}

static void expect_array(const stoker_array *array, const stoker_value *image,
                         const pixel_request *request, rect crop) {
  array_rows rows;
  int planes;
  array_rows_start(&rows, array, 1, crop, request, &planes);
  expect_planes(image, request, planes);
  uint8_t *row = test_allocate((size_t)planes * crop.width);
  for (int32_t y = 0; y < crop.height; y++) {
    array_rows_next(&rows, row, crop.width);
    expect_row(image, request, crop, y, row, planes, crop.width);
  }
  free(row);
}

static void test_arrays_with_any_strides_come_as_they_are_asked_for(void **state) {
  (void)state;
  random_stream random = {3};
  for (uint64_t i = 0; i < case_count(24); i++) {
    stoker_value image = draw_pixels(i, &random);
    for (arrangement how = DENSE; how < ARRANGEMENTS; how++) {
      uint8_t *memory;
      stoker_array array = arrange(&image, how, &memory);
      for (size_t r = 0; r < COUNT_OF(requests); r++) {
        expect_array(&array, &image, &requests[r], (rect){0, 0, image.width, image.height});
        expect_array(&array, &image, &requests[r],
                     test_draw_crop(&random, image.width, image.height));
      }
      free(memory);
    }
    free((void *)image.data);
  }
}

static void test_pixels_whose_numbers_do_not_fit_are_refused(void **state) {
  (void)state;
  static const uint8_t data[60];
  const stoker_value wrong[] = {{data, 12, 0, 2, 2, 4, 8},  {data, 20, 0, 2, 2, 5, 8},
                                {data, 16, 0, 2, 2, 1, 32}, {data, 4, 0, -2, -2, 1, 8},
                                {NULL, 4, 0, 2, 2, 1, 8},   {data, 0, 0, 2, 0, 1, 8}};
  record_builder record = {0};
  image_info info;
  for (size_t i = 0; i < COUNT_OF(wrong); i++)
    assert_int_equal(encode(&wrong[i], &record, &info), STOKER_ERROR_ARGUMENT);
  record_builder_free(&record);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(test_stored_pixels_come_as_they_are_asked_for),
      cmocka_unit_test(test_jpegs_come_as_they_are_asked_for),
      cmocka_unit_test(test_arrays_with_any_strides_come_as_they_are_asked_for),
      cmocka_unit_test(test_pixels_whose_numbers_do_not_fit_are_refused),
  };
  return cmocka_run_group_tests(tests, harness_start, harness_end);
}
