#include "image_record.h"

#include <stdlib.h>

#include "codec/encoder.h"
#include "dsp/dsp.h"
#include "mend.h"
#include "support/cases.h"

enum { WIDEST_CROP = 160, TALLEST_CROP = 48 };

bool image_record_open(image_record *record, uint8_t *input, size_t size) {
  record_setting setting = {sizeof(image_info), .fits_lengths = input[0] != UINT8_MAX};
  *record = (image_record){.bytes = {input + 1, mend_record(input + 1, size - 1, setting)},
                           .random = {input[0]}};
  stoker_status status =
      record_open_memory(&record->reader, &record->bytes, sizeof(image_info), NULL);
  CHECK(status == STOKER_OK || status == STOKER_ERROR_CORRUPT ||
        status == STOKER_ERROR_UNSUPPORTED);
  if (status != STOKER_OK)
    return false;
  record->info = image_info_load(record_stored_columns(&record->reader));
  if (input[0] > INT8_MAX &&
      (record->info.codec == CODEC_TILES || record->info.codec == CODEC_JPEG))
    record->reduction = 1 + input[0] % MOST_HALVINGS;
  return image_size_is_valid(record->info.width, record->info.height);
}

rect image_record_whole(const image_record *record) {
  return (rect){0, 0, (int32_t)divide_up(record->info.width, 1 << record->reduction),
                (int32_t)divide_up(record->info.height, 1 << record->reduction)};
}

rect image_record_draw_crop(image_record *record) {
  rect whole = image_record_whole(record);
  rect crop = test_draw_crop(&record->random, whole.width, whole.height);
  crop.width = MIN(crop.width, WIDEST_CROP);
  crop.height = MIN(crop.height, TALLEST_CROP);
  return crop;
}

static stoker_status read_rows(image_decoder *decoder, rect crop, decoded_crop *decoded) {
  size_t stride = (size_t)crop.width + ROW_SLACK, planes = decoded->planes;
  decoded->pixels.size = planes * crop.width * crop.height;
  uint8_t *to = decoded->pixels.data = test_allocate(decoded->pixels.size);
  uint8_t *row = test_allocate(planes * stride);
  stoker_status status = STOKER_OK;
  for (int32_t y = 0; y < crop.height && status == STOKER_OK; y++) {
    status = image_decoder_row(decoder, row, stride, &decoded->error);
    for (int32_t x = 0; x < crop.width; x++)
      for (size_t plane = 0; plane < planes; plane++)
        *to++ = row[plane * stride + x];
  }
  free(row);
  return status;
}

decoded_crop image_record_decode(image_record *record, const pixel_request *request, rect crop) {
  /* A decoder that was used before would have spare memory, in which ASan sees no overrun. */
  image_decoder *decoder = image_decoder_create();
  pixel_request reduced = *request;
  reduced.reduction = record->reduction;
  image_decoder_ask(decoder, &reduced);
  decoded_crop decoded = {0};
  decoded.status = image_decoder_start(decoder, &record->reader, 0, &record->info, crop,
                                       &decoded.planes, &decoded.error);
  if (decoded.status == STOKER_OK)
    decoded.status = read_rows(decoder, crop, &decoded);
  image_decoder_destroy(decoder);
  return decoded;
}

void add_record_seed(byte_buffer file, stoker_store how) {
  static uint8_t count;
  image_encoder *encoder = image_encoder_create();
  record_builder builder = {0};
  image_info info;
  byte_buffer record = {0};
  CHECK(record_begin(&builder, "k", sizeof info, NULL) == STOKER_OK);
  stoker_value value = {.data = file.data, .size = file.size};
  CHECK(image_encode_value(encoder, &value, how, &builder, 0, &info, NULL) == STOKER_OK);
  memcpy(record_columns(&builder), &info, sizeof info);
  CHECK(record_seal_in_memory(&builder, &record, NULL) == STOKER_OK);
  add_seed((uint8_t)random_mix(count++), record);
  record_builder_free(&builder);
  image_encoder_destroy(encoder);
  buffer_free(&file);
}

void add_tiles_seeds(void) {
  static const uint8_t samplings[] = {0x11, 0x21, 0x22, 0x12, 0x41, 0x11};
  static const test_jpeg shapes[] = {{3, 3, .content = TEST_NOISE},
                                     {140, 9, .quality = 30},
                                     {128, 35, .quality = 10},
                                     {35, 35, .content = TEST_NOISE, .quality = 10},
                                     {20, 9, .content = TEST_AT_LIMIT, .wide_tables = true}};
  for (size_t i = 0; i < COUNT_OF(samplings) * COUNT_OF(shapes); i++) {
    test_jpeg jpeg = shapes[i / COUNT_OF(samplings)];
    jpeg.seed = i;
    jpeg.sampling[0] = samplings[i % COUNT_OF(samplings)];
    jpeg.colour = i % COUNT_OF(samplings) ? TEST_YCBCR : TEST_GRAY;
    jpeg.orientation = (int)(i % 3);
    jpeg.progressive = i % 5 == 0;
    add_record_seed(test_jpeg_make(&jpeg), STOKER_STORE_FAST);
  }
}
