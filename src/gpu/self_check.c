/* A driver compiles the kernels on the user's machine, so they are tried there before they are
 * trusted: on tiles of random coefficients, with each sampling, filter, border and kind of step. */
#include "augment/colours.h"
#include "augment/geometry.h"
#include "augment/runner.h"
#include "base/random.h"
#include "codec/decoder.h"
#include "cuda/buffer.h"
#include "format/record_builder.h"
#include "gpu/engine.h"

enum { STORED_WIDTH = 83, STORED_HEIGHT = 45, OUT_WIDTH = 41, OUT_HEIGHT = 38, TRANSPOSED = 6 };

static const struct trial {
  uint8_t channels, step_x, step_y, orientation, filter, border;
  bool on_host; /* the GPU is given its finished pixels */
  /* If not 0, it is decoded to this many channels, warped, changed in every way, and mixed. */
  uint8_t retouched;
} trials[] = {
    {3, 2, 2, 1, STOKER_FILTER_BILINEAR, STOKER_BORDER_CONSTANT, false, 0},
    {3, 2, 1, TRANSPOSED, STOKER_FILTER_BICUBIC, STOKER_BORDER_REFLECT, false, 0},
    {3, 1, 2, 1, STOKER_FILTER_NEAREST, STOKER_BORDER_SYMMETRIC, false, 0},
    {3, 1, 1, 1, STOKER_FILTER_BICUBIC, STOKER_BORDER_EDGE, false, 0},
    {3, 4, 1, TRANSPOSED, STOKER_FILTER_BILINEAR, STOKER_BORDER_CONSTANT, false, 0},
    {1, 1, 1, 1, STOKER_FILTER_BILINEAR, STOKER_BORDER_REFLECT, false, 0},
    {3, 2, 2, 1, STOKER_FILTER_BILINEAR, STOKER_BORDER_EDGE, true, 0},
    {3, 2, 2, 1, STOKER_FILTER_NEAREST, STOKER_BORDER_CONSTANT, false, 3},
    {3, 2, 2, 1, STOKER_FILTER_BILINEAR, STOKER_BORDER_REFLECT, false, 1},
    {3, 2, 2, 1, STOKER_FILTER_BICUBIC, STOKER_BORDER_CONSTANT, false, 4},
};

typedef struct {
  gpu_engine *engine;
  image_decoder *decoder;
  canvas out; /* with no data */
  random_stream random;
  record_builder builder;
  byte_buffer band, record, expected, pixels, got;
  byte_span record_span;
  record_reader reader;
  plan_runner runner;
  cuda_buffer *target;
} checker;

/* ---- The case ---- */

/* Wide values at low frequencies, then patterns, then nothing, as in a photo. */
static size_t draw_tile(uint8_t *tile, random_stream *random) {
  int16_t values[TILE_BLOCKS][TILE_COEFFICIENTS] = {{0}};
  const int16_t *blocks[TILE_BLOCKS];
  uint64_t count = 1 + random_below(random, TILE_COEFFICIENTS);
  for (int block = 0; block < TILE_BLOCKS; block++) {
    blocks[block] = values[block];
    for (uint64_t k = 0; k < count; k++) {
      int most = k < 16 ? 512 >> (k + 1) / 2 : random_below(random, 4) == 0;
      values[block][tile_zigzag[k]] = (int16_t)((int)random_below(random, 2 * most + 1) - most);
    }
  }
  return dsp_best()->pack_tile(tile, blocks);
}

static stoker_status add_band(checker *self, tiles_band band, stoker_error *error) {
  size_t size = band.group_count * sizeof(uint16_t), group_start = 0;
  TRY(buffer_reserve(&self->band, size + band.tile_count * TILE_MAX_SIZE + TILE_SLACK, error));
  uint8_t *bytes = self->band.data;
  for (int32_t tile = 0; tile < band.tile_count; tile++) {
    if (tile % TILES_IN_GROUP == 0)
      group_start = size;
    size += draw_tile(bytes + size, &self->random);
    store_u16(bytes + tile / TILES_IN_GROUP * sizeof(uint16_t), (uint16_t)(size - group_start));
  }
  return record_add_chunk(&self->builder, (byte_span){bytes, size}, error);
}

static stoker_status open_record(checker *self, const struct trial *trial, stoker_error *error) {
  tiles_layout layout;
  tiles_layout_init(&layout, STORED_WIDTH, STORED_HEIGHT, trial->channels, trial->step_x,
                    trial->step_y);
  for (int c = 0; c < trial->channels; c++)
    for (int k = 0; k < TILE_COEFFICIENTS; k++)
      layout.components[c].quant[k] = 1 + (k + c) / 4;
  uint8_t preamble[TILES_MAX_PREAMBLE];
  size_t preamble_size = tiles_write_preamble(&layout, preamble);

  record_builder *builder = &self->builder;
  TRY(record_begin(builder, "check", 0, error));
  TRY(record_add_section(builder, "DATA", 0, true, (byte_span){preamble, preamble_size}, error));
  for (int32_t band = 0; band < layout.band_count; band++)
    TRY(add_band(self, tiles_band_at(&layout, band), error));
  TRY(record_seal_in_memory(builder, &self->record, error));
  self->record_span = (byte_span){self->record.data, self->record.size};
  return record_open_memory(&self->reader, &self->record_span, 0, error);
}

/* Each step keeps enough of its input for an error in an earlier one to show. */
static void retouch(plan *plan, const struct trial *trial, border outside, bool scaled) {
  point size = plan_size(plan);
  geometry_warp(plan, affine_rotation(20, (point){15, 20}), size, (stoker_filter)trial->filter,
                outside);
  affine zoom = {{1.1, 0}, {0, 0.8}, {-2, 3}};
  geometry_warp(plan, zoom, size, STOKER_FILTER_NEAREST, outside);
  colours_jitter(plan, JITTER_HUE, 0.2);
  colours_jitter(plan, JITTER_SATURATION, 1.1);
  colours_blur(plan, 3, 2, 0.6);
  colours_adjust(plan, STOKER_ADJUST_AUTOCONTRAST, 0);
  step erasing = {.kind = STEP_ERASING};
  const stoker_transform none = {0};
  colours_erase(plan, &none, &erasing, (rect){3, 4, 5, 6}, 1);
  colours_jitter(plan, JITTER_CONTRAST, 0.9);
  colours_adjust(plan, STOKER_ADJUST_SHARPNESS, 1.5);
  colours_adjust(plan, STOKER_ADJUST_EQUALIZE, 0);
  colours_adjust(
      plan, trial->retouched == MAX_CHANNELS ? STOKER_ADJUST_GRAYSCALE : STOKER_ADJUST_INVERT, 0);
  erasing.after_scaling = scaled;
  colours_erase(plan, &none, &erasing, (rect){30, 20, 9, 7}, 2);
}

/* It shrinks one axis and stretches the other, and then pads on all sides. */
static void make_plan(plan *plan, const struct trial *trial, const canvas *out) {
  geometry_begin(plan, &(plan_input){STORED_WIDTH, STORED_HEIGHT, trial->orientation,
                                     .channels = out->channels});
  border outside = {trial->border, {200, 100, 50, 25}};
  const plan_op *whole = plan_last(plan);
  geometry_crop(plan, (rect){3, 17, whole->width - 3, whole->height - 17}, outside);
  geometry_resize(plan, OUT_WIDTH - 4, OUT_HEIGHT - 3, (stoker_filter)trial->filter);
  geometry_flip(plan, true);
  geometry_crop(plan, (rect){-2, -1, OUT_WIDTH, OUT_HEIGHT}, outside);
  geometry_flip(plan, false);
  if (trial->retouched)
    retouch(plan, trial, outside, out->map != NULL);
  geometry_end(plan);
}

/* ---- Running it ---- */

static stoker_status run_on_cpu(checker *self, const plan *plan, const image_info *image,
                                canvas out, byte_buffer *memory, stoker_error *error) {
  TRY(buffer_reserve(memory, canvas_size(&out), error));
  out.data = memory->data;
  if (!self->decoder && !(self->decoder = image_decoder_create()))
    return FAIL_MEMORY(error);
  image_decoder_ask(self->decoder, &(pixel_request){.channels = plan->input.channels});
  row_source source = {.next = next_decoded_row, .context = self->decoder};
  TRY(image_decoder_start(self->decoder, &self->reader, 0, image, view_source(&plan->ops[0].view),
                          &source.planes, error));
  return plan_run(&self->runner, plan, &source, &out, error);
}

static stoker_status fill_part(checker *self, gpu_part *part, const plan *plan,
                               const image_info *image, bool on_host, stoker_error *error) {
  canvas out = self->out;
  out.data = cuda_buffer_data(self->target);
  gpu_target target = gpu_engine_target(self->engine, &out);
  if (on_host) {
    canvas bytes = {.width = out.width, .height = out.height, .channels = out.channels};
    uint32_t done = 0;
    TRY(run_on_cpu(self, plan, image, bytes, &self->pixels, error));
    return gpu_part_add_pixels(part, plan, self->pixels.data, &done, target, error);
  }
  section data;
  record_find_section(&self->reader, "DATA", 0, &data);
  return gpu_part_add_tiles(part, plan, &data, image, target, (gpu_tag){0}, error);
}

static stoker_status run_part(const checker *self, gpu_part *part, stoker_error *error) {
  TRY(gpu_engine_start(self->engine, part, error));
  return gpu_engine_wait(part, error);
}

/* Takes the two halves of the image's memory for a batch, on both sides. */
static stoker_status mix_halves(checker *self, gpu_part *part, bool cuts, stoker_error *error) {
  const mix_plan mix = {0.7F, cuts, {5, 6, 7, 8}};
  canvas half = self->out;
  half.height /= 2;
  half.data = self->expected.data;
  TRY(mix_run(&mix, &half, 2, &self->pixels, error));
  half.data = cuda_buffer_data(self->target);
  gpu_part_clear(part);
  TRY(gpu_part_add_mix(part, &mix, gpu_engine_target(self->engine, &half), 2, error));
  return run_part(self, part, error);
}

static stoker_status download(checker *self, stoker_error *error) {
  const cuda_device *device = gpu_engine_device(self->engine);
  size_t size = canvas_size(&self->out);
  TRY(buffer_reserve(&self->got, size, error));
  cuda_scope scope;
  stoker_status status = cuda_enter(device, &scope, error);
  if (status == STOKER_OK)
    status = CUDA_CALL(error, cuMemcpyDtoHAsync, self->got.data,
                       (uintptr_t)cuda_buffer_data(self->target), size, device->stream);
  if (status == STOKER_OK)
    status = CUDA_CALL(error, cuStreamSynchronize, device->stream);
  cuda_leave(&scope);
  return status;
}

static stoker_status run_trial(checker *self, gpu_part *part, size_t number, stoker_error *error) {
  const struct trial *trial = &trials[number];
  image_info image = {STORED_WIDTH, STORED_HEIGHT, .codec = CODEC_TILES,
                      .channels = trial->channels, .bits = 8};
  plan plan;
  self->out.channels = trial->retouched ? trial->retouched : RGB_CHANNELS;
  make_plan(&plan, trial, &self->out);
  TRY(open_record(self, trial, error));
  TRY(run_on_cpu(self, &plan, &image, self->out, &self->expected, error));
  TRY(fill_part(self, part, &plan, &image, trial->on_host, error));
  TRY(run_part(self, part, error));
  gpu_tag tag;
  bool decoded = gpu_part_check(part, &tag, NULL) == STOKER_OK;
  if (trial->retouched)
    TRY(mix_halves(self, part, trial->retouched == RGB_CHANNELS, error));
  TRY(download(self, error));
  if (!decoded || memcmp(self->got.data, self->expected.data, canvas_size(&self->out)) != 0)
    return FAIL(error, STOKER_ERROR_DEVICE,
                "the GPU's result differs from the CPU's in case %zu of the start-up check. Decode "
                "on the CPU, and please report the GPU's model and the driver's version",
                number + 1);
  return STOKER_OK;
}

stoker_status gpu_engine_check(gpu_engine *engine, const canvas *like, stoker_error *error) {
  checker self = {engine, .out = {NULL, OUT_WIDTH, OUT_HEIGHT, like->layout, like->map,
                                  .channels = MAX_CHANNELS}};
  stoker_status status = cuda_buffer_create(gpu_engine_device(engine), CUDA_MEMORY_DEVICE,
                                            canvas_size(&self.out), &self.target, error);
  for (size_t i = 0; i < COUNT_OF(trials) && status == STOKER_OK; i++) {
    gpu_part *part = gpu_engine_take(engine);
    status = run_trial(&self, part, i, error);
    gpu_engine_give_back(engine, part);
  }
  cuda_buffer_destroy(self.target);
  image_decoder_destroy(self.decoder);
  plan_runner_free(&self.runner);
  record_reader_free(&self.reader);
  record_builder_free(&self.builder);
  byte_buffer buffers[] = {self.band, self.record, self.expected, self.pixels, self.got};
  for (size_t i = 0; i < COUNT_OF(buffers); i++)
    buffer_free(&buffers[i]);
  return status;
}
