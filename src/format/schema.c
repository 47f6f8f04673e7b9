#include "format/schema.h"

#include <inttypes.h>
#include <stdlib.h>

#include "format/element.h"
#include "format/image_info.h"
#include "format/json.h"

enum { MAX_FIELDS = UINT16_MAX, MAX_CLASSES = 2500000, DEFAULT_CHANNELS = 3 };

_Static_assert((int)FIELD_BYTES == (int)STOKER_FIELD_BYTES, "the two enums have the same numbers");

static const struct {
  const char *name;
  uint32_t column_size;
} TYPES[] = {
    [FIELD_IMAGE] = {"image", sizeof(image_info)},
    [FIELD_MASK] = {"mask", sizeof(image_info)},
    [FIELD_CLASS] = {"class", sizeof(int64_t)},
    [FIELD_INTEGER] = {"integer", sizeof(int64_t)},
    [FIELD_CLASSES] = {"classes", 0},
    [FIELD_ARRAY] = {"array", 0},
    [FIELD_TEXT] = {"text", 0},
    [FIELD_BYTES] = {"bytes", 0},
};

static field_type find_type(const char *name) {
  for (size_t type = FIELD_IMAGE; type < COUNT_OF(TYPES); type++)
    if (strcmp(TYPES[type].name, name) == 0)
      return (field_type)type;
  return FIELD_OTHER;
}

/* ---- From JSON ---- */

#define MALFORMED(error, field, cause)                                                             \
  FAIL(error, STOKER_ERROR_CORRUPT, "the field \"%s\" " cause, (field)->name)

stoker_status check_class_count(const char *field, size_t count, stoker_error *error) {
  if (count <= MAX_CLASSES)
    return STOKER_OK;
  return FAIL(error, STOKER_ERROR_UNSUPPORTED,
              "the field \"%s\" has over %d classes, which is the limit. Store such labels as "
              "integers or as text.",
              field, MAX_CLASSES);
}

/* `name` must last as long as the field. The list doubles whenever its length is a power of two. */
static stoker_status list_class(schema_field *field, const char *name, stoker_error *error) {
  size_t count = field->class_count;
  if (count && (count & (count - 1)) == 0) {
    const char **classes = reallocarray(field->classes, 2 * count, sizeof *classes);
    if (!classes)
      return FAIL_MEMORY(error);
    field->view.classes = field->classes = classes;
  }
  if (json_object_set_new_nocheck(field->class_numbers, name, json_integer((json_int_t)count)))
    return FAIL_MEMORY(error);
  field->classes[count] = name;
  field->view.class_count = ++field->class_count;
  return STOKER_OK;
}

static stoker_status read_classes(const json_t *names, schema_field *field, stoker_error *error) {
  if (!json_is_array(names))
    return MALFORMED(error, field, "has no list of classes");
  TRY(check_class_count(field->name, json_array_size(names), error));
  field->view.classes = field->classes = calloc(1, sizeof *field->classes);
  field->class_numbers = json_object();
  if (!field->classes || !field->class_numbers)
    return FAIL_MEMORY(error);
  for (size_t i = 0; i < json_array_size(names); i++) {
    const char *name = json_string_value(json_array_get(names, i));
    if (!name)
      return FAIL(error, STOKER_ERROR_CORRUPT, "the name of class %zu is not text", i);
    if (schema_find_class(field, name) >= 0)
      return FAIL(error, STOKER_ERROR_CORRUPT, "two classes are named \"%s\"", name);
    TRY(list_class(field, name, error));
  }
  return STOKER_OK;
}

static stoker_status read_channels(const json_t *channels, schema_field *field,
                                   stoker_error *error) {
  json_int_t count = channels ? json_integer_value(channels) : DEFAULT_CHANNELS;
  if (count != 1 && count != 3 && count != 4)
    return MALFORMED(error, field, "must have 1, 3 or 4 channels");
  field->view.channels = (int32_t)count;
  return STOKER_OK;
}

static stoker_status read_mask_dtype(const json_t *name, schema_field *field, stoker_error *error) {
  field->view.dtype = name ? element_find(json_string_value(name)) : STOKER_DTYPE_UINT8;
  if (field->view.dtype != STOKER_DTYPE_UINT8 && field->view.dtype != STOKER_DTYPE_UINT16)
    return MALFORMED(error, field, "is a mask, so its dtype must be uint8 or uint16");
  return STOKER_OK;
}

static stoker_status read_array(const json_t *object, schema_field *field, stoker_error *error) {
  stoker_field *view = &field->view;
  const json_t *shape = json_object_get(object, "shape");
  if (!(view->dtype = element_find(json_string_value(json_object_get(object, "dtype")))))
    return MALFORMED(error, field, "needs a dtype: bool, an integer, or float16 to float64");
  if (!json_is_array(shape) || json_array_size(shape) > COUNT_OF(view->shape))
    return MALFORMED(error, field, "needs a shape of at most 7 sizes");
  uint64_t bytes = element_size(view->dtype);
  for (; (size_t)view->ndim < json_array_size(shape); view->ndim++) {
    const json_t *member = json_array_get(shape, view->ndim);
    int64_t size = view->shape[view->ndim] = json_integer_value(member);
    if (!json_is_integer(member) || size < (view->ndim == 0 ? -1 : 0))
      return MALFORMED(error, field, "has an impossible shape. Only the first size may be -1");
    if (size > UINT32_MAX || (bytes *= MAX(size, 1)) > UINT32_MAX)
      return MALFORMED(error, field, "has a shape of more than the 4 GiB that a record can hold");
  }
  return STOKER_OK;
}

static stoker_status read_members(const json_t *object, schema_field *field, stoker_error *error) {
  switch (field->type) {
  case FIELD_IMAGE:
    return read_channels(json_object_get(object, "channels"), field, error);
  case FIELD_MASK:
    return read_mask_dtype(json_object_get(object, "dtype"), field, error);
  case FIELD_CLASS:
  case FIELD_CLASSES:
    return read_classes(json_object_get(object, "classes"), field, error);
  case FIELD_ARRAY:
    return read_array(object, field, error);
  default:
    return STOKER_OK;
  }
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
  field_type type = find_type(type_name);
  if (type != FIELD_OTHER && TYPES[type].column_size != column_size)
    return FAIL(error, STOKER_ERROR_CORRUPT, "the field \"%s\" has the wrong column size", name);
  if (column_size > MAX_COLUMNS_SIZE - schema->columns_size)
    return FAIL(error, STOKER_ERROR_CORRUPT, "the columns take over %d bytes", MAX_COLUMNS_SIZE);

  if (json_object_set_new_nocheck(schema->numbers, name,
                                  json_integer((json_int_t)schema->field_count)))
    return FAIL_MEMORY(error);
  schema_field *field = &schema->fields[schema->field_count++];
  *field = (schema_field){.name = name,
                          .type = type,
                          .type_name = type_name,
                          .column_at = schema->columns_size,
                          .column_size = column_size,
                          .view = {.name = name, .type = (stoker_field_type)type}};
  schema->columns_size += column_size;
  return read_members(object, field, error);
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
  schema->numbers = json_object();
  stoker_status status = schema->numbers ? STOKER_OK : FAIL_MEMORY(error);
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

/* ---- From a caller's fields ---- */

/* STOKER_ERROR_ARGUMENT, with no message, unless the text is UTF-8. */
static stoker_status make_string(const char *text, json_t **string, stoker_error *error) {
  json_error_t failure = {0}; /* Jansson gives no code for some failed allocations */
  if ((*string = json_pack_ex(&failure, 0, "s", text)))
    return STOKER_OK;
  return !text || json_error_code(&failure) == json_error_invalid_utf8 ? STOKER_ERROR_ARGUMENT
                                                                       : FAIL_MEMORY(error);
}

static stoker_status append_class(json_t *names, const char *name, stoker_error *error) {
  json_t *text;
  stoker_status status = make_string(name, &text, error);
  if (status == STOKER_ERROR_ARGUMENT)
    return REFUSE(error, "the name of class %zu is not UTF-8 text", json_array_size(names));
  TRY(status);
  return json_array_append_new(names, text) ? FAIL_MEMORY(error) : STOKER_OK;
}

/* Takes over the reference to `value`. */
static stoker_status set(json_t *object, const char *name, json_t *value, stoker_error *error) {
  return json_object_set_new(object, name, value) ? FAIL_MEMORY(error) : STOKER_OK;
}

static stoker_status write_classes(const stoker_field *field, json_t *object, stoker_error *error) {
  if (field->class_count && !field->classes)
    return REFUSE(error, "the field \"%s\" has a class count, but no classes", field->name);
  TRY(check_class_count(field->name, field->class_count, error));
  TRY(set(object, "classes", json_array(), error));
  for (size_t i = 0; i < field->class_count; i++)
    TRY(append_class(json_object_get(object, "classes"), field->classes[i], error));
  return STOKER_OK;
}

static stoker_status write_shape(const stoker_field *field, json_t *object, stoker_error *error) {
  if ((size_t)field->ndim > COUNT_OF(field->shape))
    return REFUSE(error, "the field \"%s\" must have 0 to 7 dimensions", field->name);
  TRY(set(object, "shape", json_array(), error));
  for (int i = 0; i < field->ndim; i++)
    if (json_array_append_new(json_object_get(object, "shape"), json_integer(field->shape[i])))
      return FAIL_MEMORY(error);
  return STOKER_OK;
}

/* Members that have their default are left out. Reading the object back checks the rest. */
static stoker_status write_field(const stoker_field *field, size_t number, json_t *object,
                                 stoker_error *error) {
  json_t *name;
  stoker_status status = make_string(field->name, &name, error);
  if (status == STOKER_ERROR_ARGUMENT)
    return REFUSE(error, "field %zu needs a name in UTF-8", number);
  TRY(status);
  TRY(set(object, "name", name, error));
  field_type type = (field_type)field->type;
  if (type == FIELD_OTHER || (size_t)type >= COUNT_OF(TYPES))
    return REFUSE(error, "the field \"%s\" has no type that Stoker knows", field->name);
  TRY(set(object, "type", json_string(TYPES[type].name), error));
  TRY(set(object, "column", json_integer(TYPES[type].column_size), error));

  if (type == FIELD_IMAGE && field->channels && field->channels != DEFAULT_CHANNELS)
    TRY(set(object, "channels", json_integer(field->channels), error));
  if (type == FIELD_ARRAY ||
      (type == FIELD_MASK && field->dtype && field->dtype != STOKER_DTYPE_UINT8))
    TRY(set(object, "dtype", json_string(element_name(field->dtype)), error));
  if (type == FIELD_ARRAY)
    return write_shape(field, object, error);
  return type == FIELD_CLASS || type == FIELD_CLASSES ? write_classes(field, object, error)
                                                      : STOKER_OK;
}

stoker_status schema_from_fields(const stoker_field *fields, size_t field_count, schema *schema,
                                 stoker_error *error) {
  memset(schema, 0, sizeof *schema);
  if (!fields || field_count == 0 || field_count > MAX_FIELDS)
    return REFUSE(error, "a data set needs 1 to %d fields", MAX_FIELDS);
  json_t *object = json_pack("{s[], s[]}", "requires", "fields");
  json_t *list = json_object_get(object, "fields");
  stoker_status status = STOKER_OK;
  for (size_t i = 0; i < field_count && status == STOKER_OK; i++)
    status = json_array_append_new(list, json_object())
                 ? FAIL_MEMORY(error)
                 : write_field(&fields[i], i, json_array_get(list, i), error);
  if (status == STOKER_OK)
    status = schema_from_json(object, schema, error);
  json_decref(object);
  return status == STOKER_OK || status == STOKER_ERROR_MEMORY ? status : STOKER_ERROR_ARGUMENT;
}

/* ---- Using a schema ---- */

stoker_status schema_add_class(schema *schema, size_t field, const char *name, int64_t *place,
                               stoker_error *error) {
  schema_field *own = &schema->fields[field];
  if ((*place = schema_find_class(own, name)) >= 0)
    return STOKER_OK;
  TRY(check_class_count(own->name, own->class_count + 1, error));
  *place = (int64_t)own->class_count;
  json_t *names = json_object_get(json_array_get(schema->json, field), "classes");
  TRY(append_class(names, name, error));
  stoker_status status = list_class(own, json_string_value(json_array_get(names, *place)), error);
  if (status != STOKER_OK)
    json_array_remove(names, *place);
  schema->growth += strlen(name) * strlen("\\u0000") + strlen(",\"\"");
  return status;
}

bool schema_fields_match(const schema_field *a, const schema_field *b) {
  return strcmp(a->name, b->name) == 0 && strcmp(a->type_name, b->type_name) == 0 &&
         a->column_size == b->column_size && a->view.channels == b->view.channels &&
         a->view.dtype == b->view.dtype && a->view.ndim == b->view.ndim &&
         memcmp(a->view.shape, b->view.shape, sizeof a->view.shape) == 0;
}

static bool field_fits(const schema_field *own, const schema_field *common) {
  schema_field widened = *own;
  if (own->type == FIELD_MASK && common->view.dtype == STOKER_DTYPE_UINT16)
    widened.view.dtype = STOKER_DTYPE_UINT16;
  return schema_fields_match(&widened, common);
}

static bool all_fields(const schema *a, const schema *b,
                       bool (*agree)(const schema_field *a, const schema_field *b)) {
  if (a->field_count != b->field_count)
    return false;
  for (size_t i = 0; i < a->field_count; i++)
    if (!agree(&a->fields[i], &b->fields[i]))
      return false;
  return true;
}

bool schemas_match(const schema *a, const schema *b) {
  return all_fields(a, b, schema_fields_match);
}

bool schema_fits(const schema *own, const schema *common) {
  return all_fields(own, common, field_fits);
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
  json_decref(schema->numbers);
  memset(schema, 0, sizeof *schema);
}

static int64_t find_number(const json_t *numbers, const char *name) {
  const json_t *number = json_object_get(numbers, name);
  return number ? json_integer_value(number) : -1;
}

int64_t schema_find_class(const schema_field *field, const char *name) {
  return find_number(field->class_numbers, name);
}

int schema_find(const schema *schema, const char *name) {
  return (int)find_number(schema->numbers, name);
}

void schema_field_form(const schema_field *field, char *text, size_t size) {
  const stoker_field *view = &field->view;
  char shape[COUNT_OF(view->shape) * sizeof ", 4294967295"] = "";
  for (int i = 0, at = 0; i < view->ndim; i++)
    at += snprintf(shape + at, sizeof shape - at, "%s%" PRId64, i ? ", " : "", view->shape[i]);
  if (field->type == FIELD_ARRAY)
    snprintf(text, size, "array of %s [%s]", element_name(view->dtype), shape);
  else if (field->type == FIELD_MASK)
    snprintf(text, size, "mask of %s", element_name(view->dtype));
  else if (field->type == FIELD_IMAGE && view->channels != DEFAULT_CHANNELS)
    snprintf(text, size, "image of %d channel%s", view->channels, view->channels == 1 ? "" : "s");
  else
    snprintf(text, size, "%s", field->type_name);
}

const schema_field *schema_first(const schema *schema, field_type type) {
  for (size_t i = 0; i < schema->field_count; i++)
    if (schema->fields[i].type == type)
      return &schema->fields[i];
  return NULL;
}
