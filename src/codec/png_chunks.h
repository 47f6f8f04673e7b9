/* Finds the parts of a PNG file that aren't pixels. */
#ifndef STOKER_CODEC_PNG_CHUNKS_H
#define STOKER_CODEC_PNG_CHUNKS_H

#include "base/bytes.h"

typedef struct {
  byte_span before, after; /* the file around its run of IDAT chunks */
  uint8_t orientation;
} png_outline;

/* Reads only inside `file`, which starts with the signature, whatever else is wrong with it. */
png_outline png_outline_of(byte_span file);

#endif
