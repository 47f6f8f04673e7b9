/* Walks over a JPEG's marker segments, finding them as libjpeg-turbo does. The library can save
 * segments itself, but copies each one, and in quadratic time. */
#ifndef STOKER_CODEC_JPEG_SEGMENTS_H
#define STOKER_CODEC_JPEG_SEGMENTS_H

#include <stdbool.h>

#include "base/bytes.h"

enum {
  MARKER_SIZE = 2,
  MARKER_SOF0 = 0xC0,
  MARKER_SOI = 0xD8,
  MARKER_EOI = 0xD9,
  MARKER_SOS = 0xDA,
  MARKER_APP0 = 0xE0,
  MARKER_APP1 = 0xE1,
  MARKER_APP15 = 0xEF,
  MARKER_COM = 0xFE
};

typedef struct {
  uint8_t marker;
  byte_span whole;   /* with its marker and length */
  byte_span content; /* without */
} jpeg_segment;

/* Takes the next segment off `rest`, which starts as the whole file. When there is none, `rest` is
 * what follows the end marker, or else a last segment that is cut short, or else empty. */
bool jpeg_next_segment(byte_span *rest, jpeg_segment *segment);

/* By the first EXIF segment before the first scan. */
uint8_t jpeg_orientation(byte_span file);

#endif
