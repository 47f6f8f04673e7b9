#include "augment/view.h"

/* Each stage does several rows before the next begins, so that it runs in a steady loop and waits
 * for nothing that was just written. Together, such rows fit the nearest cache. */
enum { MOST_IN_STRIP = 8, STRIP_BYTES = 12 << 10 };

typedef struct {
  const dsp_kernels *dsp;
  const filter *across, *down;
  const row_source *source;
  const canvas *out;
  bool across_before, across_after; /* going down. Neither, if no pixel moves across */
  size_t in_stride, out_stride;     /* between planes, before and after going across */
  bool upside_down;
  int32_t strip;

  /* The last `ring_size` rows for going down. They are listed twice, so that any run of them is an
   * array. */
  uint8_t **ring;
  int32_t ring_size, free_slot, pulled;
  uint8_t *blended; /* a strip of rows that have gone down, `slot_size` apart */
  size_t slot_size;
  uint8_t *spare; /* a row before going across, or a strip after */
} workspace;

static stoker_status place_rows(view_runner *runner, workspace *space, stoker_error *error) {
  space->in_stride = row_stride(filter_reach(space->across));
  space->out_stride = row_stride(space->across->count);
  size_t in_size = space->source->planes * space->in_stride;
  size_t out_size = space->source->planes * space->out_stride;
  size_t slot_size = space->slot_size = space->across_before ? out_size : in_size;
  space->strip = clamp((int)(STRIP_BYTES / MAX(slot_size, out_size)), 1, MOST_IN_STRIP);
  size_t slots = space->ring_size = 2 * space->down->pairs + space->strip - 1;
  size_t rows_size = (slots + space->strip) * slot_size;
  TRY(buffer_reserve(&runner->rows, rows_size + MAX(in_size, space->strip * out_size), error));
  TRY(buffer_reserve(&runner->ring, 2 * slots * sizeof *space->ring, error));
  space->ring = (uint8_t **)runner->ring.data;
  for (size_t i = 0; i < slots; i++)
    space->ring[i] = space->ring[slots + i] = runner->rows.data + i * slot_size;
  space->blended = runner->rows.data + slots * slot_size;
  space->spare = runner->rows.data + rows_size;
  return STOKER_OK;
}

/* Fills the ring with the rows from number `first` on. */
static stoker_status pull_rows(workspace *space, int32_t first, stoker_error *error) {
  const row_source *source = space->source;
  int32_t end = MIN(first + space->ring_size, space->down->span_size);
  for (; space->pulled < end; space->pulled++) {
    uint8_t *slot = space->ring[space->free_slot];
    uint8_t *row = space->across_before ? space->spare : slot;
    TRY(source->next(source->context, row, space->in_stride, error));
    if (space->across_before && space->pulled >= first)
      space->dsp->resample_across(slot, space->out_stride, row, space->in_stride, source->planes,
                                  space->across);
    space->free_slot = space->free_slot + 1 < space->ring_size ? space->free_slot + 1 : 0;
  }
  return STOKER_OK;
}

/* Makes the outputs from `y` on whose rows are in the ring, up to a strip. Gives their number. */
static int32_t go_down(const workspace *space, int32_t y, const uint8_t *made[MOST_IN_STRIP]) {
  const filter *down = space->down;
  size_t stride = space->across_before ? space->out_stride : space->in_stride;
  int32_t width = space->across_before ? space->across->count : space->across->span_size;
  int32_t count = 0, most = MIN(space->strip, down->count - y);
  for (; count < most && down->first[y] + down->taps[y] <= space->pulled; count++, y++) {
    int32_t slot = space->free_slot - (space->pulled - down->first[y]);
    const uint8_t *const *rows =
        (const uint8_t *const *)space->ring + (slot < 0 ? slot + space->ring_size : slot);
    int32_t later = MIN(y + space->strip, down->count - 1);
    if (space->out->map)
      canvas_prefetch_row(space->out, space->upside_down ? down->count - 1 - later : later);
    uint8_t *blended = space->blended + count * space->slot_size;
    made[count] = down->taps[y] > 1 ? blended : rows[0];
    if (down->taps[y] > 1)
      space->dsp->resample_down(blended, rows, stride, space->source->planes, width, down, y);
  }
  return count;
}

/* Whether one kernel took the rows across, and wrote them where `strip` says. */
static bool go_across_at_once(const workspace *space, const rgb_strip *strip) {
  return space->source->planes == RGB_CHANNELS && space->dsp->resample_strip(strip, space->across);
}

/* Writes the canvas's rows from `top` on. */
static void put_rows(const workspace *space, int32_t top, const uint8_t *const *rows,
                     int32_t count) {
  const canvas *out = space->out;
  int planes = space->source->planes;
  if (!space->across_after) {
    size_t stride = space->across_before ? space->out_stride : space->in_stride;
    for (int32_t i = 0; i < count; i++)
      canvas_put_row(out, space->dsp, top + i, rows[i], planes == 1 ? 0 : stride);
    return;
  }
  bool is_planar = out->layout == STOKER_LAYOUT_NCHW;
  rgb_strip direct = {rows,
                      count,
                      space->in_stride,
                      canvas_row(out, 0, top),
                      (ptrdiff_t)out->width * (is_planar ? 1 : RGB_CHANNELS),
                      is_planar ? canvas_stride(out) : 0};
  if (!out->map && go_across_at_once(space, &direct))
    return;
  /* Dense rows are converted as one run. */
  size_t stride = space->strip * space->out_stride;
  if (!go_across_at_once(
          space, &(rgb_strip){rows, count, space->in_stride, space->spare, out->width, stride}))
    for (int32_t i = 0; i < count; i++) {
      if (!out->map) /* floats were asked for on the way down */
        canvas_prefetch_row(out, top + i);
      space->dsp->resample_across(space->spare + i * out->width, stride, rows[i], space->in_stride,
                                  planes, space->across);
    }
  canvas_put_pixels(out, space->dsp, top * out->width, count * out->width, space->spare,
                    planes == 1 ? 0 : stride);
}

static void reverse_rows(const uint8_t **rows, int32_t count) {
  for (int32_t i = 0, last = count - 1; i < last; i++, last--) {
    const uint8_t *row = rows[i];
    rows[i] = rows[last];
    rows[last] = row;
  }
}

/* Pulls the rows from `top` up to `end` into dense planes, `stride` apart. `spare` is a row for
 * mirroring them, if any. */
static stoker_status pull_plain_rows(const row_source *source, const canvas *out, int32_t top,
                                     int32_t end, uint8_t *planes, size_t stride, uint8_t *spare,
                                     stoker_error *error) {
  const dsp_kernels *dsp = dsp_best();
  int32_t width = out->width;
  size_t spare_stride = row_stride(width);
  for (int32_t y = top; y < end; y++, planes += width) {
    if (!out->slack)
      canvas_prefetch_row(out, y);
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
    return pull_plain_rows(source, out, 0, out->height, out->data, canvas_stride(out), spare,
                           error);
  for (int32_t y = 0; y < out->height; y += strip) {
    int32_t rows = MIN(out->height - y, strip);
    TRY(pull_plain_rows(source, out, y, y + rows, planes, stride, spare, error));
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
                     .out = out,
                     .upside_down = view->y.mirror,
                     .across_before = moves_across && view->across_first,
                     .across_after = moves_across && !view->across_first};
  TRY(place_rows(runner, &space, error));
  for (int32_t y = 0; y < out->height;) {
    const uint8_t *rows[MOST_IN_STRIP];
    TRY(pull_rows(&space, runner->down.first[y], error));
    int32_t count = go_down(&space, y, rows);
    if (view->y.mirror)
      reverse_rows(rows, count);
    put_rows(&space, view->y.mirror ? out->height - y - count : y, rows, count);
    y += count;
  }
  return STOKER_OK;
}

void view_runner_free(view_runner *runner) {
  filter_free(&runner->across);
  filter_free(&runner->down);
  buffer_free(&runner->rows);
  buffer_free(&runner->ring);
}
