#include "field_value.h"

#include <inttypes.h>
#include <stdio.h>

#include "codec/restore.h"
#include "codec/signature.h"
#include "format/element.h"

stoker_status field_value_read(store *store, const store_row *row, record_reader *reader,
                               size_t field, byte_buffer *value, bool *has_value,
                               stoker_error *error) {
  const schema_field *own = &store_schema(store)->fields[field];
  section data;
  if (!(*has_value = record_find_section(reader, "DATA", field, &data)))
    return STOKER_OK;
  TRY(section_read_value(&data, value, error));
  int64_t shape[COUNT_OF(own->view.shape)];
  if (own->type == FIELD_ARRAY ? !array_shape_of(&own->view, value->size, shape)
                               : own->type == FIELD_CLASSES && value->size % sizeof(uint32_t))
    return FAIL(error, STOKER_ERROR_CORRUPT, "its %s has an impossible length", own->name);
  if (own->type == FIELD_CLASSES)
    return store_map_classes(store, row, field, (uint32_t *)value->data,
                             value->size / sizeof(uint32_t), error);
  return STOKER_OK;
}

/* Puts the header of version 1 of NumPy's format before the elements. */
static stoker_status make_npy(const stoker_field *field, byte_buffer *file, stoker_error *error) {
  enum { LENGTH_AT = 8, TEXT_AT = 10, ALIGNMENT = 64, MOST_SIZE = 256 };
  char header[MOST_SIZE] = "\x93NUMPY\x01";
  int64_t shape[COUNT_OF(field->shape)];
  array_shape_of(field, file->size, shape);
  /* Each type's name starts with NumPy's letter for its kind. */
  size_t size = TEXT_AT;
  size += snprintf(header + size, sizeof header - size,
                   "{'descr': '<%c%zu', 'fortran_order': False, 'shape': (",
                   element_name(field->dtype)[0], element_size(field->dtype));
  for (int i = 0; i < field->ndim; i++)
    size += snprintf(header + size, sizeof header - size, "%" PRId64 ", ", shape[i]);
  size += snprintf(header + size, sizeof header - size, ")}");
  size_t padded = round_up(size + 1, ALIGNMENT);
  memset(header + size, ' ', padded - size);
  header[padded - 1] = '\n';
  store_u16(header + LENGTH_AT, padded - TEXT_AT);

  TRY(buffer_reserve(file, file->size + padded, error));
  memmove(file->data + padded, file->data, file->size);
  memcpy(file->data, header, padded);
  file->size += padded;
  return STOKER_OK;
}

static stoker_status make_image(record_reader *reader, size_t field, image_info info,
                                byte_buffer *file, const char **extension, stoker_error *error) {
  if (info.codec == CODEC_NONE)
    return STOKER_OK;
  if (!image_size_is_valid(info.width, info.height))
    return FAIL(error, STOKER_ERROR_CORRUPT, "its image's size is impossible");
  TRY(image_restore(reader, field, &info, file, error));
  uint8_t format = SOURCE_PNG;
  signature_identify((byte_span){file->data, file->size}, &format, NULL);
  *extension = format == SOURCE_JPEG ? ".jpg" : format == SOURCE_WEBP ? ".webp" : ".png";
  return STOKER_OK;
}

stoker_status field_file_make(store *store, const store_row *row, record_reader *reader,
                              size_t field, byte_buffer *file, const char **extension,
                              stoker_error *error) {
  const schema_field *own = &store_schema(store)->fields[field];
  *extension = NULL;
  if (own->type == FIELD_IMAGE || own->type == FIELD_MASK)
    return make_image(reader, field, image_info_load(row->columns + own->column_at), file,
                      extension, error);
  bool has_value;
  TRY(field_value_read(store, row, reader, field, file, &has_value, error));
  if (has_value)
    *extension = own->type == FIELD_ARRAY ? ".npy" : own->type == FIELD_TEXT ? ".txt" : ".bin";
  return has_value && own->type == FIELD_ARRAY ? make_npy(&own->view, file, error) : STOKER_OK;
}
