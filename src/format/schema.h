/* The fields that every record of a data set has. */
#ifndef STOKER_FORMAT_SCHEMA_H
#define STOKER_FORMAT_SCHEMA_H

#include "base/buffer.h"

typedef enum { FIELD_OTHER, FIELD_IMAGE, FIELD_MASK, FIELD_CLASS, FIELD_INTEGER } field_type;

enum { MAX_COLUMNS_SIZE = 1024 };

typedef struct {
  const char *name;
  field_type type;
  uint32_t column_at, column_size;
  const char **classes;
  size_t class_count;
  const char *type_name;
  struct json_t *class_numbers; /* an object from name to place. NULL in a type without classes */
} schema_field;

typedef struct {
  schema_field *fields;
  size_t field_count;
  uint32_t columns_size;
  struct json_t *json; /* the array of fields, which owns the strings */
} schema;

/* The fields of a packed folder, by number. */
enum { FOLDER_IMAGE_FIELD, FOLDER_LABEL_FIELD };

/* Reads `requires` and `fields` of a manifest or a description. These two leave the schema all
 * zeros if they fail. */
stoker_status schema_from_json(struct json_t *object, schema *schema, stoker_error *error);
stoker_status schema_from_description(byte_span description, schema *schema, stoker_error *error);

/* Makes the schema of a packed folder. The names must be distinct, and UTF-8. */
stoker_status schema_for_folder(const char *const *classes, size_t class_count, schema *schema,
                                stoker_error *error);

/* Appends a shard's description. */
stoker_status schema_describe(const schema *schema, byte_buffer *description, stoker_error *error);

void schema_free(schema *schema);

/* The place of a class in the field's list, or -1. */
int64_t schema_find_class(const schema_field *field, const char *name);

/* The field's number, or -1. */
int schema_find(const schema *schema, const char *name);

#endif
