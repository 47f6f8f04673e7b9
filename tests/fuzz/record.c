/* A record's head, and the reader of each codec, under checksums that hold. */
#include "codec/other_files.h"
#include "codec/restore.h"
#include "codec/stored.h"
#include "image_record.h"

static const pixel_request REQUESTS[] = {{.channels = 3},
                                         {.channels = 1},
                                         {.channels = 4},
                                         {.channels = 1, .is_mask = true},
                                         {.channels = 2, .is_mask = true},
                                         {.channels = 3, .value_min = 100, .value_max = 4000}};

static void check_status(stoker_status status) {
  CHECK(status == STOKER_OK || status == STOKER_ERROR_CORRUPT ||
        status == STOKER_ERROR_UNSUPPORTED);
}

/* A crop is a part of the whole, and fails only if the whole does. */
static void check_against_whole(image_record *record, const pixel_request *request, rect crop,
                                const decoded_crop *part) {
  rect all = image_record_whole(record);
  decoded_crop whole = image_record_decode(record, request, all);
  check_status(whole.status);
  for (size_t y = 0; whole.status == STOKER_OK && y < (size_t)crop.height; y++) {
    size_t planes = whole.planes, row_size = planes * crop.width;
    CHECK(part->status == STOKER_OK && part->planes == whole.planes);
    CHECK(memcmp(part->pixels.data + y * row_size,
                 whole.pixels.data + ((crop.y + y) * all.width + crop.x) * planes, row_size) == 0);
  }
  buffer_free(&whole.pixels);
}

static void check_image(image_record *record) {
  /* A kept file is decoded from its top, wherever the crop is. */
  bool is_small = is_small_image(record->info.width, record->info.height);
  if (!is_small && codec_is_file(record->info.codec))
    return;
  const pixel_request *request = &REQUESTS[random_below(&record->random, COUNT_OF(REQUESTS))];
  rect crop = image_record_draw_crop(record);
  decoded_crop part = image_record_decode(record, request, crop);
  check_status(part.status);
  /* What libjpeg-turbo makes of damaged data depends on what it skips. The packer refuses those. */
  if (is_small && record->info.codec != CODEC_JPEG)
    check_against_whole(record, request, crop, &part);
  buffer_free(&part.pixels);

  byte_buffer file = {0};
  if (is_small)
    check_status(image_restore(&record->reader, 0, &record->info, &file, NULL));
  buffer_free(&file);
}

void fuzz_input(uint8_t *input, size_t size) {
  image_record record;
  if (image_record_open(&record, input, size)) {
    CHECK(record_check_chunks(&record.reader, NULL) == STOKER_OK);
    check_image(&record);
  }
  record_reader_free(&record.reader);
}

void fuzz_make_seeds(void) {
  static const test_png pngs[] = {{9, 7, .orientation = 6},
                                  {20, 15, .content = TEST_FLAT, .palette = true, .bits = 4},
                                  {9, 5, .channels = 1, .bits = 1},
                                  {5, 5, .channels = 2, .bits = 16, .interlaced = true},
                                  {30, 70, .content = TEST_FLAT, .channels = 4}};
  static const test_jpeg jpegs[] = {{20, 20, .sampling = {0x22}, .optimised = true},
                                    {9, 9, .colour = TEST_GRAY, .progressive = true},
                                    {9, 9, .colour = TEST_CMYK, .arithmetic = true}};
  add_tiles_seeds();
  for (size_t i = 0; i < 2 * COUNT_OF(pngs); i++)
    add_record_seed(test_png_make(&pngs[i / 2]), (stoker_store)(i % 2));
  for (size_t i = 0; i < COUNT_OF(jpegs); i++)
    add_record_seed(test_jpeg_make(&jpegs[i]), STOKER_STORE_ORIGINAL);
  for (int kind = 0; kind < OTHER_KINDS; kind++)
    add_record_seed(other_file_make(kind), STOKER_STORE_FAST);
}
