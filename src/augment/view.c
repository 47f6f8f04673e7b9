#include "augment/view.h"

typedef struct {
  size_t stride, out_stride; /* between planes */
  int32_t ring_size;
  /* The last `ring_size` input rows. They are listed twice, so that any run of them is an array. */
  uint8_t **ring;
  uint8_t *blended, *finished; /* a row after the first pass, and after the second */
} workspace;

static stoker_status make_workspace(view_runner *runner, workspace *space, stoker_error *error) {
  space->stride = row_stride(filter_reach(&runner->across));
  space->out_stride = row_stride(runner->across.count);
  space->ring_size = 2 * runner->down.pairs;
  size_t row_size = CHANNELS * space->stride, ring_size = space->ring_size;
  TRY(buffer_reserve(&runner->rows, (ring_size + 1) * row_size + CHANNELS * space->out_stride,
                     error));
  TRY(buffer_reserve(&runner->ring, 2 * ring_size * sizeof *space->ring, error));
  space->ring = (uint8_t **)runner->ring.data;
  for (size_t i = 0; i < ring_size; i++)
    space->ring[i] = space->ring[ring_size + i] = runner->rows.data + i * row_size;
  space->blended = runner->rows.data + ring_size * row_size;
  space->finished = space->blended + row_size;
  return STOKER_OK;
}

stoker_status view_run(view_runner *runner, const plan_view *view, const row_source *source,
                       const canvas *out, stoker_error *error) {
  const dsp_kernels *dsp = dsp_best();
  const filter *across = &runner->across, *down = &runner->down;
  TRY(filter_build_across(&runner->across, &view->x, error));
  TRY(filter_build_down(&runner->down, &view->y, error));
  workspace space;
  TRY(make_workspace(runner, &space, error));
  bool moves_across = axis_is_resampled(&view->x) || view->x.mirror;

  int32_t pulled = 0, free_slot = 0;
  for (int32_t y = 0; y < down->count; y++) {
    for (; pulled < down->first[y] + down->taps[y]; pulled++) {
      TRY(source->next(source->context, space.ring[free_slot], space.stride, error));
      free_slot = free_slot + 1 < space.ring_size ? free_slot + 1 : 0;
    }
    uint8_t *const *inputs = space.ring + space.ring_size + free_slot - (pulled - down->first[y]);
    if (inputs >= space.ring + space.ring_size)
      inputs -= space.ring_size;

    const uint8_t *row = inputs[0];
    size_t stride = space.stride;
    if (down->taps[y] > 1) {
      dsp->resample_down(space.blended, (const uint8_t *const *)inputs, stride, source->planes,
                         across->span_size, down, y);
      row = space.blended;
    }
    if (moves_across) {
      dsp->resample_across(space.finished, space.out_stride, row, stride, source->planes, across);
      row = space.finished;
      stride = space.out_stride;
    }
    canvas_put_row(out, dsp, view->y.mirror ? down->count - 1 - y : y, row,
                   source->planes == 1 ? 0 : stride);
  }
  return STOKER_OK;
}

void view_runner_free(view_runner *runner) {
  filter_free(&runner->across);
  filter_free(&runner->down);
  buffer_free(&runner->rows);
  buffer_free(&runner->ring);
}
