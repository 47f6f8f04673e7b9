#include "codec/array_rows.h"

enum { RECORD_STRIDE, ROW_STRIDE, COLUMN_STRIDE, CHANNEL_STRIDE };

void array_rows_start(array_rows *rows, const stoker_array *array, int64_t record, rect crop,
                      const pixel_request *request, int *planes) {
  const int64_t *strides = array->strides;
  int64_t corner = record * strides[RECORD_STRIDE] + crop.y * strides[ROW_STRIDE] +
                   crop.x * strides[COLUMN_STRIDE];
  rows->samples = samples_interleaved((const uint8_t *)array->data + corner, crop.width,
                                      array->channels, array->bits);
  rows->samples.column_step = strides[COLUMN_STRIDE];
  rows->samples.channel_step = strides[CHANNEL_STRIDE];
  rows->row_step = strides[ROW_STRIDE];
  rows->pending_step = 0;
  rows->request = *request;
  *planes = request_planes(request, array->channels >= COLOURS);
  rows->is_copy =
      *planes == 1 && array->channels == 1 && array->bits == 8 && strides[COLUMN_STRIDE] == 1;
}

void array_rows_next(array_rows *rows, uint8_t *row, size_t plane_stride) {
  rows->samples.data += rows->pending_step;
  rows->pending_step = rows->row_step;
  if (rows->is_copy)
    memcpy(row, rows->samples.data, rows->samples.width);
  else
    samples_show(&rows->samples, &rows->request, row, plane_stride);
}
