#include "variety.h"

#include <stdio.h>

#include "codec/other_files.h"

enum { WIDTH = 40, HEIGHT = 24, SHARD_SIZE = 8 << 10 };

static byte_buffer images[VARIETY_RECORDS], mask;

int variety_make_files(void **state) {
  (void)state;
  const byte_buffer made[VARIETY_RECORDS] = {
      test_jpeg_make(&(test_jpeg){WIDTH, HEIGHT, .sampling = {0x22}}),
      test_jpeg_make(&(test_jpeg){WIDTH, HEIGHT, .progressive = true, .orientation = 3}),
      test_jpeg_make(&(test_jpeg){WIDTH, HEIGHT, .colour = TEST_CMYK}),
      test_png_make(&(test_png){WIDTH, HEIGHT, .content = TEST_NOISE}),
      test_png_make(&(test_png){WIDTH, HEIGHT, .bits = 16, .channels = 4, .interlaced = true}),
      test_png_make(&(test_png){WIDTH, HEIGHT, .palette = true}),
      test_jpeg_make(&(test_jpeg){WIDTH, HEIGHT, .colour = TEST_GRAY}),
      /* Lossy, since libwebp 1.2 crashes if an allocation fails in its lossless decoder. */
      webp_make(WIDTH, HEIGHT, false, 80)};
  memcpy(images, made, sizeof made);
  mask = test_png_make(&(test_png){WIDTH, HEIGHT, .channels = 1});
  return 0;
}

int variety_free_files(void **state) {
  (void)state;
  for (int i = 0; i < VARIETY_RECORDS; i++)
    buffer_free(&images[i]);
  buffer_free(&mask);
  return 0;
}

static const char *const classes[] = {"ash", "birch"};
static const stoker_field fields[] = {
    {"image", STOKER_FIELD_IMAGE, .channels = 3},
    {"mask", STOKER_FIELD_MASK, .dtype = STOKER_DTYPE_UINT8},
    {"label", STOKER_FIELD_CLASS, .classes = classes, .class_count = COUNT_OF(classes)},
    {"tags", STOKER_FIELD_CLASSES, .classes = classes, .class_count = COUNT_OF(classes)},
    {"age", STOKER_FIELD_ARRAY, .dtype = STOKER_DTYPE_FLOAT32},
    {.name = "caption", .type = STOKER_FIELD_TEXT}};

static stoker_status add_records(stoker_writer *writer) {
  for (uint32_t i = 0; i < VARIETY_RECORDS; i++) {
    char key[16];
    snprintf(key, sizeof key, "record-%u", i);
    uint32_t tag = i % 2;
    float age = (float)i;
    const stoker_value values[] = {{.data = images[i].data, .size = images[i].size},
                                   {.data = mask.data, .size = mask.size},
                                   {.data = key, .size = strlen(key)},
                                   {.data = &tag, .size = sizeof tag},
                                   {.data = &age, .size = sizeof age},
                                   {.data = key, .size = strlen(key)}};
    TRY(stoker_writer_add(writer, key, values, &last_error));
  }
  return stoker_writer_commit(writer, &last_error);
}

stoker_status variety_write(const char *out, const stoker_pack_options *options) {
  stoker_pack_options chosen;
  stoker_pack_options_init(&chosen, sizeof chosen);
  chosen = options ? *options : chosen;
  chosen.shard_size = SHARD_SIZE;
  stoker_writer *writer;
  TRY(stoker_writer_open(out, fields, COUNT_OF(fields), &chosen, &writer, &last_error));
  stoker_status status = add_records(writer);
  stoker_writer_close(writer);
  return status;
}
