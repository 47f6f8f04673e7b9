/* Packs a JPEG. If that succeeds, its crops must be those of libjpeg-turbo's whole decode, at full
 * size and reduced, and it must come back out with the same coefficients and metadata. */
#include "codec/harness.h"
#include "image_record.h"

enum { CROPS = 2, SEEDS = 400, MOST_SEED_PIXELS = 2500, MOST_SEED_SIZE = 2000 };

static void check_reduced(const stored_image *stored, byte_span file, uint8_t seed) {
  image_record record = {stored->span, .info = stored->info, .random = {seed},
                         .reduction = 1 + seed % MOST_HALVINGS};
  CHECK(record_open_memory(&record.reader, &record.bytes, 0, NULL) == STOKER_OK);
  rect crop = image_record_draw_crop(&record);
  decoded_crop got = image_record_decode(&record, &(pixel_request){0}, crop);
  CHECK(got.status == STOKER_OK);
  test_image expected = test_jpeg_decode_reduced(file, record.reduction);
  const uint8_t *pixel = got.pixels.data;
  for (size_t y = crop.y; y < (size_t)crop.y + crop.height; y++)
    for (size_t x = crop.x; x < (size_t)crop.x + crop.width; x++, pixel += got.planes)
      CHECK(memcmp(pixel, expected.rgb + (y * expected.width + x) * 3, got.planes) == 0);
  test_image_free(&expected);
  buffer_free(&got.pixels);
  record_reader_free(&record.reader);
}

void fuzz_input(uint8_t *input, size_t size) {
  byte_span file = {input + 1, size - 1};
  if (file.size < 2 || memcmp(file.data, "\xFF\xD8", 2) != 0 || !is_small_file(file))
    return;
  CHECK(harness_start(NULL) == 0);
  stored_image *stored = try_store(file, input[0] % 4 ? STOKER_STORE_FAST : STOKER_STORE_ORIGINAL);
  if (stored) {
    test_image expected = test_jpeg_decode(file);
    expect_crops(stored, &expected, CROPS, input[0]);
    check_reduced(stored, file, input[0]);
    expect_restored(stored, file);
    test_image_free(&expected);
    stored_free(stored);
  }
  harness_end(NULL);
}

void fuzz_make_seeds(void) {
  /* Rows that end where a group of tiles does, in several bands, which few changes would arrive at.
   */
  for (int32_t width = 64; width <= 256; width *= 2)
    add_seed(1, test_jpeg_make(&(test_jpeg){width, 66, .sampling = {0x22}, .quality = 20}));
  for (uint64_t seed = 0; seed < SEEDS; seed++) {
    test_case drawn = test_case_make(seed);
    if (drawn.recipe.width * drawn.recipe.height <= MOST_SEED_PIXELS &&
        drawn.file.size <= MOST_SEED_SIZE)
      add_seed((uint8_t)seed, test_jpeg_make(&drawn.recipe));
    test_case_free(&drawn);
  }
}
