/* An image file of any format, packed as an image or as a mask. What is accepted must decode. */
#include <zlib.h>

#include "codec/encoder.h"
#include "codec/other_files.h"
#include "image_record.h"
#include "sources.h"

enum { AS_IMAGE, AS_MASK };
enum { PNG_SIGNATURE_SIZE = 8, WORD = 4, PNG_CHUNK_FRAME = 3 * WORD };

static void mend_png(uint8_t *file, size_t size) {
  if (size < PNG_SIGNATURE_SIZE || memcmp(file, "\x89PNG", WORD) != 0)
    return;
  for (size_t at = PNG_SIGNATURE_SIZE; size - at >= PNG_CHUNK_FRAME;) {
    size_t length = __builtin_bswap32(load_u32(file + at));
    if (length > size - at - PNG_CHUNK_FRAME)
      return;
    uint32_t crc = crc32_z(0, file + at + WORD, WORD + length);
    at += PNG_CHUNK_FRAME + length;
    store_u32(file + at - WORD, __builtin_bswap32(crc));
  }
}

static void check_decodes(record_builder *builder, image_info info, bool is_mask) {
  byte_buffer bytes = {0};
  CHECK(record_seal_in_memory(builder, &bytes, NULL) == STOKER_OK);
  image_record record = {.bytes = test_span(bytes), .info = info};
  CHECK(record_open_memory(&record.reader, &record.bytes, 0, NULL) == STOKER_OK);
  decoded_crop whole = image_record_decode(&record, &(pixel_request){.is_mask = is_mask},
                                           image_record_whole(&record));
  CHECK(whole.status == STOKER_OK);
  buffer_free(&whole.pixels);
  record_reader_free(&record.reader);
  buffer_free(&bytes);
}

void try_image(int way, uint8_t *file, size_t size) {
  mend_png(file, size);
  if (!is_small_file((byte_span){file, size}))
    return;
  image_encoder *encoder = image_encoder_create();
  record_builder builder = {0};
  image_info info;
  stoker_value value = {.data = file, .size = size};
  CHECK(record_begin(&builder, "k", 0, NULL) == STOKER_OK);
  stoker_status status =
      way == AS_MASK
          ? mask_encode_value(encoder, &value, STOKER_STORE_FAST, &(mask_target){0}, &builder, 0,
                              &info, NULL)
          : image_encode_value(encoder, &value, STOKER_STORE_FAST, &builder, 0, &info, NULL);
  CHECK(status == STOKER_OK || status == STOKER_ERROR_SOURCE);
  if (status == STOKER_OK)
    check_decodes(&builder, info, way == AS_MASK);
  record_builder_free(&builder);
  image_encoder_destroy(encoder);
}

void add_image_seeds(uint8_t first) {
  for (int way = 0; way < IMAGE_WAYS; way++) {
    for (int kind = 0; kind < OTHER_KINDS; kind++)
      add_seed(first + way, other_file_make(kind));
    add_seed(first + way, test_png_make(&(test_png){9, 7, .palette = true, .orientation = 6}));
    add_seed(first + way, test_png_make(&(test_png){5, 4, .bits = 16, .interlaced = true}));
    add_seed(first + way, test_png_make(&(test_png){9, 7, .channels = 1, .bits = 2}));
  }
}
