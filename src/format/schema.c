#include "format/schema.h"

#include <stdlib.h>

#include "format/image_info.h"
#include "format/json.h"

enum { MAX_FIELDS = UINT16_MAX };

typedef struct {
  const char *name;
  field_type type;
  uint32_t column_size;
  bool has_classes;
} known_type;

static const known_type KNOWN_TYPES[] = {
    {"image", FIELD_IMAGE, sizeof(image_info), false},
    {"mask", FIELD_MASK, sizeof(image_info), false},
    {"class", FIELD_CLASS, sizeof(int64_t), true},
    {"integer", FIELD_INTEGER, sizeof(int64_t), false},
    {"classes", FIELD_OTHER, 0, true},
};

static const known_type *find_type(const char *name) {
  for (size_t i = 0; i < COUNT_OF(KNOWN_TYPES); i++)
    if (strcmp(KNOWN_TYPES[i].name, name) == 0)
      return &KNOWN_TYPES[i];
  return NULL;
}

static stoker_status read_classes(const json_t *names, schema_field *field, stoker_error *error) {
  if (!json_is_array(names))
    return FAIL(error, STOKER_ERROR_CORRUPT, "the field \"%s\" has no list of classes",
                field->name);
  field->classes = calloc(json_array_size(names) + 1, sizeof *field->classes);
  field->class_numbers = json_object();
  if (!field->classes || !field->class_numbers)
    return FAIL_MEMORY(error);
  for (size_t i = 0; i < json_array_size(names); i++) {
    const char *name = json_string_value(json_array_get(names, i));
    if (!name)
      return FAIL(error, STOKER_ERROR_CORRUPT, "the name of class %zu is not text", i);
    if (schema_find_class(field, name) >= 0)
      return FAIL(error, STOKER_ERROR_CORRUPT, "two classes are named \"%s\"", name);
    if (json_object_set_new_nocheck(field->class_numbers, name, json_integer((json_int_t)i)))
      return FAIL_MEMORY(error);
    field->classes[field->class_count++] = name;
  }
  return STOKER_OK;
}

static stoker_status add_field(const json_t *object, schema *schema, stoker_error *error) {
  const char *name = json_string_value(json_object_get(object, "name"));
  const char *type_name = json_string_value(json_object_get(object, "type"));
  uint64_t column_size;
  if (!name || !type_name || !member_count(object, "column", UINT32_MAX, &column_size))
    return FAIL(error, STOKER_ERROR_CORRUPT, "field %zu lacks its name, type or column",
                schema->field_count);
  if (schema_find(schema, name) >= 0)
    return FAIL(error, STOKER_ERROR_CORRUPT, "two fields are named \"%s\"", name);
  const known_type *known = find_type(type_name);
  if (known && known->column_size != column_size)
    return FAIL(error, STOKER_ERROR_CORRUPT, "the field \"%s\" has the wrong column size", name);
  if (column_size > MAX_COLUMNS_SIZE - schema->columns_size)
    return FAIL(error, STOKER_ERROR_CORRUPT, "the columns take over %d bytes", MAX_COLUMNS_SIZE);

  schema_field *field = &schema->fields[schema->field_count++];
  *field = (schema_field){.name = name,
                          .type = known ? known->type : FIELD_OTHER,
                          .type_name = type_name,
                          .column_at = schema->columns_size,
                          .column_size = column_size};
  schema->columns_size += column_size;
  if (known && known->has_classes)
    return read_classes(json_object_get(object, "classes"), field, error);
  return STOKER_OK;
}

static stoker_status check_requirements(const json_t *features, stoker_error *error) {
  if (json_is_array(features) && json_array_size(features) == 0)
    return STOKER_OK;
  const char *name = json_string_value(json_array_get(features, 0));
  if (!name)
    return FAIL(error, STOKER_ERROR_CORRUPT, "`requires` is not a list of names");
  return FAIL(error, STOKER_ERROR_UNSUPPORTED,
              "it requires the feature \"%s\", which Stoker " STOKER_VERSION
              " doesn't have. Upgrade Stoker.",
              name);
}

stoker_status schema_from_json(json_t *object, schema *schema, stoker_error *error) {
  memset(schema, 0, sizeof *schema);
  TRY(check_requirements(json_object_get(object, "requires"), error));
  json_t *fields = json_object_get(object, "fields");
  size_t count = json_array_size(fields);
  if (count == 0 || count > MAX_FIELDS)
    return FAIL(error, STOKER_ERROR_CORRUPT, "`fields` is not a list of 1 to %d", MAX_FIELDS);
  if (!(schema->fields = calloc(count, sizeof *schema->fields)))
    return FAIL_MEMORY(error);
  schema->json = json_incref(fields);
  stoker_status status = STOKER_OK;
  for (size_t i = 0; i < count && status == STOKER_OK; i++)
    status = add_field(json_array_get(fields, i), schema, error);
  if (status != STOKER_OK)
    schema_free(schema);
  return status;
}

stoker_status schema_from_description(byte_span description, schema *schema, stoker_error *error) {
  memset(schema, 0, sizeof *schema);
  json_t *object;
  TRY(parse_json_object(description, &object, error));
  stoker_status status = schema_from_json(object, schema, error);
  json_decref(object);
  return status;
}

static stoker_status append_class(json_t *names, const char *name, stoker_error *error) {
  json_error_t failure;
  json_t *text = json_pack_ex(&failure, 0, "s", name);
  if (!text && (!name || json_error_code(&failure) == json_error_invalid_utf8))
    return FAIL(error, STOKER_ERROR_ARGUMENT, "the name of class %zu is not UTF-8 text",
                json_array_size(names));
  return json_array_append_new(names, text) ? FAIL_MEMORY(error) : STOKER_OK;
}

stoker_status schema_for_folder(const char *const *classes, size_t class_count, schema *schema,
                                stoker_error *error) {
  memset(schema, 0, sizeof *schema);
  json_t *names = json_array();
  json_t *object =
      json_pack("{s[], s[{ss, ss, si}, {ss, ss, si, sO}]}", "requires", "fields", //
                "name", "image", "type", "image", "column", (int)sizeof(image_info), "name",
                "label", "type", "class", "column", (int)sizeof(int64_t), "classes", names);
  stoker_status status = object ? STOKER_OK : FAIL_MEMORY(error);
  for (size_t i = 0; i < class_count && status == STOKER_OK; i++)
    status = append_class(names, classes[i], error);
  if (status == STOKER_OK)
    status = schema_from_json(object, schema, error);
  json_decref(object);
  json_decref(names);
  return status == STOKER_ERROR_CORRUPT ? STOKER_ERROR_ARGUMENT : status;
}

stoker_status schema_describe(const schema *schema, byte_buffer *description, stoker_error *error) {
  return append_json(description, json_pack("{s[], sO}", "requires", "fields", schema->json),
                     error);
}

void schema_free(schema *schema) {
  for (size_t i = 0; i < schema->field_count; i++) {
    free(schema->fields[i].classes);
    json_decref(schema->fields[i].class_numbers);
  }
  free(schema->fields);
  json_decref(schema->json);
  memset(schema, 0, sizeof *schema);
}

int64_t schema_find_class(const schema_field *field, const char *name) {
  const json_t *number = json_object_get(field->class_numbers, name);
  return number ? json_integer_value(number) : -1;
}

int schema_find(const schema *schema, const char *name) {
  for (size_t i = 0; i < schema->field_count; i++)
    if (strcmp(schema->fields[i].name, name) == 0)
      return (int)i;
  return -1;
}
