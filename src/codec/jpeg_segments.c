#include "codec/jpeg_segments.h"

#include "codec/exif.h"

enum { MARKER_TEM = 0x01, MARKER_RST0 = 0xD0, MARKER_PREFIX = 0xFF, LENGTH_SIZE = 2 };

/* False for a stuffed zero, for fill, and for the markers that stand alone, but for EOI. */
static bool is_of_interest(uint8_t marker) {
  return marker > MARKER_TEM && marker != MARKER_PREFIX &&
         (marker < MARKER_RST0 || marker > MARKER_SOI);
}

/* Gives `end` if there is none. */
static const uint8_t *find_marker(const uint8_t *at, const uint8_t *end) {
  for (; end - at >= MARKER_SIZE; at++) {
    at = memchr(at, MARKER_PREFIX, (size_t)(end - at) - 1);
    if (!at)
      break;
    if (is_of_interest(at[1]))
      return at;
  }
  return end;
}

bool jpeg_next_segment(byte_span *rest, jpeg_segment *segment) {
  const uint8_t *end = rest->data + rest->size, *at = find_marker(rest->data, end);
  size_t left = (size_t)(end - at);
  *rest = (byte_span){at, left};
  if (left && at[1] == MARKER_EOI) {
    *rest = (byte_span){at + MARKER_SIZE, left - MARKER_SIZE};
    return false;
  }
  const size_t head_size = MARKER_SIZE + LENGTH_SIZE;
  if (left < head_size)
    return false;
  size_t size = MARKER_SIZE + MAX(at[2] << 8 | at[3], LENGTH_SIZE);
  if (size > left)
    return false;
  *segment = (jpeg_segment){at[1], {at, size}, {at + head_size, size - head_size}};
  *rest = (byte_span){at + size, left - size};
  return true;
}

uint8_t jpeg_orientation(byte_span file) {
  jpeg_segment segment;
  while (jpeg_next_segment(&file, &segment) && segment.marker != MARKER_SOS)
    if (segment.marker == MARKER_APP1 && exif_has_name(segment.content))
      return exif_orientation(segment.content);
  return ORIENTATION_UPRIGHT;
}
