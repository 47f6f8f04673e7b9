#include "codec/png_chunks.h"

#include "codec/exif.h"

enum { SIGNATURE_SIZE = 8, TYPE_AT = 4, CONTENT_AT = 8, FRAME_SIZE = 12 };

static bool has_type(const uint8_t *chunk, const char type[4]) {
  return memcmp(chunk + TYPE_AT, type, 4) == 0;
}

png_outline png_outline_of(byte_span file) {
  size_t start = 0, end = 0, size;
  uint8_t orientation = 0;
  for (size_t at = SIGNATURE_SIZE; at + FRAME_SIZE <= file.size; at += FRAME_SIZE + size) {
    const uint8_t *chunk = file.data + at;
    size = __builtin_bswap32(load_u32(chunk));
    if (size > file.size - at - FRAME_SIZE || has_type(chunk, "IEND"))
      break;
    if (has_type(chunk, "eXIf") && !orientation)
      orientation = exif_orientation((byte_span){chunk + CONTENT_AT, size});
    if (has_type(chunk, "IDAT") && (!start || at == end)) {
      start = start ? start : at;
      end = at + FRAME_SIZE + size;
    }
  }
  return (png_outline){{file.data, start},
                       {file.data + end, file.size - end},
                       orientation ? orientation : ORIENTATION_UPRIGHT};
}
