/* Finds a file by a name that may lack folders or an extension, have more folders in front, use
 * backslashes, or differ in letter case or in how accents are encoded. All zeros is an empty index.
 */
#ifndef STOKER_PACK_NAME_INDEX_H
#define STOKER_PACK_NAME_INDEX_H

#include "base/buffer.h"
#include "pack/file_names.h"

/* A bit for each split_kind. */
typedef unsigned split_set;
enum { SPLIT_KINDS = SPLIT_TEST + 1, ALL_SPLITS = (1 << SPLIT_KINDS) - 1 };

static inline split_set only_split(split_kind kind) {
  return 1U << kind;
}

/* The split that the first such folder in the path mentions. */
split_kind split_of_path(const char *path);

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
  split_set splits;   /* of the files that fit, however well */
} name_match;

/* Among the files of these splits. */
name_match name_index_find(const name_index *index, const char *name, split_set splits);

void name_index_free(name_index *index);

#endif
