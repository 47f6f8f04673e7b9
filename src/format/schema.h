/* The fields that every record of a data set has. */
#ifndef STOKER_FORMAT_SCHEMA_H
#define STOKER_FORMAT_SCHEMA_H

#include "base/error.h"

typedef enum { FIELD_OTHER, FIELD_IMAGE, FIELD_MASK, FIELD_CLASS, FIELD_INTEGER } field_type;

enum { MAX_COLUMNS_SIZE = 1024 };

typedef struct {
  const char *name;
  field_type type;
  uint32_t column_at, column_size;
  const char **classes;
  size_t class_count;
} schema_field;

typedef struct {
  schema_field *fields;
  size_t field_count;
  uint32_t columns_size;
} schema;

/* The field's number, or -1. */
int schema_find(const schema *schema, const char *name);

#endif
