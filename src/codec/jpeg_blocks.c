#include "codec/jpeg_blocks.h"

#include <jerror.h>

#include "codec/bounds.h"

/* The library asks for one array for each component, in order. */
static jvirt_barray_ptr request_array(j_common_ptr jpeg, int pool, boolean cleared,
                                      JDIMENSION width, JDIMENSION height, JDIMENSION at_once) {
  (void)cleared;
  (void)at_once;
  jpeg_blocks *blocks = jpeg->client_data;
  if (blocks->count == MOST_COMPONENTS)
    ERREXIT(jpeg, JERR_VIRTUAL_BUG);
  block_array *array = &blocks->components[blocks->count++];
  size_t held = blocks->windowed ? WINDOW_ROWS : height;
  if (buffer_reserve(&array->memory, held * width * sizeof(JBLOCK), NULL) != STOKER_OK)
    ERREXIT1(jpeg, JERR_OUT_OF_MEMORY, 0);
  array->width = width;
  array->height = height;
  array->rows_cleared = 0;
  array->rows = jpeg->mem->alloc_small(jpeg, pool, height * sizeof(JBLOCKROW));
  for (size_t y = 0; y < height; y++)
    array->rows[y] = (JBLOCKROW)array->memory.data + y % held * width;
  return (jvirt_barray_ptr)array;
}

/* Rows are cleared as they are first used, so a file that only claims a huge size costs little. */
static JBLOCKARRAY access_array(j_common_ptr jpeg, jvirt_barray_ptr handle, JDIMENSION first,
                                JDIMENSION count, boolean writable) {
  (void)writable;
  block_array *array = (block_array *)handle;
  if (first > array->height || count > array->height - first)
    ERREXIT(jpeg, JERR_BAD_VIRTUAL_ACCESS);
  for (; array->rows_cleared < first + count; array->rows_cleared++)
    memset(array->rows[array->rows_cleared], 0, array->width * sizeof(JBLOCK));
  return array->rows + first;
}

void jpeg_blocks_attach(jpeg_blocks *blocks, j_decompress_ptr jpeg) {
  blocks->count = 0;
  blocks->windowed = !jpeg_has_multiple_scans(jpeg);
  jpeg->client_data = blocks;
  jpeg->mem->request_virt_barray = request_array;
  jpeg->mem->access_virt_barray = access_array;
}

void jpeg_blocks_trim(jpeg_blocks *blocks) {
  for (int c = 0; c < MOST_COMPONENTS; c++)
    scratch_trim(&blocks->components[c].memory);
}

void jpeg_blocks_free(jpeg_blocks *blocks) {
  for (int c = 0; c < MOST_COMPONENTS; c++)
    buffer_free(&blocks->components[c].memory);
}
