#include "codec/samples.h"

#include "base/cpu.h"

#define INLINED static inline __attribute__((always_inline))

enum {
  ALPHA_PLANE = 3,
  LUMA_RED = 19595,
  LUMA_GREEN = 38470,
  LUMA_BLUE = 7471,
  LUMA_SHIFT = 16,
  LUMA_PART = 512 /* pixels whose colours are held on the stack at once */
};

/* With a constant step, compilers turn this into whole loads and shuffles. */
INLINED void split_by(size_t step, uint8_t *restrict red, uint8_t *restrict green,
                      uint8_t *restrict blue, const uint8_t *restrict pixels, size_t width) {
  for (size_t x = 0; x < width; x++) {
    red[x] = pixels[x * step];
    green[x] = pixels[x * step + 1];
    blue[x] = pixels[x * step + 2];
  }
}

INLINED void split_dense(const sample_row *row, uint8_t *planes, size_t stride) {
  if (row->column_step == COLOURS)
    split_by(COLOURS, planes, planes + stride, planes + 2 * stride, row->data, row->width);
  else
    split_by(MOST_CHANNELS, planes, planes + stride, planes + 2 * stride, row->data, row->width);
}

#ifdef __x86_64__
/* Plain x86-64 has no shuffle of bytes. */
__attribute__((target("avx2"))) static void split_dense_avx2(const sample_row *row, uint8_t *planes,
                                                             size_t stride) {
  split_dense(row, planes, stride);
}
#endif

static bool is_dense_colour(const sample_row *row) {
  return row->bits == 8 && row->channels >= COLOURS && row->channel_step == 1 &&
         row->column_step == row->channels;
}

static void split_colours(const sample_row *row, uint8_t *planes, size_t stride) {
#ifdef __x86_64__
  if (cpu_best_level() >= CPU_AVX2) {
    split_dense_avx2(row, planes, stride);
    return;
  }
#endif
  split_dense(row, planes, stride);
}

/* Copies the byte that lies `offset` into each pixel. */
static void copy_bytes(const sample_row *row, ptrdiff_t offset, uint8_t *restrict to) {
  const uint8_t *restrict from = row->data + offset;
  ptrdiff_t width = row->width, step = row->column_step;
  if (step == 1)
    memcpy(to, from, width);
  else
    for (ptrdiff_t x = 0; x < width; x++)
      to[x] = from[x * step];
}

static void copy_channel(const sample_row *row, int channel, uint8_t *to) {
  copy_bytes(row, channel * row->channel_step, to);
  if (row->bits >= 8)
    return;
  uint8_t factor = (uint8_t)(UINT8_MAX / ((1 << row->bits) - 1));
  for (int32_t x = 0, width = row->width; x < width; x++)
    to[x] = (uint8_t)(to[x] * factor);
}

/* Doubles hold these numbers exactly, so halves always round up. */
static void map_channel(sample_row row, int channel, const pixel_request *request,
                        uint8_t *restrict to) {
  int32_t low = request->value_min, high = request->value_max;
  double range = (double)high - low;
  for (int32_t x = 0; x < row.width; x++) {
    double above = (double)clamp(sample_at(&row, x, channel), low, high) - low;
    to[x] = (uint8_t)((above * UINT8_MAX + range / 2) / range);
  }
}

static void look_up(sample_row row, int part, uint8_t *restrict to) {
  for (int32_t x = 0; x < row.width; x++)
    to[x] = row.palette[row.data[x * row.column_step]][part];
}

static void show_channel(const sample_row *row, int channel, const pixel_request *request,
                         uint8_t *to) {
  if (row->palette)
    look_up(*row, channel, to);
  else if (row->bits == 16 && request->value_min < request->value_max)
    map_channel(*row, channel, request, to);
  else
    copy_channel(row, channel, to);
}

static void show_colours(const sample_row *row, const pixel_request *request, uint8_t *planes,
                         size_t stride) {
  if (is_dense_colour(row))
    split_colours(row, planes, stride);
  else
    for (int channel = 0; channel < COLOURS; channel++)
      show_channel(row, channel, request, planes + channel * stride);
}

static void show_luma(const sample_row *row, const pixel_request *request, uint8_t *to) {
  uint8_t colours[COLOURS * LUMA_PART];
  const uint8_t *red = colours, *green = red + LUMA_PART, *blue = green + LUMA_PART;
  for (int32_t at = 0; at < row->width; at += LUMA_PART, to += LUMA_PART) {
    int32_t width = MIN(LUMA_PART, row->width - at);
    sample_row part = samples_part(*row, at, width);
    show_colours(&part, request, colours, LUMA_PART);
    for (int32_t x = 0; x < width; x++)
      to[x] = (uint8_t)((LUMA_RED * red[x] + LUMA_GREEN * green[x] + LUMA_BLUE * blue[x] +
                         (1 << (LUMA_SHIFT - 1))) >>
                        LUMA_SHIFT);
  }
}

bool sample_is_clear(const sample_row *row, int32_t x) {
  for (int channel = 0; channel < MIN(row->channels, COLOURS); channel++)
    if (sample_at(row, x, channel) != row->clear_colour[channel])
      return false;
  return true;
}

uint16_t samples_peak(const sample_row *row, uint16_t peak) {
  for (int channel = 0; channel < (row->channels >= COLOURS ? COLOURS : 1); channel++)
    for (int32_t x = 0; x < row->width; x++)
      peak = MAX(peak, sample_at(row, x, channel));
  return peak;
}

static void show_alpha(const sample_row *row, uint8_t *to) {
  if (row->palette)
    look_up(*row, ALPHA_PLANE, to);
  else if (row->channels % 2 == 0)
    copy_channel(row, row->channels - 1, to);
  else if (!row->clear_colour)
    memset(to, UINT8_MAX, row->width);
  else
    for (int32_t x = 0; x < row->width; x++)
      to[x] = sample_is_clear(row, x) ? 0 : UINT8_MAX;
}

static void show_mask(const sample_row *row, int count, uint8_t *planes, size_t stride) {
  copy_bytes(row, row->bits == 16 ? row->low_step : 0, planes);
  if (count == 2 && row->bits == 16)
    copy_bytes(row, 0, planes + stride);
  else if (count == 2)
    memset(planes + stride, 0, row->width);
}

void samples_show(const sample_row *row, const pixel_request *request, uint8_t *planes,
                  size_t stride) {
  bool has_colour = row->palette || row->channels >= COLOURS;
  int count = request_planes(request, has_colour);
  if (request->is_mask)
    show_mask(row, count, planes, stride);
  else if (!has_colour)
    for (int plane = 0; plane < MIN(count, COLOURS); plane++)
      show_channel(row, 0, request, planes + plane * stride);
  else if (count == 1)
    show_luma(row, request, planes);
  else
    show_colours(row, request, planes, stride);
  if (count == MOST_CHANNELS)
    show_alpha(row, planes + ALPHA_PLANE * stride);
}

void samples_to_runs(const sample_row *row, uint8_t *runs) {
  int channel = 0;
  if (is_dense_colour(row)) {
    split_colours(row, runs, row->width);
    channel = COLOURS;
  }
  size_t width = row->width, run_count = row->bits == 16 ? 2 : 1;
  for (; channel < row->channels; channel++)
    for (size_t run = 0; run < run_count; run++)
      copy_bytes(row, channel * row->channel_step + (run ? row->low_step : 0),
                 runs + (channel * run_count + run) * width);
}
