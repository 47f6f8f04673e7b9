/* The fields that every record of a data set has. */
#ifndef STOKER_FORMAT_SCHEMA_H
#define STOKER_FORMAT_SCHEMA_H

#include <stdbool.h>

#include "base/buffer.h"

/* The same numbers as stoker_field_type. */
typedef enum {
  FIELD_OTHER,
  FIELD_IMAGE,
  FIELD_MASK,
  FIELD_CLASS,
  FIELD_INTEGER,
  FIELD_CLASSES,
  FIELD_ARRAY,
  FIELD_TEXT,
  FIELD_BYTES
} field_type;

enum { MAX_COLUMNS_SIZE = 1024 };

typedef struct {
  const char *name;
  field_type type;
  uint32_t column_at, column_size;
  const char **classes;
  size_t class_count;
  const char *type_name;
  struct json_t *class_numbers; /* an object from name to place. NULL in a type without classes */
  stoker_field view;            /* with an image's channels and a mask's dtype filled in */
} schema_field;

typedef struct {
  schema_field *fields;
  size_t field_count;
  uint32_t columns_size;
  size_t growth; /* no less than the bytes that schema_add_class has added to its description */
  struct json_t *json;    /* the array of fields, which owns the strings */
  struct json_t *numbers; /* an object from a field's name to its number */
} schema;

/* Reads `requires` and `fields` of a manifest or a description. These two leave the schema all
 * zeros if they fail. */
stoker_status schema_from_json(struct json_t *object, schema *schema, stoker_error *error);
stoker_status schema_from_description(byte_span description, schema *schema, stoker_error *error);

/* Copies a caller's fields. What is wrong with them is STOKER_ERROR_ARGUMENT. */
stoker_status schema_from_fields(const stoker_field *fields, size_t field_count, schema *schema,
                                 stoker_error *error);

/* Fails with STOKER_ERROR_UNSUPPORTED if the field of this name can't have that many classes. */
stoker_status check_class_count(const char *field, size_t count, stoker_error *error);

/* Gives the place of the class with this name, which joins the end of the list if it is new. */
stoker_status schema_add_class(schema *schema, size_t field, const char *name, int64_t *place,
                               stoker_error *error);

/* Whether they agree in all but their classes. */
bool schema_fields_match(const schema_field *a, const schema_field *b);
bool schemas_match(const schema *a, const schema *b);

/* Whether a shard with the fields `own` may belong to a data set with `common`: they match, but
 * that a uint8 mask may be under a uint16 one. */
bool schema_fits(const schema *own, const schema *common);

/* Appends a shard's description. */
stoker_status schema_describe(const schema *schema, byte_buffer *description, stoker_error *error);

void schema_free(schema *schema);

/* The place of a class in the field's list, or -1. */
int64_t schema_find_class(const schema_field *field, const char *name);

/* The field's number, or -1. */
int schema_find(const schema *schema, const char *name);

/* Writes the type with its members, such as "array of float32 [-1, 4]". */
void schema_field_form(const schema_field *field, char *text, size_t size);

/* The first field of this type, or NULL. */
const schema_field *schema_first(const schema *schema, field_type type);

#endif
