/* Each operation, with its values fixed, against a plain model of it in doubles. */
#include <math.h>

#include "pictures.h"

enum { ROUNDS = 60 };

/* One step, on one image. A model may draw its arguments from `amounts`, which are from 0 to 1. */
typedef struct {
  picture image;
  int round;
  double amounts[8];
} trial;

typedef struct {
  stoker_status (*append)(stoker_transform *transform, const trial *trial);
  double (*value)(const trial *trial, int32_t x, int32_t y, int channel); /* NAN: anything */
  double tolerance;
  bool changes_alpha;
} model;

static double byte_at(const trial *trial, int32_t x, int32_t y, int channel) {
  return pixel_at(&trial->image, x, y)[channel];
}

static double luma_at(const trial *trial, int32_t x, int32_t y) {
  const uint8_t *pixel = pixel_at(&trial->image, x, y);
  return trial->image.channels < 3 ? *pixel
                                   : 0.299 * pixel[0] + 0.587 * pixel[1] + 0.114 * pixel[2];
}

static void test_follows_its_model(void **state) {
  const model *model = *state;
  random_stream random = {1};
  for (int round = 0; round < ROUNDS; round++) {
    trial trial = {.image = any_picture(&random, 1 + round % MAX_CHANNELS),
                   .round = round / MAX_CHANNELS};
    for (size_t i = 0; i < COUNT_OF(trial.amounts); i++)
      trial.amounts[i] = random_unit(&random);
    stoker_transform transform = {0};
    assert_ok(model->append(&transform, &trial));
    picture found = transformed(&trial.image, &transform, round);
    assert_int_equal(picture_size(&found), picture_size(&trial.image));
    for (int32_t i = 0; i < (int32_t)picture_size(&found); i++) {
      int32_t channel = i % found.channels, x = i / found.channels % found.width,
              y = i / found.channels / found.width;
      bool kept = !model->changes_alpha && found.channels % 2 == 0 && channel == found.channels - 1;
      double expected = kept ? trial.image.bytes[i] : model->value(&trial, x, y, channel);
      if (!isnan(expected) &&
          fabs(found.bytes[i] - fmax(fmin(expected, 255), 0)) > model->tolerance * !kept)
        fail_msg("round %d: (%d, %d, %d) is %d, not %g", round, x, y, channel, found.bytes[i],
                 expected);
    }
    free(found.bytes);
    free(trial.image.bytes);
  }
}

/* ---- Blends. These round down, so their models are half a level lower. ---- */

static double factor_of(const trial *trial) {
  return 2 * trial->amounts[0];
}

static double blended(const trial *trial, double base, int32_t x, int32_t y, int channel) {
  return base + factor_of(trial) * (byte_at(trial, x, y, channel) - base) - 0.5;
}

#define FIXED(value) ((const double[]){value, value})

static stoker_status append_brightness(stoker_transform *to, const trial *trial) {
  return stoker_transform_color_jitter(to, FIXED(factor_of(trial)), NULL, NULL, NULL, NULL);
}

static double brightened(const trial *trial, int32_t x, int32_t y, int channel) {
  return blended(trial, 0, x, y, channel);
}

static stoker_status append_contrast(stoker_transform *to, const trial *trial) {
  return stoker_transform_color_jitter(to, NULL, FIXED(factor_of(trial)), NULL, NULL, NULL);
}

static double contrasted(const trial *trial, int32_t x, int32_t y, int channel) {
  int32_t width = trial->image.width, pixels = width * trial->image.height;
  static double mean;
  if (x == 0 && y == 0) {
    mean = 0;
    for (int32_t i = 0; i < pixels; i++)
      mean += rint(luma_at(trial, i % width, i / width)) / pixels;
  }
  return blended(trial, mean, x, y, channel);
}

static stoker_status append_saturation(stoker_transform *to, const trial *trial) {
  return stoker_transform_color_jitter(to, NULL, NULL, FIXED(factor_of(trial)), NULL, NULL);
}

static double saturated(const trial *trial, int32_t x, int32_t y, int channel) {
  return blended(trial, luma_at(trial, x, y), x, y, channel);
}

static stoker_status append_sharpness(stoker_transform *to, const trial *trial) {
  return stoker_transform_random_adjust(to, STOKER_ADJUST_SHARPNESS, factor_of(trial), 1, NULL);
}

static double sharpened(const trial *trial, int32_t x, int32_t y, int channel) {
  if (x == 0 || y == 0 || x == trial->image.width - 1 || y == trial->image.height - 1)
    return byte_at(trial, x, y, channel);
  double sum = 4 * byte_at(trial, x, y, channel);
  for (int i = 0; i < 9; i++)
    sum += byte_at(trial, x + i % 3 - 1, y + i / 3 - 1, channel);
  return blended(trial, rint(sum / 13), x, y, channel);
}

/* ---- Other colours ---- */

static stoker_status append_hue(stoker_transform *to, const trial *trial) {
  return stoker_transform_color_jitter(to, NULL, NULL, NULL, FIXED(trial->amounts[0] - 0.5), NULL);
}

static double hue_turned(const trial *trial, int32_t x, int32_t y, int channel) {
  const uint8_t *p = pixel_at(&trial->image, x, y);
  if (trial->image.channels < 3 || (p[0] == p[1] && p[1] == p[2]))
    return p[channel];
  int top = p[0] >= p[1] && p[0] >= p[2] ? 0 : p[1] >= p[2] ? 1 : 2;
  double value = p[top], chroma = value - fmin(p[0], fmin(p[1], p[2]));
  double sixths = fmod(2 * top + (p[(top + 1) % 3] - p[(top + 2) % 3]) / chroma + 6, 6);
  int hue = ((int)(sixths / 6 * 255 + 1e-9) + (int)((trial->amounts[0] - 0.5) * 255) + 256) % 256;
  double saturation = floor(255 * chroma / value) / 255,
         k = fmod(5 - 2 * channel + hue * 6 / 255.0, 6);
  return value * (1 - saturation * fmax(fmin(fmin(k, 4 - k), 1), 0));
}

static stoker_status append_gray(stoker_transform *to, const trial *trial) {
  (void)trial;
  return stoker_transform_random_adjust(to, STOKER_ADJUST_GRAYSCALE, 0, 1, NULL);
}

static double grayed(const trial *trial, int32_t x, int32_t y, int channel) {
  (void)channel;
  return luma_at(trial, x, y);
}

static stoker_adjustment table_of(const trial *trial) {
  static const stoker_adjustment all[] = {STOKER_ADJUST_SOLARIZE, STOKER_ADJUST_POSTERIZE,
                                          STOKER_ADJUST_INVERT, STOKER_ADJUST_EQUALIZE,
                                          STOKER_ADJUST_AUTOCONTRAST};
  return all[trial->round % COUNT_OF(all)];
}

static double table_amount(const trial *trial) {
  return table_of(trial) == STOKER_ADJUST_SOLARIZE ? 255 * trial->amounts[0]
                                                   : floor(9 * trial->amounts[0]);
}

static stoker_status append_table(stoker_transform *to, const trial *trial) {
  return stoker_transform_random_adjust(to, table_of(trial), table_amount(trial), 1, NULL);
}

static double stretched(const trial *trial, double byte, int channel) {
  double least = 255, most = 0, darker = 0, not_most = 0;
  for (size_t i = channel, seen = 0; i < picture_size(&trial->image);
       i += trial->image.channels, seen++) {
    double other = trial->image.bytes[i];
    not_most = other > most ? (double)seen : not_most + (other < most);
    darker += other < byte;
    least = fmin(least, other);
    most = fmax(most, other);
  }
  double step = floor(not_most / 255);
  if (table_of(trial) == STOKER_ADJUST_EQUALIZE)
    return step > 0 ? floor((darker + floor(step / 2)) / step) : byte;
  return most > least ? (byte - least) * 255 / (most - least) - 0.5 : byte;
}

static double looked_up(const trial *trial, int32_t x, int32_t y, int channel) {
  double byte = byte_at(trial, x, y, channel);
  if (table_of(trial) == STOKER_ADJUST_POSTERIZE)
    return byte - fmod(byte, pow(2, 8 - table_amount(trial)));
  if (table_of(trial) == STOKER_ADJUST_SOLARIZE && byte < table_amount(trial))
    return byte;
  if (table_of(trial) == STOKER_ADJUST_SOLARIZE || table_of(trial) == STOKER_ADJUST_INVERT)
    return 255 - byte;
  return stretched(trial, byte, channel);
}

/* ---- Blur and warps ---- */

static int reach_of(const trial *trial, int axis) {
  return (int)(6 * trial->amounts[1 + axis]);
}

static double sigma_of(const trial *trial) {
  return 0.1 + 3 * trial->amounts[0];
}

static stoker_status append_blur(stoker_transform *to, const trial *trial) {
  return stoker_transform_gaussian_blur(to, 2 * reach_of(trial, 0) + 1, 2 * reach_of(trial, 1) + 1,
                                        FIXED(sigma_of(trial)), NULL);
}

static double bordered(const trial *trial, int mode, int32_t x, int32_t y, int channel) {
  return byte_at(trial, border_source(mode, x, trial->image.width),
                 border_source(mode, y, trial->image.height), channel);
}

static double blurred(const trial *trial, int32_t x, int32_t y, int channel) {
  double sum = 0, total = 0, sigma = sigma_of(trial);
  for (int down = -reach_of(trial, 1); down <= reach_of(trial, 1); down++)
    for (int across = -reach_of(trial, 0); across <= reach_of(trial, 0); across++) {
      double weight = exp(-0.5 * (across * across + down * down) / (sigma * sigma));
      sum += weight * bordered(trial, STOKER_BORDER_REFLECT, x + across, y + down, channel);
      total += weight;
    }
  return sum / total;
}

static const uint8_t fill[] = {1, 80, 160, 240};

typedef struct {
  double degrees, scale, shear, centre[2];
  stoker_filter filter;
  stoker_border border;
} distortion;

static distortion distortion_of(const trial *trial) {
  const double *amounts = trial->amounts;
  bool only_zooms = trial->round % 5 == 3 || trial->round == 0;
  return (distortion){only_zooms ? 0 : 360 * amounts[0],
                      0.5 + amounts[1],
                      only_zooms ? 0 : 60 * amounts[2] - 30,
                      {amounts[3] * trial->image.width, amounts[4] * trial->image.height},
                      trial->round % 3,
                      trial->round % 4};
}

static stoker_status append_affine(stoker_transform *to, const trial *trial) {
  distortion by = distortion_of(trial);
  return stoker_transform_random_affine(to, FIXED(by.degrees), NULL, FIXED(by.scale),
                                        (double[]){by.shear, by.shear, 0, 0}, by.centre, by.filter,
                                        by.border, fill, NULL);
}

static double curve(stoker_filter filter, double distance) {
  double t = fabs(distance);
  if (filter == STOKER_FILTER_NEAREST)
    return t < 0.5;
  if (filter == STOKER_FILTER_BILINEAR)
    return fmax(1 - t, 0);
  return t < 1 ? (t - 2) * t * t + 1 : t < 2 ? ((5 - t) * t - 8) * t + 4 : 0;
}

/* Undoes the scaling, then the clockwise turn, and then the shear. */
static double warped(const trial *trial, int32_t x, int32_t y, int channel) {
  distortion by = distortion_of(trial);
  double angle = by.degrees * M_PI / 180;
  double across = (x + 0.5 - by.centre[0]) / by.scale, down = (y + 0.5 - by.centre[1]) / by.scale;
  double u = across * cos(angle) + down * sin(angle), v = down * cos(angle) - across * sin(angle);
  u += v * tan(by.shear * M_PI / 180) + by.centre[0];
  v += by.centre[1];
  if (fabs(u - rint(u)) < 0.002 || fabs(v - rint(v)) < 0.002)
    return NAN;
  if (!by.border && (u < 0 || v < 0 || u > trial->image.width || v > trial->image.height))
    return fill[channel];
  double sum = 0;
  for (int32_t row = (int32_t)floor(v) - 2; row <= v + 2; row++)
    for (int32_t column = (int32_t)floor(u) - 2; column <= u + 2; column++)
      sum += curve(by.filter, column + 0.5 - u) * curve(by.filter, row + 0.5 - v) *
             bordered(trial, by.border ? by.border : STOKER_BORDER_EDGE, column, row, channel);
  return by.filter == STOKER_FILTER_NEAREST ? sum : sum - 0.5;
}

/* ---- Cases that a model would only repeat ---- */

static void test_rotation_by_a_right_angle_turns_anticlockwise(void **state) {
  (void)state;
  picture image = {3, 2, 1, (uint8_t[]){1, 2, 3, 4, 5, 6}};
  for (int filter = STOKER_FILTER_NEAREST; filter <= STOKER_FILTER_BICUBIC; filter++) {
    stoker_transform transform = {0};
    assert_ok(
        stoker_transform_random_rotation(&transform, FIXED(90), true, NULL, filter, NULL, NULL));
    picture found = transformed(&image, &transform, 0);
    assert_int_equal(found.width, 2);
    assert_int_equal(found.height, 3);
    assert_memory_equal(found.bytes, "\3\6\2\5\1\4", 6);
    free(found.bytes);
  }
}

/* The image is white, and a value is erased into it before or after Normalize(0.5, 0.25). */
static void erase_floats(const double *value, bool after, double *mean, double *deviation) {
  enum { SIDE = 100, BOX = 50 };
  const double half = 0.5, quarter = 0.25;
  stoker_transform transform = {0};
  assert_ok(after ? stoker_transform_normalize(&transform, &half, &quarter, 1, NULL)
                  : stoker_transform_to_tensor(&transform, NULL));
  assert_ok(stoker_transform_random_erasing(&transform, 1, FIXED(0.25), FIXED(1), value,
                                            value != NULL, NULL));
  if (!after)
    assert_ok(stoker_transform_normalize(&transform, &half, &quarter, 1, NULL));
  value_map map;
  value_map_build(&map, STOKER_DTYPE_FLOAT32, true, transform.normalizations, 1);
  uint8_t white[SIDE * SIDE * 3];
  picture image = {SIDE, SIDE, 3, memset(white, 255, sizeof white)};
  plan_input input = input_of(&image);
  plan plan;
  assert_ok(plan_draw(&plan, &transform, &input, 5, NULL));
  canvas out = run_plan(&plan, &image, after ? STOKER_LAYOUT_NCHW : STOKER_LAYOUT_NHWC, &map);
  double count = 0, sum = 0, squares = 0;
  for (size_t i = 0; i < sizeof white; i++) {
    double found = float_of(load_u32(out.data + 4 * i));
    if (found != 2)
      count++, sum += found, squares += found * found;
  }
  assert_in_range(count, 3 * BOX * BOX - 1, 3 * BOX * BOX);
  *mean = sum / count;
  *deviation = sqrt(fabs(squares / count - *mean * *mean));
  free(out.data);
}

static void test_erasing_takes_the_units_of_its_place(void **state) {
  (void)state;
  const double value = 0.125;
  double mean, deviation;
  erase_floats(&value, true, &mean, &deviation);
  assert_true(mean == 0.125 && deviation == 0);
  erase_floats(&value, false, &mean, &deviation);
  assert_true(mean == -1.5 && deviation == 0);
  erase_floats(NULL, true, &mean, &deviation);
  assert_true(fabs(mean) < 0.04 && fabs(deviation - 1) < 0.03);
  erase_floats(NULL, false, &mean, &deviation);
  assert_true(fabs(mean + 2) < 0.16 && fabs(deviation - 4) < 0.12);
}

#define MODEL_TEST(what, ...)                                                                      \
  {                                                                                                \
    "test_" what "_follows_its_model", test_follows_its_model, NULL, NULL, &(model) {              \
      __VA_ARGS__                                                                                  \
    }                                                                                              \
  }

int main(void) {
  const struct CMUnitTest tests[] = {
      MODEL_TEST("brightness", append_brightness, brightened, 0.501, false),
      MODEL_TEST("contrast", append_contrast, contrasted, 1.01, false),
      MODEL_TEST("saturation", append_saturation, saturated, 1.01, false),
      MODEL_TEST("sharpness", append_sharpness, sharpened, 0.501, false),
      MODEL_TEST("hue", append_hue, hue_turned, 0.501, false),
      MODEL_TEST("gray", append_gray, grayed, 0.51, false),
      MODEL_TEST("each_table", append_table, looked_up, 0.501, false),
      MODEL_TEST("blur", append_blur, blurred, 1.05, true),
      MODEL_TEST("affine", append_affine, warped, 2, true),
      cmocka_unit_test(test_rotation_by_a_right_angle_turns_anticlockwise),
      cmocka_unit_test(test_erasing_takes_the_units_of_its_place),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
