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
  size_t in_size = space->source->planes * space->in_stride;
  size_t out_size = space->source->planes * space->out_stride;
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

/* Pulls `count` rows into dense planes, `stride` apart. `spare` is a row for mirroring them, if
 * any. */
static stoker_status pull_plain_rows(const row_source *source, int32_t width, int32_t count,
                                     uint8_t *planes, size_t stride, uint8_t *spare,
                                     stoker_error *error) {
  const dsp_kernels *dsp = dsp_best();
  size_t spare_stride = row_stride(width);
  for (int32_t y = 0; y < count; y++, planes += width) {
    TRY(source->next(source->context, spare ? spare : planes, spare ? spare_stride : stride,
                     error));
    for (int plane = 0; spare && plane < source->planes; plane++)
      dsp->mirror(planes + plane * stride, spare + plane * spare_stride, width);
  }
  return STOKER_OK;
}

/* A view that keeps its rows' size and order needs no filters, and is written in strips, so a small
 * image costs little for each row. */
static stoker_status run_plain(view_runner *runner, bool mirror, const row_source *source,
                               const canvas *out, stoker_error *error) {
  enum { STRIP_PIXELS = 4096 };
  int32_t width = out->width, strip = MAX(STRIP_PIXELS / width, 1);
  size_t stride = row_stride(strip * width);
  TRY(buffer_reserve(&runner->rows, source->planes * (stride + row_stride(width)), error));
  uint8_t *planes = runner->rows.data, *spare = mirror ? planes + source->planes * stride : NULL;
  if (source->dense && !mirror) {
    canvas_put_pixels(out, dsp_best(), 0, canvas_pixels(out), source->dense, 0);
    return STOKER_OK;
  }
  if (out->slack && source->planes == out->channels)
    return pull_plain_rows(source, width, out->height, out->data, canvas_stride(out), spare, error);
  for (int32_t y = 0; y < out->height; y += strip) {
    int32_t rows = MIN(out->height - y, strip);
    TRY(pull_plain_rows(source, width, rows, planes, stride, spare, error));
    canvas_put_pixels(out, dsp_best(), y * width, rows * width, planes,
                      source->planes == 1 ? 0 : stride);
  }
  return STOKER_OK;
}

stoker_status view_run(view_runner *runner, const plan_view *view, const row_source *source,
                       const canvas *out, stoker_error *error) {
  if (!view_resamples(view) && !view->y.mirror)
    return run_plain(runner, view->x.mirror, source, out, error);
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
