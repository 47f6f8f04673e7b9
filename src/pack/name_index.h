/* Finds a file by a name that may lack folders or an extension, have more folders in front, use
 * backslashes, or differ in letter case. All zeros is an empty index. */
#ifndef STOKER_PACK_NAME_INDEX_H
#define STOKER_PACK_NAME_INDEX_H

#include "base/buffer.h"

typedef struct {
  byte_buffer entries;
} name_index;

/* Adds the file `item`, to be known by the first `length` bytes of its path, which must last. */
stoker_status name_index_add(name_index *index, const char *path, size_t length, size_t item,
                             stoker_error *error);

/* Call it after the last is added. */
void name_index_finish(name_index *index);

typedef struct {
  int quality;        /* 0 if no file fits, and greater as it fits better */
  size_t item, rival; /* they differ if two files fit equally well */
  byte_span outer;    /* the folder that the name has in front of the file's whole path, if any */
} name_match;

name_match name_index_find(const name_index *index, const char *name);

void name_index_free(name_index *index);

#endif
