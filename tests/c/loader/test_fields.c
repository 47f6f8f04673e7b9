/* Masks, views, labels of every kind, mixing, weights and borrowed arrays. */
#include <math.h>
#include <stdlib.h>

#include "fixture.h"

enum { RECORDS = 12, WIDTH = 21, HEIGHT = 14, PIXELS = WIDTH * HEIGHT, CLASSES = 4 };

static const char *const classes[CLASSES] = {"a", "b", "c", "d"};
static const stoker_field fields[] = {
    {.name = "image", .type = STOKER_FIELD_IMAGE, .channels = 1},
    {.name = "mask", .type = STOKER_FIELD_MASK, .dtype = STOKER_DTYPE_UINT16},
    {.name = "label", .type = STOKER_FIELD_CLASS, .classes = classes, .class_count = CLASSES},
    {.name = "box",
     .type = STOKER_FIELD_ARRAY,
     .dtype = STOKER_DTYPE_FLOAT32,
     .ndim = 1,
     .shape = {2}},
    {.name = "tags", .type = STOKER_FIELD_CLASSES, .classes = classes, .class_count = CLASSES}};

/* A mask's sample is 256 more than its pixel, so that the two can be compared after any move. */
static uint8_t images[RECORDS][PIXELS];
static uint16_t masks[RECORDS][PIXELS];
static int64_t labels[RECORDS];
static float boxes[RECORDS][2];
static fixture *packed, borrowed;

static int start(void **state) {
  (void)state;
  stoker_writer *writer;
  packed = fixture_start(fields, COUNT_OF(fields), &writer);
  for (int i = 0; i < RECORDS; i++) {
    for (int at = 0; at < PIXELS; at++) {
      images[i][at] = 1 + (at * 7 + i * 31) % 250;
      masks[i][at] = 256 + images[i][at];
    }
    labels[i] = i % CLASSES;
    boxes[i][0] = (float)i;
    boxes[i][1] = -(float)i;
    uint32_t tags[] = {i % CLASSES, 3};
    stoker_value values[] = {{images[i], sizeof images[i], 0, HEIGHT, WIDTH, 1, 8},
                             {masks[i], sizeof masks[i], 0, HEIGHT, WIDTH, 1, 16},
                             {.number = labels[i]},
                             {.data = boxes[i], .size = sizeof boxes[i]},
                             {.data = i ? tags : NULL, .size = i ? sizeof tags : 0}};
    expect_ok(stoker_writer_add(writer, "record", values, &last_error));
  }
  fixture_finish(packed, writer);

  const stoker_array arrays[] = {{images, {PIXELS, WIDTH, 1, 1}, HEIGHT, WIDTH, 1, 8},
                                 {masks, {2 * PIXELS, 2 * WIDTH, 2, 2}, HEIGHT, WIDTH, 1, 16},
                                 {.data = labels, .strides = {sizeof *labels}},
                                 {.data = boxes, .strides = {sizeof *boxes}}};
  return stoker_dataset_from_arrays(fields, arrays, COUNT_OF(arrays), RECORDS, NULL,
                                    &borrowed.dataset, NULL);
}

static int end(void **state) {
  (void)state;
  fixture_free(packed);
  stoker_dataset_close(borrowed.dataset);
  return 0;
}

#define ASKING(...)                                                                                \
  asking((const char *const[]){__VA_ARGS__}, COUNT_OF(((const char *const[]){__VA_ARGS__})))

static stoker_loader_options asking(const char *const *names, size_t count) {
  stoker_loader_options options = usual_options();
  options.fields = names;
  options.field_count = count;
  options.batch_size = RECORDS;
  return options;
}

static stoker_batch *first_batch(const fixture *from, const stoker_loader_options *options) {
  stoker_loader *loader = make_loader(from, options);
  stoker_batch *batch = next_batch(loader);
  stoker_loader_close(loader);
  return batch;
}

static void *data_of(const stoker_batch *batch, size_t field) {
  return stoker_batch_field(batch, field)->data;
}

static stoker_transform *padded_crop(int32_t side) {
  static const int32_t padding[] = {5, 5, 5, 5};
  stoker_transform *transform;
  expect_ok(stoker_transform_create(&transform, NULL));
  expect_ok(stoker_transform_random_crop(transform, side, side, padding, 0, 0, NULL, NULL));
  expect_ok(stoker_transform_horizontal_flip(transform, 0.5, NULL));
  return transform;
}

static void test_stored_and_borrowed_records_come_back_as_they_were(void **state) {
  (void)state;
  stoker_loader_options options = ASKING("image", "mask", "label", "box");
  for (int i = 0; i < 2; i++) {
    const fixture *from = i ? &borrowed : packed;
    stoker_batch *batch = first_batch(from, &options);
    assert_memory_equal(data_of(batch, 0), images, sizeof images);
    assert_memory_equal(data_of(batch, 1), masks, sizeof masks);
    assert_memory_equal(data_of(batch, 2), labels, sizeof labels);
    assert_memory_equal(data_of(batch, 3), boxes, sizeof boxes);
    stoker_batch_release(batch);

    const stoker_tensor *mask;
    expect_ok(stoker_dataset_value(from->dataset, "mask", 5, &mask, &last_error));
    assert_true(mask->ndim == 2 && mask->shape[0] == HEIGHT && mask->shape[1] == WIDTH);
    assert_memory_equal(mask->data, masks[5], sizeof masks[5]);
    stoker_tensor_release(mask);
  }
}

static void test_each_view_moves_its_mask_with_its_image(void **state) {
  (void)state;
  enum { IGNORED = 999, VIEWS = 3 };
  const int32_t sides[VIEWS] = {16, 16, 9};
  stoker_transform *views[VIEWS] = {padded_crop(sides[0]), padded_crop(sides[1]),
                                    padded_crop(sides[2])};
  stoker_loader_options options = ASKING("image", "mask");
  options.views = (const stoker_transform *const *)views;
  options.view_count = VIEWS;
  options.ignore_value = IGNORED;
  stoker_batch *batch = first_batch(packed, &options), *twin = first_batch(&borrowed, &options);
  for (size_t view = 0; view < VIEWS; view++) {
    const uint8_t *image = data_of(batch, view);
    const uint16_t *mask = data_of(batch, VIEWS + view);
    size_t count = (size_t)RECORDS * sides[view] * sides[view];
    for (size_t at = 0; at < count; at++)
      assert_int_equal(mask[at], image[at] ? 256 + image[at] : IGNORED);
    assert_memory_equal(data_of(twin, view), image, count);
    stoker_transform_destroy(views[view]);
  }
  assert_true(memcmp(data_of(batch, 0), data_of(batch, 1), RECORDS * 16 * 16) != 0);
  stoker_batch_release(batch);
  stoker_batch_release(twin);
}

static void test_classes_become_hot_rows(void **state) {
  (void)state;
  stoker_loader_options options = ASKING("label", "tags");
  options.one_hot = CLASSES + 1;
  stoker_batch *batch = first_batch(packed, &options);
  const float(*one)[CLASSES + 1] = data_of(batch, 0), (*several)[CLASSES] = data_of(batch, 1);
  for (int i = 0; i < RECORDS; i++)
    for (int place = 0; place < CLASSES; place++) {
      assert_true(one[i][place] == (place == labels[i]) && one[i][CLASSES] == 0);
      assert_true(several[i][place] == (i && (place == labels[i] || place == 3)));
    }
  stoker_batch_release(batch);
}

static void test_cutmix_weighs_labels_by_the_pixels_that_it_moves(void **state) {
  (void)state;
  stoker_transform *transform;
  expect_ok(stoker_transform_create(&transform, NULL));
  expect_ok(stoker_transform_mix(transform, 0, 1, &last_error));
  stoker_loader_options options = ASKING("label", "image", "mask");
  options.transform = transform;
  int moved_in_all = 0;
  for (options.seed = 0; options.seed < 8; options.seed++) {
    stoker_batch *batch = first_batch(options.seed % 2 ? packed : &borrowed, &options);
    const float(*hot)[CLASSES] = data_of(batch, 0);
    const uint8_t(*image)[PIXELS] = data_of(batch, 1);
    const uint16_t(*mask)[PIXELS] = data_of(batch, 2);
    for (int i = 0; i < RECORDS; i++) {
      int before = (i + RECORDS - 1) % RECORDS, moved = 0;
      for (int at = 0; at < PIXELS; at++) {
        assert_true(image[i][at] == images[i][at] || image[i][at] == images[before][at]);
        assert_int_equal(mask[i][at], 256 + image[i][at]);
        moved += image[i][at] != images[i][at];
      }
      assert_true(fabs(hot[i][labels[before]] - (double)moved / PIXELS) < 1e-6);
      assert_true(fabsf(hot[i][labels[before]] + hot[i][labels[i]] - 1) < 1e-6);
      moved_in_all += moved;
    }
    stoker_batch_release(batch);
  }
  assert_true(moved_in_all > 0);
  stoker_transform_destroy(transform);
}

static void test_records_are_drawn_by_their_weights(void **state) {
  (void)state;
  enum { DRAWS = 20000 };
  const double weights[RECORDS] = {0, 1, 0, 6, 3};
  stoker_loader_options options = ASKING("index");
  options.weights = weights;
  options.epoch_size = options.batch_size = DRAWS;
  stoker_batch *batch = first_batch(packed, &options);
  int counts[RECORDS] = {0};
  for (int i = 0; i < DRAWS; i++)
    counts[((int64_t *)data_of(batch, 0))[i]]++;
  for (int i = 0; i < RECORDS; i++) {
    double expected = DRAWS * weights[i] / 10;
    assert_true(fabs(counts[i] - expected) <= 4 * sqrt(expected));
  }
  stoker_batch_release(batch);
}

static void test_mask_follows_its_photo_upright_or_as_stored(void **state) {
  (void)state;
  const stoker_field pair[] = {fields[0], {.name = "mask", .type = STOKER_FIELD_MASK}};
  stoker_writer *writer;
  fixture *turned = fixture_start(pair, COUNT_OF(pair), &writer);
  for (int orientation = 5; orientation <= 8; orientation++) {
    /* The same file serves as its own mask, and so does the upright image, below. */
    byte_buffer file =
        test_png_make(&(test_png){WIDTH, HEIGHT, 1, TEST_NOISE, 1, .orientation = orientation});
    fixture *alone = fixture_make(&file, 1);
    const stoker_tensor *upright;
    expect_ok(stoker_dataset_value(alone->dataset, "image", 0, &upright, &last_error));
    uint8_t gray[PIXELS];
    for (int at = 0; at < PIXELS; at++)
      gray[at] = ((uint8_t *)upright->data)[3 * at];
    stoker_value values[] = {{.data = file.data, .size = file.size},
                             {.data = file.data, .size = file.size}};
    expect_ok(stoker_writer_add(writer, "stored", values, &last_error));
    values[1] = (stoker_value){gray, sizeof gray, 0, WIDTH, HEIGHT, 1, 8};
    expect_ok(stoker_writer_add(writer, "upright", values, &last_error));
    stoker_tensor_release(upright);
    fixture_free(alone);
    buffer_free(&file);
  }
  fixture_finish(turned, writer);

  stoker_dataset_options how;
  stoker_dataset_options_init(&how, sizeof how);
  for (how.ignore_exif = 0; how.ignore_exif < 2; how.ignore_exif++) {
    fixture opened;
    expect_ok(stoker_dataset_open(turned->path, &how, &opened.dataset, &last_error));
    stoker_loader_options options = ASKING("image", "mask");
    stoker_batch *batch = first_batch(&opened, &options);
    assert_int_equal(stoker_batch_field(batch, 1)->shape[2], how.ignore_exif ? WIDTH : HEIGHT);
    assert_memory_equal(data_of(batch, 0), data_of(batch, 1), 8 * PIXELS);
    stoker_batch_release(batch);
    stoker_dataset_close(opened.dataset);
  }
  fixture_free(turned);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(test_stored_and_borrowed_records_come_back_as_they_were),
      cmocka_unit_test(test_each_view_moves_its_mask_with_its_image),
      cmocka_unit_test(test_classes_become_hot_rows),
      cmocka_unit_test(test_cutmix_weighs_labels_by_the_pixels_that_it_moves),
      cmocka_unit_test(test_records_are_drawn_by_their_weights),
      cmocka_unit_test(test_mask_follows_its_photo_upright_or_as_stored),
  };
  return cmocka_run_group_tests(tests, start, end);
}
