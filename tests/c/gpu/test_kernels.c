/* The kernels' own code, thread by thread, against libjpeg-turbo and against the CPU's plans. */
#include <inttypes.h>
#include <stdlib.h>

#include "augment/any_step.h"
#include "augment/geometry.h"
#include "augment/runner.h"
#include "codec/decoder.h"
#include "cuda/buffer.h"
#include "gpu/engine.h"
#include "records.h"
#include "support/cases.h"

/* The first two are those of the CPU decoder's test. */
enum { CASES = 700, CROPS = 6, PLANS = 500, CHAINS = 500, DAMAGED = 1000, LARGEST_SIDE = 300 };

static gpu_engine *engine;
static cuda_buffer *target;
static plan_runner runner;
static image_decoder *decoder;

/* What the next samples are made as. */
static value_map maps[STOKER_DTYPE_BFLOAT16 + 1];
static stoker_dtype dtype = STOKER_DTYPE_UINT8;
static stoker_layout layout;

static int open_engine(void **state) {
  const normalization normalized = {{0.4F, 0.5F, 0.6F, 0.1F}, {0.2F, 0.3F, 0.4F, 2}};
  decoder = image_decoder_create();
  reset_driver(state);
  gpu_engine_options options = {0, 4 * SMALL_SCRATCH, 1, maps};
  expect_ok(gpu_engine_open(&options, &engine, &last_error));
  for (stoker_dtype type = STOKER_DTYPE_FLOAT32; type <= STOKER_DTYPE_BFLOAT16; type++) {
    value_map_build(&maps[type], type, true, &normalized, 1);
    expect_ok(gpu_engine_add_values(engine, &maps[type], &last_error));
  }
  expect_ok(cuda_buffer_create(gpu_engine_device(engine), CUDA_MEMORY_DEVICE,
                               sizeof(float) * MAX_CHANNELS * LARGEST_SIDE * LARGEST_SIDE, &target,
                               &last_error));
  return 0;
}

static int close_engine(void **state) {
  plan_runner_free(&runner);
  image_decoder_destroy(decoder);
  cuda_buffer_destroy(target);
  gpu_engine_close(engine);
  return check_driver(state);
}

static canvas canvas_for(const plan *plan, void *data) {
  return (canvas){data,
                  plan_last(plan)->width,
                  plan_last(plan)->height,
                  layout,
                  dtype == STOKER_DTYPE_UINT8 ? NULL : &maps[dtype],
                  plan_last(plan)->channels,
                  0};
}

/* Gives the pixels, to be freed, or NULL with the error. */
static uint8_t *run_on_gpu(test_record *record, const plan *plan, stoker_error *error) {
  canvas out = canvas_for(plan, cuda_buffer_data(target));
  gpu_part *part = gpu_engine_take(engine);
  gpu_tag tag = {0};
  expect_ok(gpu_part_add_tiles(part, plan, &record->data, &record->info,
                               gpu_engine_target(engine, &out), tag, &last_error));
  expect_ok(gpu_engine_start(engine, part, &last_error));
  expect_ok(gpu_engine_wait(part, &last_error));
  stoker_status status = gpu_part_check(part, &tag, error);
  gpu_engine_give_back(engine, part);
  if (status != STOKER_OK)
    return NULL;
  uint8_t *pixels = test_allocate(canvas_size(&out));
  stand_in_queue_read(LEGACY_STREAM, pixels, out.data, canvas_size(&out));
  stand_in_synchronize(LEGACY_STREAM);
  return pixels;
}

static plan_input input_of(const test_record *record, int orientation) {
  return (plan_input){record->info.width, record->info.height, orientation,
                      .channels = RGB_CHANNELS};
}

static void begin_plan(plan *plan, const test_record *record, int orientation) {
  plan_input input = input_of(record, orientation);
  geometry_begin(plan, &input);
}

static void plan_crop(plan *plan, const test_record *record, rect area) {
  begin_plan(plan, record, 1);
  geometry_crop(plan, area, (border){0});
}

static void expect_crop(test_record *record, const test_image *expected, rect area, uint64_t seed) {
  plan plan;
  plan_crop(&plan, record, area);
  uint8_t *pixels = run_on_gpu(record, &plan, &last_error);
  assert_non_null(pixels);
  for (size_t y = 0; pixels && y < (size_t)area.height; y++)
    if (memcmp(pixels + y * area.width * 3,
               expected->rgb + ((area.y + y) * expected->width + area.x) * 3,
               3UL * area.width) != 0)
      fail_msg("case %" PRIu64 ": row %zu differs in the crop of %dx%d at %d,%d", seed, y,
               area.width, area.height, area.x, area.y);
  free(pixels);
}

/* The same pixels or the same error. Gives whether it is pixels. */
static bool expect_as_on_cpu(test_record *record, const plan *plan, uint64_t seed) {
  canvas out = canvas_for(plan, NULL);
  out.data = test_allocate(canvas_size(&out));
  stoker_error cpu_error = {"no error"}, gpu_error = {"no error"};
  row_source source = {.next = next_decoded_row, .context = decoder};
  image_decoder_ask(decoder, &(pixel_request){.channels = plan->input.channels});
  if (image_decoder_start(decoder, &record->reader, 0, &record->info,
                          view_source(&plan->ops[0].view), &source.planes, &cpu_error) == STOKER_OK)
    plan_run(&runner, plan, &source, &out, &cpu_error);
  uint8_t *pixels = run_on_gpu(record, plan, &gpu_error);
  bool decoded = pixels != NULL;
  if (strcmp(cpu_error.message, gpu_error.message) != 0 ||
      (decoded && memcmp(pixels, out.data, canvas_size(&out)) != 0))
    fail_msg("case %" PRIu64 " differs. CPU: %s. GPU: %s", seed, cpu_error.message,
             gpu_error.message);
  free(pixels);
  free(out.data);
  return decoded;
}

static test_record *record_of(test_jpeg jpeg) {
  byte_buffer file = test_jpeg_make(&jpeg);
  test_record *record = record_of_file(test_span(file));
  buffer_free(&file);
  assert_int_equal(record->info.codec, CODEC_TILES);
  return record;
}

static void test_crops_of_tiles_equal_the_full_decode(void **state) {
  (void)state;
  int tiled = 0;
  for (uint64_t seed = 0; seed < CASES; seed++) {
    test_case drawn = test_case_make(seed);
    test_record *record = record_of_file(test_span(drawn.file));
    const test_image *whole = &drawn.expected;
    if (record->info.codec == CODEC_TILES) {
      random_stream random = {seed};
      for (int i = 0; i < CROPS; i++)
        expect_crop(record, whole, test_draw_crop(&random, whole->width, whole->height), seed);
      expect_crop(record, whole, (rect){0, 0, whole->width, whole->height}, seed);
      tiled++;
    }
    record_free(record);
    test_case_free(&drawn);
  }
  assert_true(tiled > CASES / 2);
}

static const uint8_t samplings[] = {0x11, 0x21, 0x22, 0x12, 0x41};

static void test_a_crop_may_start_at_any_row_and_column(void **state) {
  (void)state;
  for (size_t i = 0; i < COUNT_OF(samplings); i++) {
    byte_buffer file =
        test_jpeg_make(&(test_jpeg){67, 70, .content = TEST_NOISE, .sampling = {samplings[i]}});
    test_image whole = test_image_decode(test_span(file));
    test_record *record = record_of_file(test_span(file));
    for (int32_t x = 0; x < whole.width; x++)
      expect_crop(record, &whole, (rect){x, 0, 1, 3}, i);
    for (int32_t y = 0; y < whole.height; y++)
      expect_crop(record, &whole, (rect){31, y, 2, whole.height - y}, i);
    record_free(record);
    test_image_free(&whole);
    buffer_free(&file);
  }
}

static int32_t draw_side(random_stream *random) {
  return 1 + (int32_t)random_below(random, random_below(random, 4) ? 70 : 4);
}

static void draw_move(plan *plan, random_stream *random) {
  int32_t width = plan_last(plan)->width, height = plan_last(plan)->height;
  int32_t across = draw_side(random), down = draw_side(random);
  uint64_t kind = random_below(random, 5), choice = random_next(random);
  border outside = {choice % 4, {choice >> 8, choice >> 16, choice >> 24}};
  if (kind == 0) {
    geometry_crop(plan, test_draw_crop(random, width, height), outside);
  } else if (kind == 1) {
    int32_t left = (int32_t)random_below(random, width + 20) - 20;
    int32_t top = (int32_t)random_below(random, height + 20) - 20;
    geometry_crop(plan, (rect){left, top, across, down}, outside);
  } else if (kind == 2) {
    geometry_flip(plan, choice % 2);
  } else {
    geometry_resize(plan, choice % 7 ? across : width, down, (stoker_filter)(choice % 3));
  }
}

static void test_any_plan_gives_the_cpus_bytes(void **state) {
  (void)state;
  for (uint64_t seed = 0; seed < PLANS; seed++) {
    random_stream random = {seed};
    int32_t width = 20 + draw_side(&random), height = 20 + draw_side(&random);
    test_record *record =
        record_of((test_jpeg){width, height, seed, TEST_NOISE, seed % 9 ? TEST_YCBCR : TEST_GRAY,
                              .sampling = {samplings[seed % COUNT_OF(samplings)]}});
    int orientation = 1 + (int)random_below(&random, 8);
    plan plan;
    begin_plan(&plan, record, orientation);
    for (uint64_t moves = 1 + random_below(&random, 6); moves > 0; moves--)
      draw_move(&plan, &random);
    geometry_end(&plan);
    assert_true(expect_as_on_cpu(record, &plan, seed));
    record_free(record);
  }
}

static void test_any_chain_of_steps_gives_the_cpus_bytes(void **state) {
  (void)state;
  static const int channels[] = {1, 3, 3, 4};
  const double scale[] = {0.05, 0.4}, ratio[] = {0.5, 2}, value = -0.3;
  for (uint64_t seed = 0; seed < CHAINS; seed++) {
    random_stream random = {random_mix(seed)};
    int32_t width = draw_side(&random), height = draw_side(&random);
    test_record *record = record_of((test_jpeg){
        width, height, seed, TEST_PHOTO, seed % 9 ? TEST_YCBCR : TEST_GRAY, .sampling = {0x22}});
    dtype = draw_whole(&random, STOKER_DTYPE_UINT8, STOKER_DTYPE_BFLOAT16);
    layout = draw_up_to(&random, STOKER_LAYOUT_NCHW);
    stoker_transform chain = {0};
    for (int count = draw_whole(&random, 1, 4); count > 0; count--)
      append_any_step(&chain, &random);
    chain.scaled = dtype != STOKER_DTYPE_UINT8;
    for (size_t count = 0; chain.scaled && count <= 1; count++)
      expect_ok(
          stoker_transform_random_erasing(&chain, 0.3, scale, ratio, &value, count, &last_error));
    plan_input input = input_of(record, draw_whole(&random, 1, 8));
    input.channels = channels[seed % COUNT_OF(channels)];
    plan plan;
    expect_ok(plan_draw(&plan, &chain, &input, seed, &last_error));
    assert_true(expect_as_on_cpu(record, &plan, seed));
    record_free(record);
  }
  dtype = STOKER_DTYPE_UINT8;
  layout = STOKER_LAYOUT_NHWC;
}

static void test_the_longest_plan_has_room_for_its_launches(void **state) {
  (void)state;
  test_record *record = record_of((test_jpeg){40, 30, .sampling = {0x22}});
  plan plan;
  begin_plan(&plan, record, 6);
  while (plan.count < (int)COUNT_OF(plan.ops) - 1)
    plan_append(&plan, OP_TONE)->tone = (plan_tone){TONE_CONTRAST, 1.01F};
  geometry_end(&plan);
  assert_true(expect_as_on_cpu(record, &plan, 0));
  record_free(record);
}

/* The group's length is cut too, so that only a tile's own length shows it. */
static void cut_last_group(byte_buffer *band, random_stream *random) {
  uint8_t *length = band->data;
  for (size_t end = 0; (end += sizeof(uint16_t) + load_u16(length)) < band->size;)
    length += sizeof(uint16_t);
  uint16_t kept = random_below(random, MIN(load_u16(length), 40));
  band->size -= load_u16(length) - kept;
  store_u16(length, kept);
}

static void damage_at_random(byte_buffer *band, uint32_t number, void *context) {
  (void)number;
  random_stream *random = context;
  /* Lengths come first. */
  size_t reach = random_below(random, 3) ? band->size : MIN(band->size, 12);
  switch (random_below(random, 10)) {
  case 0:
    band->size = random_below(random, reach);
    break;
  case 1:
    band->size--;
    break;
  case 2:
    memset(band->data + reach / 2, 0xFF, band->size - reach / 2);
    break;
  case 3:
  case 4:
    for (uint64_t count = 1 + random_below(random, 3); count > 0; count--)
      band->data[random_below(random, reach)] = (uint8_t)random_next(random);
    break;
  case 5:
    cut_last_group(band, random);
    break;
  }
}

/* Groups of random bytes, with room for the longest tiles. Most overflow each step of the IDCT. */
static void fill_with_noise(byte_buffer *band, uint32_t number, void *context) {
  (void)number;
  enum { GROUPS = 2, GROUP_SIZE = TILES_IN_GROUP * TILE_MAX_SIZE };
  band->size = 0;
  for (int group = 0; group < GROUPS; group++)
    test_append(band, &(uint16_t){GROUP_SIZE}, sizeof(uint16_t));
  for (int i = 0; i < GROUPS * GROUP_SIZE; i++)
    test_append(band, &(uint8_t){random_next(context)}, 1);
}

static bool try_damage(test_record *sound, band_damage *damage, uint64_t seed) {
  random_stream random = {seed};
  record_builder builder = {0};
  expect_ok(record_begin(&builder, "key", 0, &last_error));
  record_add_damaged(&builder, sound, damage, &random);
  test_record *record = record_from(&builder, sound->info);
  plan plan;
  plan_crop(&plan, record,
            test_draw_crop(&random, (int32_t)sound->info.width, (int32_t)sound->info.height));
  bool decoded = expect_as_on_cpu(record, &plan, seed);
  record_free(record);
  return decoded;
}

static void test_a_damaged_band_gives_the_cpus_error_or_its_bytes(void **state) {
  (void)state;
  int decoded = 0;
  for (size_t i = 0; i < COUNT_OF(samplings); i++) {
    test_record *sound = record_of((test_jpeg){100, 70, i, .sampling = {samplings[i]}});
    for (uint64_t seed = i; seed < DAMAGED; seed += COUNT_OF(samplings))
      decoded += try_damage(sound, damage_at_random, seed);
    record_free(sound);
  }
  assert_in_range(decoded, DAMAGED / 5, DAMAGED - DAMAGED / 5);
}

static void test_tiles_that_overflow_wrap_as_on_the_cpu(void **state) {
  (void)state;
  /* Six tiles in each band, which is two groups. */
  test_record *sound = record_of((test_jpeg){64, 32, .quality = 20, .wide_tables = true});
  for (uint64_t seed = 0; seed < 100; seed++)
    assert_true(try_damage(sound, fill_with_noise, seed));
  record_free(sound);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(test_crops_of_tiles_equal_the_full_decode),
      cmocka_unit_test(test_a_crop_may_start_at_any_row_and_column),
      cmocka_unit_test(test_any_plan_gives_the_cpus_bytes),
      cmocka_unit_test(test_any_chain_of_steps_gives_the_cpus_bytes),
      cmocka_unit_test(test_the_longest_plan_has_room_for_its_launches),
      cmocka_unit_test(test_a_damaged_band_gives_the_cpus_error_or_its_bytes),
      cmocka_unit_test(test_tiles_that_overflow_wrap_as_on_the_cpu),
  };
  return cmocka_run_group_tests(tests, open_engine, close_engine);
}
