/* Takes over the arrays in which libjpeg-turbo keeps a whole image's coefficients. The library's
 * own are allocated, and so faulted in, again for each image. These keep their memory, and for a
 * file of one scan hold only the latest rows, which stay in the cache. */
#ifndef STOKER_CODEC_JPEG_BLOCKS_H
#define STOKER_CODEC_JPEG_BLOCKS_H

#include "base/buffer.h"
#include "codec/jpeg_trap.h"

enum {
  MOST_COMPONENTS = 4,
  /* The rows of blocks that a window holds: a band's four, and a row of MCUs beyond them. */
  WINDOW_ROWS = 4 + MAX_SAMP_FACTOR
};

typedef struct {
  byte_buffer memory;
  JBLOCKARRAY rows;
  JDIMENSION width, height, rows_cleared;
} block_array;

/* All zeros is unused. */
typedef struct {
  block_array components[MOST_COMPONENTS];
  int count;
  bool windowed;
} jpeg_blocks;

/* Call it between reading the header and starting. It takes the decompressor's `client_data`. */
void jpeg_blocks_attach(jpeg_blocks *blocks, j_decompress_ptr jpeg);

/* Frees what is too large to keep for the next image. */
void jpeg_blocks_trim(jpeg_blocks *blocks);
void jpeg_blocks_free(jpeg_blocks *blocks);

#endif
