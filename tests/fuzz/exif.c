/* EXIF data, alone and as it is found in the segments of a JPEG. */
#include "codec/exif.h"
#include "codec/jpeg_segments.h"
#include "fuzz.h"

static void check_exif(byte_span exif) {
  uint8_t orientation = exif_orientation(exif), written[EXIF_ORIENTATION_SIZE];
  CHECK(orientation >= ORIENTATION_UPRIGHT && orientation <= LAST_ORIENTATION);
  exif_write_orientation(written, orientation);
  CHECK(exif_orientation((byte_span){written, sizeof written}) == orientation);
}

void fuzz_input(uint8_t *input, size_t size) {
  byte_span rest = {input, size};
  check_exif(rest);
  CHECK(jpeg_orientation(rest) <= LAST_ORIENTATION);
  for (jpeg_segment segment; jpeg_next_segment(&rest, &segment);) {
    byte_span content = segment.content;
    CHECK(!content.size || (content.data >= input && content.data + content.size <= input + size));
    check_exif(content);
  }
}

void fuzz_make_seeds(void) {
  for (int orientation = 1; orientation <= LAST_ORIENTATION; orientation++) {
    uint8_t exif[TEST_EXIF_SIZE];
    test_exif(exif, orientation);
    add_seed_in_parts((byte_span){exif, sizeof exif}, (byte_buffer){0});
    add_seed_in_parts((byte_span){0}, test_jpeg_make(&(test_jpeg){1, 1, .orientation = orientation,
                                                                  .optimised = true}));
  }
}
