/* Counts what a data set's index says of its first class field and its first image field. */
#ifndef STOKER_TOOLS_CENSUS_H
#define STOKER_TOOLS_CENSUS_H

#include "format/store.h"

enum { BYTE_VALUES = 256 };

typedef struct {
  uint64_t least, most;
  double sum;
} spread;

typedef struct {
  const schema_field *label; /* NULL if there is none */
  size_t class_count;
  uint64_t *class_records;
  uint64_t unlabelled, images, turned;
  spread width, height; /* upright */
  uint64_t by_codec[BYTE_VALUES], by_kept[BYTE_VALUES];
} census;

/* The caller frees `class_records`, even after a failure. */
stoker_status census_take(store *store, census *census, stoker_error *error);

/* The first field of this type, or NULL. */
const schema_field *first_field(const schema *schema, field_type type);

#endif
