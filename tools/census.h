/* Counts what a data set's index says of its labels, and of its first image and mask fields. Only
 * for a label of several classes does it read the records. */
#ifndef STOKER_TOOLS_CENSUS_H
#define STOKER_TOOLS_CENSUS_H

#include "format/store.h"

enum { BYTE_VALUES = 256 };

typedef struct {
  uint64_t least, most;
  double sum;
} spread;

typedef struct {
  const schema_field *label; /* the field of classes named "label", or the first, or NULL */
  size_t class_count;
  uint64_t *class_records;
  uint64_t unlabelled, images, masks, turned, deep; /* the last have 16 bits */
  spread width, height;                             /* upright */
  uint64_t by_codec[BYTE_VALUES], by_kept[BYTE_VALUES], by_source[BYTE_VALUES + 1]; /* from 1 on */
} census;

/* The caller frees `class_records`, even after a failure. */
stoker_status census_take(store *store, census *census, stoker_error *error);

#endif
