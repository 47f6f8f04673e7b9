/* Makes a data set over the caller's arrays. */
#include <stdlib.h>

#include "base/hash.h"
#include "format/image_info.h"
#include "loader/dataset.h"

static stoker_status check_image(const schema_field *field, const stoker_array *array,
                                 const stoker_array *first_image, stoker_error *error) {
  if (array->height < 1 || array->width < 1 || !image_size_is_valid(array->width, array->height))
    return REFUSE(error, "\"%s\" can't have a size of %d x %d", field->name, array->width,
                  array->height);
  if (array->channels < 1 || array->channels > 4 || (array->bits != 8 && array->bits != 16))
    return REFUSE(error, "\"%s\" must have 1 to 4 channels of 8 or 16 bits, not %d of %d",
                  field->name, array->channels, array->bits);
  if (field->type == FIELD_IMAGE)
    return STOKER_OK;
  if (array->channels != 1 || (array->bits == 16 && field->view.dtype != STOKER_DTYPE_UINT16))
    return REFUSE(error, "the mask \"%s\" must have one channel, which fits its dtype",
                  field->name);
  if (first_image && (array->width != first_image->width || array->height != first_image->height))
    return REFUSE(error, "the masks \"%s\" are %d x %d, where their images are %d x %d",
                  field->name, array->width, array->height, first_image->width,
                  first_image->height);
  return STOKER_OK;
}

static stoker_status check_array(const stoker_dataset *dataset, size_t number,
                                 stoker_error *error) {
  const schema *schema = dataset->schema;
  const schema_field *field = &schema->fields[number], *image = schema_first(schema, FIELD_IMAGE);
  const stoker_array *array = &dataset->arrays[number];
  if (!array->data && dataset->size)
    return REFUSE(error, "the array for \"%s\" has no data", field->name);
  if (field->type == FIELD_IMAGE || field->type == FIELD_MASK)
    return check_image(field, array, image ? &dataset->arrays[image - schema->fields] : NULL,
                       error);
  bool is_fixed = field->type == FIELD_ARRAY && (!field->view.ndim || field->view.shape[0] >= 0);
  if (!is_fixed && field->type != FIELD_CLASS && field->type != FIELD_INTEGER)
    return REFUSE(error, "\"%s\" has no fixed size, so it can't be borrowed. Pack it instead.",
                  field->name);
  return STOKER_OK;
}

static stoker_status borrow(stoker_dataset *dataset, const stoker_field *fields,
                            const stoker_array *arrays, size_t count, stoker_error *error) {
  if (dataset->size < 0)
    return REFUSE(error, "a data set's size can't be negative");
  TRY(schema_from_fields(fields, count, &dataset->array_schema, error));
  dataset->schema = &dataset->array_schema;
  dataset->arrays = calloc(count, sizeof *arrays);
  if (!dataset->arrays)
    return FAIL_MEMORY(error);
  memcpy(dataset->arrays, arrays, count * sizeof *arrays);
  for (size_t i = 0; i < count; i++)
    TRY(check_array(dataset, i, error));
  /* Hashing the content would read all of a mapped file, so a state checks only the size. */
  dataset->fingerprint = hash_bytes(&dataset->size, sizeof dataset->size, 0);
  return STOKER_OK;
}

stoker_status stoker_dataset_from_arrays(const stoker_field *fields, const stoker_array *arrays,
                                         size_t field_count, int64_t size,
                                         const stoker_dataset_options *options,
                                         stoker_dataset **dataset, stoker_error *error) {
  *dataset = NULL;
  stoker_dataset *made;
  TRY(dataset_create(options, &made, error));
  made->size = size;
  stoker_status status = borrow(made, fields, arrays, field_count, error);
  if (status == STOKER_OK)
    *dataset = made;
  else
    stoker_dataset_close(made);
  return status;
}
