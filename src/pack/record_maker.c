#include "pack/record_maker.h"

#include <inttypes.h>

#include "format/element.h"
#include "pack/text.h"

/* A value of up to this size lies in the head, and so needs no read or checksum of its own. */
enum { SMALL_VALUE = 256 };

shrink_options shrink_options_of(const stoker_pack_options *options) {
  return (shrink_options){options->store, options->max_side, options->quality};
}

size_t record_memory(const record_maker *maker, const stoker_value *values) {
  size_t memory = 0;
  for (size_t i = 0; i < maker->schema->field_count; i++) {
    field_type type = maker->schema->fields[i].type;
    if (values[i].data)
      memory += type == FIELD_IMAGE || type == FIELD_MASK
                    ? shrink_memory(&maker->shrinking, &values[i], type == FIELD_MASK)
                    : values[i].size;
  }
  return memory;
}

static void set_column(record_maker *maker, size_t field, const void *column) {
  const schema_field *own = &maker->schema->fields[field];
  memcpy(record_columns(&maker->record) + own->column_at, column, own->column_size);
}

/* ---- Images and masks ---- */

static stoker_status add_image(record_maker *maker, size_t field, const stoker_value *value,
                               shrunk_image *image, stoker_error *error) {
  TRY(shrinker_add_image(maker->shrinker, value, &maker->record, field, image, error));
  set_column(maker, field, &image->stored);
  maker->notes.peak = MAX(maker->notes.peak, image->peak);
  maker->notes.was_shrunk |= (uint64_t)image->stored.width * image->stored.height !=
                             (uint64_t)image->original.width * image->original.height;
  return STOKER_OK;
}

static stoker_status add_mask(record_maker *maker, size_t field, const stoker_value *value,
                              const shrunk_image *image, stoker_error *error) {
  image_info info;
  stoker_status status =
      shrinker_add_mask(maker->shrinker, value, image, &maker->record, field, &info, error);
  if (status == STOKER_ERROR_SOURCE && image &&
      shrinker_add_mask(maker->shrinker, value, NULL, &maker->record, field, &info, NULL) ==
          STOKER_OK)
    maker->notes.fault = FAULT_MASK_SIZE;
  TRY(status);
  maker->notes.has_deep_mask |= info.bits == 16;
  if (info.bits == 16 && maker->schema->fields[field].view.dtype != STOKER_DTYPE_UINT16) {
    maker->notes.fault = FAULT_MASK_DEPTH;
    return REFUSE(error, "the mask has values over 255, so its field needs the dtype uint16");
  }
  set_column(maker, field, &info);
  return STOKER_OK;
}

/* ---- The other types ---- */

static stoker_status check_class(const schema_field *field, int64_t number, int64_t least,
                                 stoker_error *error) {
  if (number < least || number >= (int64_t)field->class_count)
    return REFUSE(error, "its %s is %" PRId64 ", but there are %zu classes.%s", field->name, number,
                  field->class_count, least < 0 ? " Use -1 for none." : "");
  return STOKER_OK;
}

static stoker_status add_class(record_maker *maker, size_t field, const stoker_value *value,
                               stoker_error *error) {
  byte_span name = {value->data, value->size};
  if (name.data && (!text_is_utf8(name) || memchr(name.data, 0, name.size)))
    return REFUSE(error, "the name of its class is not UTF-8 text, or has a zero byte");
  if (name.data) {
    TRY(buffer_append(&maker->names, &(uint16_t){field}, sizeof(uint16_t), error));
    TRY(buffer_append(&maker->names, name.data, name.size, error));
    TRY(buffer_append(&maker->names, "", 1, error));
  }
  int64_t number = name.data ? -1 : value->number;
  if (number != -1)
    TRY(check_class(&maker->schema->fields[field], number, -1, error));
  set_column(maker, field, &number);
  return STOKER_OK;
}

static stoker_status check_classes(const schema_field *field, byte_span value,
                                   stoker_error *error) {
  if (value.size % sizeof(uint32_t))
    return REFUSE(error, "its %s has %zu bytes, which is no list of uint32", field->name,
                  value.size);
  for (size_t at = 0; at < value.size; at += sizeof(uint32_t))
    TRY(check_class(field, load_u32(value.data + at), 0, error));
  return STOKER_OK;
}

static stoker_status check_array(const schema_field *field, byte_span value, stoker_error *error) {
  int64_t shape[COUNT_OF(field->view.shape)];
  if (!array_shape_of(&field->view, value.size, shape))
    return REFUSE(error, "its %s has %zu bytes, which don't fit that field's shape and dtype",
                  field->name, value.size);
  for (size_t i = 0; field->view.dtype == STOKER_DTYPE_BOOL && i < value.size; i++)
    if (value.data[i] > 1)
      return REFUSE(error, "its %s has a bool that is neither 0 nor 1", field->name);
  return STOKER_OK;
}

static stoker_status add_data(record_maker *maker, size_t field, byte_span value,
                              stoker_error *error) {
  const schema_field *own = &maker->schema->fields[field];
  if (own->type == FIELD_CLASSES)
    TRY(check_classes(own, value, error));
  if (own->type == FIELD_ARRAY)
    TRY(check_array(own, value, error));
  if (own->type == FIELD_TEXT && !text_is_utf8(value))
    return REFUSE(error, "its %s is not UTF-8 text. Store it as bytes.", own->name);
  if (value.size <= SMALL_VALUE)
    return record_add_section(&maker->record, "DATA", field, true, value, error);
  TRY(record_add_section(&maker->record, "DATA", field, true, (byte_span){0}, error));
  return record_add_chunk(&maker->record, value, error);
}

/* ---- The record ---- */

/* `image` gets the image that the field holds, or is the one that it belongs to. */
static stoker_status add_value(record_maker *maker, size_t field, const stoker_value *value,
                               shrunk_image *image, stoker_error *error) {
  maker->notes.field = field;
  field_type type = maker->schema->fields[field].type;
  if (type == FIELD_CLASS)
    return add_class(maker, field, value, error);
  if (type == FIELD_INTEGER)
    set_column(maker, field, &value->number);
  if (type == FIELD_INTEGER || !value->data)
    return STOKER_OK;
  if (type == FIELD_IMAGE)
    return add_image(maker, field, value, image, error);
  if (type == FIELD_MASK)
    return add_mask(maker, field, value, image->stored.codec == CODEC_NONE ? NULL : image, error);
  return add_data(maker, field, (byte_span){value->data, value->size}, error);
}

stoker_status record_make(record_maker *maker, const char *key, const stoker_value *values,
                          stoker_error *error) {
  const schema *schema = maker->schema;
  maker->notes = (record_notes){0};
  maker->names.size = 0;
  if (!maker->shrinker && !(maker->shrinker = shrinker_create(&maker->shrinking)))
    return FAIL_MEMORY(error);
  TRY(record_begin(&maker->record, key, schema->columns_size, error));

  /* Masks need the first image, wherever it stands. */
  const schema_field *first = schema_first(schema, FIELD_IMAGE);
  shrunk_image first_image = {0};
  if (first)
    TRY(add_value(maker, first - schema->fields, &values[first - schema->fields], &first_image,
                  error));
  for (size_t i = 0; i < schema->field_count; i++) {
    shrunk_image image = first_image;
    if (&schema->fields[i] != first)
      TRY(add_value(maker, i, &values[i], &image, error));
  }
  return STOKER_OK;
}

void record_maker_free(record_maker *maker) {
  shrinker_destroy(maker->shrinker);
  maker->shrinker = NULL;
  buffer_free(&maker->names);
  record_builder_free(&maker->record);
}
