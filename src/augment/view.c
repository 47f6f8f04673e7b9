#include "augment/view.h"

typedef struct {
  const dsp_kernels *dsp;
  const filter *across, *down;
  const row_source *source;
  bool across_before, across_after; /* going down. Neither, if no pixel moves across */
  size_t in_stride, out_stride;     /* between planes, before and after going across */

  /* The last `ring_size` rows for going down. They are listed twice, so that any run of them is an
   * array. */
  uint8_t **ring;
  int32_t ring_size, free_slot, pulled;
  uint8_t *in_row, *out_row; /* one of each width */
} workspace;

static stoker_status place_rows(view_runner *runner, workspace *space, stoker_error *error) {
  space->in_stride = row_stride(filter_reach(space->across));
  space->out_stride = row_stride(space->across->count);
  space->ring_size = 2 * space->down->pairs;
  size_t in_size = CHANNELS * space->in_stride, out_size = CHANNELS * space->out_stride;
  size_t slot_size = space->across_before ? out_size : in_size, slots = space->ring_size;
  TRY(buffer_reserve(&runner->rows, slots * slot_size + in_size + out_size, error));
  TRY(buffer_reserve(&runner->ring, 2 * slots * sizeof *space->ring, error));
  space->ring = (uint8_t **)runner->ring.data;
  for (size_t i = 0; i < slots; i++)
    space->ring[i] = space->ring[slots + i] = runner->rows.data + i * slot_size;
  space->in_row = runner->rows.data + slots * slot_size;
  space->out_row = space->in_row + in_size;
  return STOKER_OK;
}

static void go_across(const workspace *space, uint8_t *out, const uint8_t *in) {
  space->dsp->resample_across(out, space->out_stride, in, space->in_stride, space->source->planes,
                              space->across);
}

/* Pulls rows up to the last that output `y` needs, and gives those that it needs. */
static stoker_status pull_rows(workspace *space, int32_t y, const uint8_t *const **rows,
                               stoker_error *error) {
  const row_source *source = space->source;
  int32_t first = space->down->first[y];
  for (; space->pulled < first + space->down->taps[y]; space->pulled++) {
    uint8_t *slot = space->ring[space->free_slot];
    uint8_t *row = space->across_before ? space->in_row : slot;
    TRY(source->next(source->context, row, space->in_stride, error));
    if (space->across_before && space->pulled >= first)
      go_across(space, slot, row);
    space->free_slot = space->free_slot + 1 < space->ring_size ? space->free_slot + 1 : 0;
  }
  int32_t slot = space->free_slot - (space->pulled - first);
  *rows = (const uint8_t *const *)space->ring + (slot < 0 ? slot + space->ring_size : slot);
  return STOKER_OK;
}

static void put_row(const workspace *space, int32_t y, const uint8_t *const *rows,
                    const canvas *out, int32_t out_y) {
  bool is_across = space->across_before;
  int planes = space->source->planes;
  const uint8_t *row = rows[0];
  if (space->down->taps[y] > 1) {
    uint8_t *blended = is_across ? space->out_row : space->in_row;
    space->dsp->resample_down(blended, rows, is_across ? space->out_stride : space->in_stride,
                              planes, is_across ? space->across->count : space->across->span_size,
                              space->down, y);
    row = blended;
  }
  if (space->across_after) {
    go_across(space, space->out_row, row);
    row = space->out_row;
    is_across = true;
  }
  size_t stride = is_across ? space->out_stride : space->in_stride;
  canvas_put_row(out, space->dsp, out_y, row, planes == 1 ? 0 : stride);
}

stoker_status view_run(view_runner *runner, const plan_view *view, const row_source *source,
                       const canvas *out, stoker_error *error) {
  TRY(filter_build_across(&runner->across, &view->x, error));
  TRY(filter_build_down(&runner->down, &view->y, error));
  bool moves_across = axis_is_resampled(&view->x) || view->x.mirror;
  workspace space = {.dsp = dsp_best(),
                     .across = &runner->across,
                     .down = &runner->down,
                     .source = source,
                     .across_before = moves_across && view->across_first,
                     .across_after = moves_across && !view->across_first};
  TRY(place_rows(runner, &space, error));
  for (int32_t y = 0; y < out->height; y++) {
    const uint8_t *const *rows;
    TRY(pull_rows(&space, y, &rows, error));
    put_row(&space, y, rows, out, view->y.mirror ? out->height - 1 - y : y);
  }
  return STOKER_OK;
}

void view_runner_free(view_runner *runner) {
  filter_free(&runner->across);
  filter_free(&runner->down);
  buffer_free(&runner->rows);
  buffer_free(&runner->ring);
}
