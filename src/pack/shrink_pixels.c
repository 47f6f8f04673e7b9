#include "pack/shrink_pixels.h"

static bool has_alpha(const pixel_format *format) {
  for (size_t i = 0; format->has_palette && i < format->palette_size; i++)
    if (format->palette[i][COLOURS] != UINT8_MAX)
      return true;
  return format->has_clear_colour || format->channels % 2 == 0;
}

static axis_map whole_axis(uint32_t size, uint32_t scaled) {
  return (axis_map){.size = (int32_t)size,
                    .scaled = (int32_t)scaled,
                    .count = (int32_t)scaled,
                    .filter = STOKER_FILTER_BICUBIC};
}

/* ---- 8 bits: the loader's own code ---- */

typedef struct {
  source_rows *rows;
  pixel_request request;
} shown_rows;

static stoker_status next_shown_row(void *context, uint8_t *planes, size_t plane_stride,
                                    stoker_error *error) {
  shown_rows *shown = context;
  sample_row row;
  TRY(source_rows_next(shown->rows, &row, error));
  samples_show(&row, &shown->request, planes, plane_stride);
  return STOKER_OK;
}

static stoker_status resample_bytes(resampler *resampler, source_rows *rows, const plan_view *view,
                                    raster *out, stoker_error *error) {
  int channels = out->format.channels;
  shown_rows shown = {rows, {.channels = channels}};
  row_source source = {next_shown_row, &shown, channels, NULL};
  canvas pixels = {.data = out->memory.data,
                   .width = view->x.count,
                   .height = view->y.count,
                   .layout = STOKER_LAYOUT_NHWC,
                   .channels = channels};
  return view_run(&resampler->views, view, &source, &pixels, error);
}

/* ---- 16 bits: the same weights ---- */

static uint16_t rounded(int64_t sum) {
  return (uint16_t)MIN(MAX(sum + WEIGHT_ONE / 2, 0) >> WEIGHT_BITS, UINT16_MAX);
}

/* A clear colour becomes one more channel. */
static uint16_t wide_sample(const sample_row *row, int32_t x, int channel) {
  if (channel < row->channels)
    return sample_at(row, x, channel);
  return sample_is_clear(row, x) ? 0 : UINT16_MAX;
}

static void go_across(const filter *across, const sample_row *row, int channels, uint16_t *to) {
  for (int32_t x = 0; x < across->count; x++)
    for (int channel = 0; channel < channels; channel++) {
      int64_t sum = 0;
      for (int32_t tap = 0; tap < across->taps[x]; tap++)
        sum += (int64_t)filter_weight(across, x, tap) *
               wide_sample(row, across->first[x] + tap, channel);
      *to++ = rounded(sum);
    }
}

static stoker_status resample_words(resampler *resampler, source_rows *rows, const plan_view *view,
                                    raster *out, stoker_error *error) {
  filter *across = &resampler->views.across, *down = &resampler->views.down;
  TRY(filter_build_across(across, &view->x, error));
  TRY(filter_build_down(down, &view->y, error));
  size_t count = (size_t)across->count * out->format.channels, slots = 2 * (size_t)down->pairs;
  TRY(buffer_reserve(&resampler->ring, count * (sizeof(int64_t) + slots * sizeof(uint16_t)),
                     error));
  int64_t *sums = (int64_t *)resampler->ring.data;
  uint16_t *ring = (uint16_t *)(sums + count);

  for (int32_t y = 0; y < down->count; y++) {
    while ((int32_t)rows->next_row < down->first[y] + down->taps[y]) {
      uint16_t *slot = ring + rows->next_row % slots * count;
      sample_row row;
      TRY(source_rows_next(rows, &row, error));
      go_across(across, &row, out->format.channels, slot);
    }
    memset(sums, 0, count * sizeof *sums);
    for (int32_t tap = 0; tap < down->taps[y]; tap++) {
      const uint16_t *slot = ring + (down->first[y] + tap) % slots * count;
      int64_t weight = filter_weight(down, y, tap);
      for (size_t i = 0; i < count; i++)
        sums[i] += weight * slot[i];
    }
    uint16_t *to = (uint16_t *)raster_row(out, y);
    for (size_t i = 0; i < count; i++)
      to[i] = rounded(sums[i]);
  }
  return STOKER_OK;
}

stoker_status resample_rows(resampler *resampler, source_rows *rows, image_size size, raster *out,
                            stoker_error *error) {
  const pixel_format *format = &rows->image.format;
  bool is_wide = format->bits == 16;
  int channels = is_wide                      ? format->channels + format->has_clear_colour
                 : has_alpha(format)          ? MOST_CHANNELS
                 : pixels_have_colour(format) ? COLOURS
                                              : 1;
  TRY(raster_describe(out, size.width, size.height, channels, is_wide ? 16 : 8, error));
  TRY(raster_allocate(out, error));
  out->orientation = rows->image.orientation;
  plan_view view = {whole_axis(format->width, size.width), whole_axis(format->height, size.height),
                    true};
  return (is_wide ? resample_words : resample_bytes)(resampler, rows, &view, out, error);
}

void resampler_free(resampler *resampler) {
  view_runner_free(&resampler->views);
  buffer_free(&resampler->ring);
}
