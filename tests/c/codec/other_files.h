/* Makes files of the formats other than JPEG and PNG. Free them with buffer_free. */
#ifndef STOKER_TESTS_CODEC_OTHER_FILES_H
#define STOKER_TESTS_CODEC_OTHER_FILES_H

#include "support/images.h"

enum { OTHER_WIDTH = 19, OTHER_HEIGHT = 11, OTHER_KINDS = 27 };

/* One of many kinds, all of that size. */
byte_buffer other_file_make(int kind);

/* `quality` 0 is lossless. */
byte_buffer webp_make(int32_t width, int32_t height, bool has_alpha, float quality);

#endif
