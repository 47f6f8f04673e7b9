#include "loader/value_list.h"

#include <stdlib.h>

#include "loader/batch_pool.h"
#include "loader/tensor.h"

enum { NO_VALUE = -1 };

stoker_status value_list_create(const stoker_tensor *like, size_t row_count, value_list **created,
                                stoker_error *error) {
  value_list *list = *created = calloc(1, sizeof *list + row_count * sizeof *list->rows);
  if (!list)
    return FAIL_MEMORY(error);
  list->like = *like;
  list->like.shape[0] = 1;
  list->like.device = STOKER_DEVICE_CPU;
  list->row_count = row_count;
  return STOKER_OK;
}

stoker_status value_list_set(byte_buffer *row, byte_span value, stoker_error *error) {
  buffer_free(row);
  return value.data ? buffer_append(row, value.data, value.size, error) : STOKER_OK;
}

stoker_status value_list_join(const value_list *list, const stoker_tensor **values,
                              const stoker_tensor **lengths, stoker_error *error) {
  size_t unit;
  TRY(tensor_size(&list->like, &unit, error));
  stoker_tensor numbers = {
      .shape = {(int64_t)list->row_count}, .ndim = 1, .dtype = STOKER_DTYPE_INT64};
  TRY(tensor_create(&numbers, lengths, error));
  int64_t *length = (*lengths)->data;
  stoker_tensor all = list->like;
  all.shape[0] = 0;
  for (size_t i = 0; i < list->row_count; i++) {
    length[i] = list->rows[i].data ? (int64_t)(list->rows[i].size / MAX(unit, 1)) : NO_VALUE;
    all.shape[0] += MAX(length[i], 0);
  }

  TRY(tensor_create(&all, values, error));
  uint8_t *to = (*values)->data;
  for (const byte_buffer *row = list->rows; row < list->rows + list->row_count; row++) {
    if (row->data)
      memcpy(to, row->data, row->size);
    to += row->size;
  }
  return STOKER_OK;
}

void value_list_destroy(value_list *list) {
  for (size_t i = 0; list && i < list->row_count; i++)
    buffer_free(&list->rows[i]);
  free(list);
}
