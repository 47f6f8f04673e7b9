#include "augment/rearrange.h"

static void pad_row(uint8_t *out, int32_t width, const uint8_t *in, int32_t in_width,
                    const plan_pad *pad, uint8_t fill) {
  int32_t start = clamp(pad->left, 0, width), end = clamp(pad->left + in_width, 0, width);
  if (start < end)
    memcpy(out + start, in + (start - pad->left), end - start);
  if (pad->border.mode == STOKER_BORDER_CONSTANT) {
    memset(out, fill, start);
    memset(out + end, fill, width - end);
    return;
  }
  for (int32_t x = start ? 0 : end; x < width; x = x + 1 == start ? end : x + 1)
    out[x] = in[border_source(pad->border.mode, x - pad->left, in_width)];
}

stoker_status pad_run(const plan_pad *pad, const canvas *in, const canvas *out,
                      byte_buffer *scratch, stoker_error *error) {
  const dsp_kernels *dsp = dsp_best();
  size_t stride = row_stride(out->width);
  TRY(buffer_reserve(scratch, out->channels * stride, error));
  for (int32_t y = 0; y < out->height; y++) {
    int32_t source = border_source(pad->border.mode, y - pad->top, in->height);
    for (int channel = 0; channel < out->channels; channel++) {
      uint8_t *row = scratch->data + channel * stride, fill = pad->border.fill[channel];
      if (source < 0)
        memset(row, fill, out->width);
      else
        pad_row(row, out->width, canvas_row(in, channel, source), in->width, pad, fill);
    }
    canvas_put_row(out, dsp, y, scratch->data, stride);
  }
  return STOKER_OK;
}

static void pick_row(uint8_t *restrict out, const uint8_t *in, const int32_t *places, int32_t count,
                     uint8_t fill) {
  for (int32_t x = 0; x < count; x++)
    out[x] = places[x] < 0 ? fill : in[places[x]];
}

stoker_status zoom_run(const plan_zoom *zoom, const canvas *in, const canvas *out,
                       byte_buffer *scratch, stoker_error *error) {
  TRY(buffer_reserve(scratch, (out->width + out->height) * sizeof(int32_t), error));
  int32_t *columns = (int32_t *)scratch->data, *rows = columns + out->width;
  zoom_places(columns, out->width, zoom->x, zoom->border.mode, in->width);
  zoom_places(rows, out->height, zoom->y, zoom->border.mode, in->height);
  for (int channel = 0; channel < out->channels; channel++) {
    const uint8_t *from = canvas_row(in, channel, 0), fill = zoom->border.fill[channel];
    uint8_t *to = canvas_row(out, channel, 0);
    for (int32_t y = 0; y < out->height; y++, to += out->width)
      if (rows[y] < 0)
        memset(to, fill, out->width);
      else
        pick_row(to, from + rows[y] * in->width, columns, out->width, fill);
  }
  return STOKER_OK;
}

stoker_status transpose_run(const canvas *in, const canvas *out, byte_buffer *scratch,
                            stoker_error *error) {
  /* Several rows are made together, so that each line of the input is fetched few times. */
  enum { STRIP = 16 };
  const dsp_kernels *dsp = dsp_best();
  size_t stride = row_stride(out->width), row_size = out->channels * stride;
  TRY(buffer_reserve(scratch, STRIP * row_size, error));
  for (int32_t top = 0; top < out->height; top += STRIP) {
    int32_t rows = MIN(out->height - top, STRIP);
    for (int channel = 0; channel < out->channels; channel++) {
      const uint8_t *from = canvas_row(in, channel, 0) + top;
      uint8_t *restrict to = scratch->data + channel * stride;
      for (int32_t x = 0; x < out->width; x++, from += in->width)
        for (int32_t y = 0; y < rows; y++)
          to[y * row_size + x] = from[y];
    }
    for (int32_t y = 0; y < rows; y++)
      canvas_put_row(out, dsp, top + y, scratch->data + y * row_size, stride);
  }
  return STOKER_OK;
}
