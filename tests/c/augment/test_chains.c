/* Random chains of all the steps: what must hold whatever their order. */
#include "pictures.h"

enum { CHAINS = 600, LONGEST_CHAIN = 5 };

static stoker_transform any_chain(random_stream *random) {
  stoker_transform chain = {0};
  for (int count = draw_whole(random, 1, LONGEST_CHAIN); count > 0; count--)
    append_any_step(&chain, random);
  return chain;
}

static void assert_same(picture found, picture expected) {
  assert_int_equal(found.width, expected.width);
  assert_int_equal(found.height, expected.height);
  assert_int_equal(found.channels, expected.channels);
  assert_memory_equal(found.bytes, expected.bytes, picture_size(&expected));
  free(found.bytes);
  free(expected.bytes);
}

/* One step keeps its place, and so its draws, and the others do nothing. */
static stoker_transform only_step(stoker_transform chain, int kept) {
  for (int i = 0; i < chain.step_count; i++)
    if (i != kept)
      chain.steps[i] = (step){.kind = STEP_APPLY};
  return chain;
}

static void test_a_chain_gives_the_bytes_of_its_steps_one_by_one(void **state) {
  (void)state;
  for (uint64_t key = 0; key < CHAINS; key++) {
    random_stream random = {random_mix(key)};
    stoker_transform chain = any_chain(&random), nothing = {0};
    picture image = any_picture(&random, draw_whole(&random, 1, MAX_CHANNELS));
    plan_input input = input_of(&image);
    input.orientation = draw_whole(&random, 1, 8);
    picture expected = transformed_as(input, &image, &nothing, key);
    for (int i = 0; i < chain.step_count; i++) {
      stoker_transform one = only_step(chain, i);
      picture before = expected;
      expected = transformed(&before, &one, key);
      free(before.bytes);
    }
    assert_same(transformed_as(input, &image, &chain, key), expected);
    free(image.bytes);
  }
}

static void test_every_layout_and_dtype_holds_the_same_image(void **state) {
  (void)state;
  const normalization per_channel = {{0.1F, 0.4F, 0.5F, 0.9F}, {0.2F, 0.3F, 0.5F, 1.5F}};
  for (uint64_t key = 0; key < CHAINS / 2; key++) {
    random_stream random = {random_mix(key)};
    stoker_transform chain = any_chain(&random);
    picture image = any_picture(&random, draw_whole(&random, 1, MAX_CHANNELS));
    picture bytes = transformed(&image, &chain, key);
    plan plan;
    plan_input input = input_of(&image);
    assert_ok(plan_draw(&plan, &chain, &input, key, NULL));
    value_map map;
    value_map_build(&map, draw_whole(&random, STOKER_DTYPE_FLOAT32, STOKER_DTYPE_BFLOAT16), true,
                    &per_channel, 1);
    bool planar = key % 2;
    canvas out = run_plan(&plan, &image, planar ? STOKER_LAYOUT_NCHW : STOKER_LAYOUT_NHWC, &map);
    size_t size = dtype_size(map.dtype), channels = bytes.channels, wrong = 0;
    for (size_t i = 0; i < picture_size(&bytes); i++) {
      size_t at = planar ? i % channels * bytes.width * bytes.height + i / channels : i;
      wrong += memcmp(out.data + at * size, &map.table[i % channels][bytes.bytes[i]], size) != 0;
    }
    assert_int_equal(wrong, 0);
    free(out.data);
    free(bytes.bytes);
    free(image.bytes);
  }
}

/* With nearest sampling and the mask's fill, and with its colour steps doing nothing, a chain must
 * treat an image just as the whole chain treats a mask. */
static void test_a_mask_gets_the_geometry_and_nothing_else(void **state) {
  (void)state;
  const uint8_t ignored[MAX_CHANNELS] = {255, 3}, other[MAX_CHANNELS] = {9, 9};
  for (uint64_t key = 0; key < CHAINS; key++) {
    random_stream random = {random_mix(key)};
    stoker_transform chain = {0}, moves = {0};
    for (int i = 0; i < LONGEST_CHAIN; i++) {
      stoker_filter filter = draw_up_to(&random, STOKER_FILTER_BICUBIC);
      if (draw_chance(&random, 0.4)) {
        append_any_colouring(&chain, &random);
        assert_ok(stoker_transform_horizontal_flip(&moves, 0, NULL));
        continue;
      }
      append_any_move(&moves, &(random_stream){random.state}, STOKER_FILTER_NEAREST, ignored);
      append_any_move(&chain, &random, filter, other);
    }
    picture mask = any_picture(&random, draw_whole(&random, 1, 2));
    plan_input as_image = input_of(&mask);
    as_image.orientation = draw_whole(&random, 1, 8);
    plan_input as_mask = as_image;
    as_mask.is_mask = true;
    memcpy(as_mask.mask_fill, ignored, sizeof as_mask.mask_fill);
    assert_same(transformed_as(as_mask, &mask, &chain, key),
                transformed_as(as_image, &mask, &moves, key));
    free(mask.bytes);
  }
}

/* The image is the mask's two classes as black and white, so it says which class is where. */
static void test_masks_stay_aligned_and_gain_no_value(void **state) {
  (void)state;
  enum { SIDE = 64, SQUARE = 16, DARK = 7, LIGHT = 200, IGNORED = 255 };
  uint8_t shades[SIDE * SIDE], classes[SIDE * SIDE];
  for (int i = 0; i < SIDE * SIDE; i++) {
    shades[i] = (i % SIDE / SQUARE + i / SIDE / SQUARE) % 2 * 255;
    classes[i] = shades[i] ? LIGHT : DARK;
  }
  picture image = {SIDE, SIDE, 1, shades}, mask = {SIDE, SIDE, 1, classes};
  for (uint64_t key = 0; key < CHAINS / 3; key++) {
    random_stream random = {random_mix(key)};
    stoker_transform move = {0};
    append_any_move(&move, &random, STOKER_FILTER_BILINEAR, (uint8_t[MAX_CHANNELS]){128});
    picture moved = transformed(&image, &move, key);
    picture labels =
        transformed_as((plan_input){SIDE, SIDE, 1, 1, true, {IGNORED}}, &mask, &move, key);
    size_t wrong = 0;
    for (size_t i = 0; i < picture_size(&labels); i++) {
      int shade = moved.bytes[i], label = labels.bytes[i];
      wrong += label == IGNORED ? shade != 128
               : label == LIGHT ? shade < 100
                                : label != DARK || shade > 155;
    }
    assert_int_equal(wrong, 0);
    free(moved.bytes);
    free(labels.bytes);
  }
}

/* No one colour operation of a weak policy makes dark look like light. */
static void test_a_policy_moves_a_mask_with_its_image(void **state) {
  (void)state;
  enum { WIDTH = 50, HEIGHT = 40 };
  uint8_t bytes[WIDTH * HEIGHT];
  for (int i = 0; i < WIDTH * HEIGHT; i++)
    bytes[i] = (i % WIDTH / 5 + i / WIDTH / 7) % 2 * 200;
  picture image = {WIDTH, HEIGHT, 1, bytes};
  stoker_transform policy = {0};
  assert_ok(stoker_transform_rand_augment(&policy, 2, 3, 31, STOKER_FILTER_NEAREST, NULL, NULL));
  size_t wrong = 0;
  for (uint64_t key = 0; key < CHAINS / 3; key++) {
    picture moved = transformed(&image, &policy, key);
    picture mask =
        transformed_as((plan_input){WIDTH, HEIGHT, 1, 1, true, {0}}, &image, &policy, key);
    /* Solarizing turns what another operation made white into black. */
    plan plan;
    assert_ok(plan_draw(&plan, &policy, &(plan_input){WIDTH, HEIGHT, 1, .channels = 1}, key, NULL));
    bool recoloured_twice =
        plan.count == 3 && plan.ops[1].kind >= OP_TONE && plan.ops[2].kind >= OP_TONE;
    for (int i = 0; i < WIDTH * HEIGHT; i++)
      wrong += mask.bytes[i] != (recoloured_twice ? bytes[i] : moved.bytes[i] > 100 ? 200 : 0);
    free(moved.bytes);
    free(mask.bytes);
  }
  assert_int_equal(wrong, 0);
}

static void test_a_skipped_step_adds_no_operation(void **state) {
  (void)state;
  stoker_transform inner = {0}, outer = {0};
  assert_ok(stoker_transform_random_adjust(&inner, STOKER_ADJUST_INVERT, 0, 1, NULL));
  assert_ok(stoker_transform_vertical_flip(&inner, 1, NULL));
  assert_ok(stoker_transform_random_apply(&outer, &inner, 0.25, NULL));
  assert_ok(stoker_transform_random_affine(&outer, NULL, NULL, NULL, NULL, NULL, 0, 0, NULL, NULL));
  int applied = 0;
  for (uint64_t key = 0; key < 4000; key++) {
    plan plan;
    assert_ok(plan_draw(&plan, &outer, &(plan_input){9, 7, 1, .channels = 3}, key, NULL));
    bool is_applied = plan.count > 1 || plan.ops[0].view.y.mirror;
    applied += is_applied;
    assert_int_equal(plan.count, is_applied ? 3 : 1);
  }
  assert_in_range(applied, 900, 1100);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(test_a_chain_gives_the_bytes_of_its_steps_one_by_one),
      cmocka_unit_test(test_every_layout_and_dtype_holds_the_same_image),
      cmocka_unit_test(test_a_mask_gets_the_geometry_and_nothing_else),
      cmocka_unit_test(test_masks_stay_aligned_and_gain_no_value),
      cmocka_unit_test(test_a_policy_moves_a_mask_with_its_image),
      cmocka_unit_test(test_a_skipped_step_adds_no_operation),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
