#include "augment/retouch.h"

static uint8_t *plane_of(const canvas *image, int channel) {
  return canvas_element(image, channel, 0);
}

/* ---- Tones ---- */

/* The mean, the least and the most of a channel or, with `of_luma`, of the colours from it on. */
static tone_facts survey_plane(const canvas *image, int channel, bool of_luma) {
  enum { PIECE = 4096 };
  const dsp_kernels *dsp = dsp_best();
  tone_facts facts = {.least = 255};
  uint64_t sum = 0;
  for (int32_t at = 0, pixels = canvas_pixels(image); at < pixels; at += PIECE) {
    const uint8_t *bytes = plane_of(image, channel) + at;
    uint8_t luma[PIECE + ROW_SLACK];
    int32_t count = MIN(pixels - at, PIECE);
    if (of_luma)
      dsp->rgb_to_luma(luma, bytes, canvas_stride(image), count);
    byte_survey piece = dsp->survey(of_luma ? luma : bytes, count);
    sum += piece.sum;
    facts.least = MIN(facts.least, piece.least);
    facts.most = MAX(facts.most, piece.most);
  }
  facts.mean = rounded_mean(sum, canvas_pixels(image));
  return facts;
}

/* Neighbours are often equal, so they are counted apart, and don't wait for each other. */
static void count_bytes(uint32_t histogram[256], const uint8_t *bytes, int32_t count) {
  enum { WAYS = 4 };
  uint32_t counts[WAYS][256] = {0};
  int32_t x = 0;
  for (; x + WAYS <= count; x += WAYS)
    for (int way = 0; way < WAYS; way++)
      counts[way][bytes[x + way]]++;
  for (; x < count; x++)
    counts[0][bytes[x]]++;
  for (int value = 0; value < 256; value++)
    histogram[value] = counts[0][value] + counts[1][value] + counts[2][value] + counts[3][value];
}

/* Finds only the facts that the tone needs. */
static void build_table(uint8_t table[256], plan_tone tone, const canvas *image, int channel) {
  uint32_t histogram[256] = {0};
  tone_facts facts = {0};
  if (tone.kind == TONE_EQUALIZE) {
    count_bytes(histogram, plane_of(image, channel), canvas_pixels(image));
    facts = tone_facts_of(histogram, 0);
  } else if (tone_needs_facts(tone)) {
    facts =
        survey_plane(image, channel, tone.kind == TONE_CONTRAST && image->channels >= RGB_CHANNELS);
  }
  for (int byte = 0; byte < 256; facts.below += histogram[byte++])
    table[byte] = tone_entry(tone, &facts, byte);
}

void tone_run(plan_tone tone, const canvas *image) {
  uint8_t table[256];
  for (int channel = 0; channel < colour_channels(image->channels); channel++) {
    if (channel == 0 || tone.kind > TONE_CONTRAST)
      build_table(table, tone, image, channel);
    dsp_best()->look_up(plane_of(image, channel), canvas_pixels(image), table);
  }
}

/* ---- Gray and sharpness ---- */

static void copy_alpha(const canvas *in, const canvas *out) {
  if (out->channels > colour_channels(out->channels))
    memcpy(plane_of(out, out->channels - 1), plane_of(in, in->channels - 1), canvas_pixels(in));
}

void gray_run(const canvas *in, const canvas *out) {
  int32_t pixels = canvas_pixels(in);
  if (in->channels >= RGB_CHANNELS)
    dsp_best()->rgb_to_luma(out->data, in->data, canvas_stride(in), pixels);
  else
    memcpy(out->data, in->data, pixels);
  for (int channel = 1; channel < colour_channels(out->channels); channel++)
    memcpy(plane_of(out, channel), out->data, pixels);
  copy_alpha(in, out);
}

void sharpen_run(float factor, const canvas *in, const canvas *out) {
  int32_t width = in->width, last_row = canvas_pixels(in) - width;
  for (int channel = 0; channel < colour_channels(in->channels); channel++) {
    const uint8_t *from = plane_of(in, channel);
    uint8_t *to = plane_of(out, channel);
    /* The inner rows go as one, and then the pixels at the edge get their own values back. */
    if (last_row - width > 2)
      dsp_best()->sharpen(to + width + 1, from + width + 1, width, last_row - width - 2, factor);
    for (int32_t row = width; row < last_row; row += width) {
      to[row] = from[row];
      to[row + width - 1] = from[row + width - 1];
    }
    memcpy(to, from, width);
    memcpy(to + last_row, from + last_row, width);
  }
  copy_alpha(in, out);
}

/* ---- Blur ---- */

/* Either pass is a weighted sum of rows, which resampling has a kernel for. Going across, they are
 * one row at different offsets. */
typedef struct {
  int32_t reach, taps;
  uint32_t pairs[BLUR_MOST_REACH + 1];
  const uint8_t *rows[2 * (BLUR_MOST_REACH + 1)];
} blur_pass;

static void prepare_pass(blur_pass *pass, int32_t reach, double falloff) {
  int16_t weights[BLUR_MOST_REACH + 2];
  pass->reach = reach = blur_weights(weights, reach, falloff);
  pass->taps = 2 * reach + 1;
  weights[reach + 1] = 0;
  for (int32_t pair = 0; pair <= reach; pair++)
    pass->pairs[pair] = (uint16_t)weights[__builtin_abs(2 * pair - reach)] |
                        (uint32_t)weights[__builtin_abs(2 * pair + 1 - reach)] << 16;
}

static void run_pass(blur_pass *pass, const dsp_kernels *dsp, uint8_t *out, int32_t width) {
  filter one_output = {.padded = 1, .taps = &pass->taps, .weights = pass->pairs};
  dsp->resample_down(out, pass->rows, row_stride(width), 1, width, &one_output, 0);
}

stoker_status blur_run(const plan_blur *blur, const canvas *in, const canvas *out,
                       byte_buffer *scratch, stoker_error *error) {
  const dsp_kernels *dsp = dsp_best();
  int32_t width = in->width;
  blur_pass down, across;
  prepare_pass(&down, blur->down, blur->falloff);
  prepare_pass(&across, blur->across, blur->falloff);
  TRY(buffer_reserve(scratch, row_stride(width + across.taps), error));
  uint8_t *row = scratch->data + across.reach;
  for (int32_t tap = 0; tap <= across.taps; tap++)
    across.rows[tap] = scratch->data + tap;

  for (int channel = 0; channel < in->channels; channel++) {
    const uint8_t *plane = plane_of(in, channel);
    for (int32_t y = 0; y < in->height; y++) {
      for (int32_t tap = 0; tap <= down.taps; tap++)
        down.rows[tap] =
            plane + width * border_source(STOKER_BORDER_REFLECT, y + tap - down.reach, in->height);
      run_pass(&down, dsp, row, width);
      for (int32_t d = 1; d <= across.reach; d++) {
        int32_t inward = border_source(STOKER_BORDER_REFLECT, d, width);
        row[-d] = row[inward];
        row[width - 1 + d] = row[width - 1 - inward];
      }
      run_pass(&across, dsp, canvas_row(out, channel, y), width);
    }
  }
  return STOKER_OK;
}

/* ---- Erasing ---- */

static void store_element(uint8_t *to, uint32_t bits, size_t size) {
  if (size == sizeof(uint32_t))
    store_u32(to, bits);
  else if (size == sizeof(uint16_t))
    store_u16(to, bits);
  else
    *to = bits;
}

static void erase_row(const plan_erasing *erasing, const canvas *image, int32_t y) {
  rect box = erasing->box;
  stoker_dtype dtype = canvas_dtype(image);
  size_t size = dtype_size(dtype), step = canvas_element(image, 0, 1) - image->data;
  for (int channel = 0; channel < image->channels; channel++) {
    const uint32_t *table = image->map ? image->map->table[channel] : NULL;
    uint8_t *to = canvas_row(image, channel, box.y + y) + box.x * step;
    for (int32_t x = 0; x < box.width; x++)
      store_element(to + x * step,
                    erased_element(erasing, channel, y * box.width + x, dtype, table), size);
  }
}

void erasing_run(const plan_erasing *erasing, const canvas *image) {
  rect box = erasing->box;
  size_t step = canvas_element(image, 0, 1) - image->data;
  int planes = image->layout == STOKER_LAYOUT_NCHW ? image->channels : 1;
  for (int32_t y = 0; y < box.height; y++)
    if (y == 0 || erasing->noisy)
      erase_row(erasing, image, y);
    else
      for (int plane = 0; plane < planes; plane++)
        memcpy(canvas_row(image, plane, box.y + y) + box.x * step,
               canvas_row(image, plane, box.y) + box.x * step, box.width * step);
}
