#ifndef STOKER_CODEC_RECT_H
#define STOKER_CODEC_RECT_H

#include <stdint.h>

typedef struct {
  int32_t x, y, width, height;
} rect;

#endif
