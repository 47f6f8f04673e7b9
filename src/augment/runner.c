#include "augment/runner.h"

#include "augment/rearrange.h"
#include "augment/retouch.h"

typedef struct {
  const uint8_t *row;
  size_t stride;
  int32_t step, width, planes;
} canvas_rows;

static stoker_status next_canvas_row(void *context, uint8_t *row, size_t plane_stride,
                                     stoker_error *error) {
  (void)error;
  canvas_rows *rows = context;
  for (int plane = 0; plane < rows->planes; plane++)
    memcpy(row + plane * plane_stride, rows->row + plane * rows->stride, rows->width);
  rows->row += rows->step;
  return STOKER_OK;
}

static stoker_status run_later_view(plan_runner *runner, const plan_view *view, const canvas *in,
                                    const canvas *out, stoker_error *error) {
  rect part = view_source(view);
  canvas_rows rows = {canvas_row(in, 0, part.y) + part.x, canvas_stride(in), in->width, part.width,
                      in->channels};
  row_source source = {next_canvas_row, &rows, in->channels, NULL};
  return view_run(&runner->views, view, &source, out, error);
}

static plane_set planes_of(const canvas *image) {
  return (plane_set){image->data, canvas_stride(image), image->width, image->height,
                     image->channels};
}

static void run_warp(const warp_map *map, const canvas *in, const canvas *out) {
  plane_set from = planes_of(in), to = planes_of(out);
  dsp_best()->warp(&to, &from, map);
}

static stoker_status run_later_op(plan_runner *runner, const plan_op *op, const canvas *in,
                                  const canvas *out, stoker_error *error) {
  switch (op->kind) {
  case OP_VIEW:
    return run_later_view(runner, &op->view, in, out, error);
  case OP_PAD:
    return pad_run(&op->pad, in, out, &runner->scratch, error);
  case OP_TRANSPOSE:
    return transpose_run(in, out, &runner->scratch, error);
  case OP_ZOOM:
    return zoom_run(&op->zoom, in, out, &runner->scratch, error);
  case OP_BLUR:
    return blur_run(&op->blur, in, out, &runner->scratch, error);
  case OP_WARP:
    run_warp(&op->warp, in, out);
    break;
  case OP_GRAY:
    gray_run(in, out);
    break;
  case OP_SHARPEN:
    sharpen_run(op->factor, in, out);
    break;
  case OP_TONE:
    tone_run(op->tone, out);
    break;
  case OP_SATURATE:
    dsp_best()->saturate(out->data, canvas_row(out, 1, 0), canvas_row(out, 2, 0),
                         canvas_pixels(out), op->factor);
    break;
  case OP_HUE:
    dsp_best()->turn_hue(out->data, canvas_row(out, 1, 0), canvas_row(out, 2, 0),
                         canvas_pixels(out), op->turn);
    break;
  case OP_ERASE:
    erasing_run(&op->erasing, out);
    break;
  }
  return STOKER_OK;
}

static bool works_in_place(op_kind kind) {
  return kind == OP_TONE || kind == OP_SATURATE || kind == OP_HUE || kind == OP_ERASE;
}

/* Whether it can write any canvas, and so the sample. */
static bool puts_pixels(op_kind kind) {
  return kind == OP_VIEW || kind == OP_PAD || kind == OP_TRANSPOSE;
}

/* Gives an operation the buffer that doesn't hold its input, which `image` is until then. */
static stoker_status take_buffer(plan_runner *runner, const plan_op *op, canvas *image,
                                 stoker_error *error) {
  byte_buffer *buffer = &runner->between[image->data && image->data == runner->between[0].data];
  int32_t pixels = op->width * op->height;
  *image = (canvas){.width = op->width,
                    .height = op->height,
                    .layout = STOKER_LAYOUT_NCHW,
                    .channels = op->channels,
                    .slack = (int32_t)row_stride(pixels) - pixels};
  TRY(buffer_reserve(buffer, canvas_size(image), error));
  image->data = buffer->data;
  return STOKER_OK;
}

stoker_status plan_run(plan_runner *runner, const plan *plan, const row_source *source,
                       const canvas *out, stoker_error *error) {
  int painted = plan_before_erasings(plan);
  canvas image = {0};
  for (int i = 0; i < painted; i++) {
    const plan_op *op = &plan->ops[i];
    canvas in = image;
    if (i == painted - 1 && puts_pixels(op->kind))
      image = *out;
    else if (i == 0 || !works_in_place(op->kind))
      TRY(take_buffer(runner, op, &image, error));
    TRY(i == 0 ? view_run(&runner->views, &op->view, source, &image, error)
               : run_later_op(runner, op, &in, &image, error));
  }
  if (image.data != out->data)
    canvas_put_pixels(out, dsp_best(), 0, canvas_pixels(out), image.data, canvas_stride(&image));
  for (int i = painted; i < plan->count; i++)
    erasing_run(&plan->ops[i].erasing, out);
  return STOKER_OK;
}

void plan_runner_free(plan_runner *runner) {
  view_runner_free(&runner->views);
  buffer_free(&runner->between[0]);
  buffer_free(&runner->between[1]);
  buffer_free(&runner->scratch);
}
