/* One field of one record, as a tensor of its own. */
#include "format/element.h"
#include "loader/batch_pool.h"
#include "loader/reading.h"

static stoker_status read_image(reading *self, int field, const stoker_field *view,
                                const stoker_tensor **value, stoker_error *error) {
  static const stoker_transform unchanged;
  if (!reading_has_image(self, field))
    return STOKER_OK;
  plan plan;
  TRY(reading_plan(self, field, &unchanged, 0, 0, &plan, error));
  const plan_op *last = plan_last(&plan);
  bool is_mask = view->type == STOKER_FIELD_MASK;
  stoker_tensor like = {.shape = {last->height, last->width, last->channels},
                        .ndim = is_mask ? 2 : 3,
                        .dtype = is_mask ? view->dtype : STOKER_DTYPE_UINT8};
  TRY(tensor_create(&like, value, error));
  canvas out = {.data = (*value)->data,
                .width = last->width,
                .height = last->height,
                .channels = last->channels};
  return reading_run(self, field, &plan, &out, error);
}

static stoker_status read_bytes(reading *self, int field, const stoker_field *view,
                                const stoker_tensor **value, stoker_error *error) {
  byte_span bytes;
  TRY(reading_value(self, field, &bytes, error));
  if (!bytes.data)
    return STOKER_OK;
  stoker_tensor like = {.shape = {(int64_t)bytes.size}, .ndim = 1, .dtype = STOKER_DTYPE_UINT8};
  if (view->type == STOKER_FIELD_CLASSES) {
    like.dtype = STOKER_DTYPE_INT64;
    like.shape[0] /= sizeof(uint32_t);
    TRY(tensor_create(&like, value, error));
    for (int64_t i = 0; i < like.shape[0]; i++)
      ((int64_t *)(*value)->data)[i] = load_u32(bytes.data + i * sizeof(uint32_t));
    return STOKER_OK;
  }
  if (view->type == STOKER_FIELD_ARRAY) {
    like.dtype = view->dtype;
    like.ndim = view->ndim;
    array_shape_of(view, bytes.size, like.shape);
  }
  TRY(tensor_create(&like, value, error));
  memcpy((*value)->data, bytes.data, bytes.size);
  return STOKER_OK;
}

static stoker_status read_field(reading *self, int field, const stoker_tensor **value,
                                stoker_error *error) {
  const stoker_field *view = stoker_dataset_field(self->dataset, field);
  if (view->type == STOKER_FIELD_IMAGE || view->type == STOKER_FIELD_MASK)
    return read_image(self, field, view, value, error);
  if (view->type != STOKER_FIELD_CLASS && view->type != STOKER_FIELD_INTEGER)
    return read_bytes(self, field, view, value, error);
  TRY(tensor_create(&(stoker_tensor){.dtype = STOKER_DTYPE_INT64}, value, error));
  *(int64_t *)(*value)->data = dataset_integer(self->dataset, &self->row, field);
  return STOKER_OK;
}

stoker_status stoker_dataset_value(const stoker_dataset *dataset, const char *field, int64_t index,
                                   const stoker_tensor **value, stoker_error *error) {
  *value = NULL;
  int number;
  reading self = {0};
  TRY(dataset_check_index(dataset, index, error));
  TRY(dataset_find_field(dataset, field, &number, error));
  TRY(reading_find(&self, dataset, index, error));
  stoker_status status = read_field(&self, number, value, error);
  reading_free(&self);
  if (status != STOKER_OK) {
    stoker_tensor_release(*value);
    *value = NULL;
  }
  return dataset_blame(dataset, &self.row, status, error);
}
