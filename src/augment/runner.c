#include "augment/runner.h"

#include "augment/rearrange.h"

typedef struct {
  const canvas *image;
  rect remaining;
} canvas_rows;

static stoker_status next_canvas_row(void *context, uint8_t *row, size_t plane_stride,
                                     stoker_error *error) {
  (void)error;
  canvas_rows *rows = context;
  for (int channel = 0; channel < rows->image->channels; channel++)
    memcpy(row + channel * plane_stride,
           canvas_row(rows->image, channel, rows->remaining.y) + rows->remaining.x,
           rows->remaining.width);
  rows->remaining.y++;
  return STOKER_OK;
}

static stoker_status run_later_op(plan_runner *runner, const plan_op *op, const canvas *in,
                                  const canvas *out, stoker_error *error) {
  if (op->kind == OP_PAD)
    return pad_run(&op->pad, in, out, &runner->scratch, error);
  if (op->kind == OP_TRANSPOSE)
    return transpose_run(in, out, &runner->scratch, error);
  canvas_rows rows = {in, view_source(&op->view)};
  row_source source = {next_canvas_row, &rows, in->channels};
  return view_run(&runner->views, &op->view, &source, out, error);
}

/* Where operation `i` writes: the sample if it is the last, and else two buffers in turn. */
static stoker_status output_of(plan_runner *runner, const plan *plan, int i, const canvas *sample,
                               canvas *out, stoker_error *error) {
  if (i == plan->count - 1) {
    *out = *sample;
    return STOKER_OK;
  }
  *out = (canvas){NULL,
                  plan->ops[i].width,
                  plan->ops[i].height,
                  STOKER_LAYOUT_NCHW,
                  NULL,
                  plan->ops[i].channels,
                  ROW_SLACK};
  TRY(buffer_reserve(&runner->between[i % 2], canvas_size(out), error));
  out->data = runner->between[i % 2].data;
  return STOKER_OK;
}

stoker_status plan_run(plan_runner *runner, const plan *plan, const row_source *source,
                       const canvas *out, stoker_error *error) {
  canvas result;
  TRY(output_of(runner, plan, 0, out, &result, error));
  TRY(view_run(&runner->views, &plan->ops[0].view, source, &result, error));

  for (int i = 1; i < plan->count; i++) {
    canvas in = result;
    TRY(output_of(runner, plan, i, out, &result, error));
    TRY(run_later_op(runner, &plan->ops[i], &in, &result, error));
  }
  return STOKER_OK;
}

void plan_runner_free(plan_runner *runner) {
  view_runner_free(&runner->views);
  buffer_free(&runner->between[0]);
  buffer_free(&runner->between[1]);
  buffer_free(&runner->scratch);
}
