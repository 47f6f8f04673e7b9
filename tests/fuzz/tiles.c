/* Any tiles, decoded in C, with each set of vectors that the processor has, and by the GPU's
 * kernels under the stand-in driver. All must give the same bytes, or the same error. */
#include "augment/geometry.h"
#include "base/cpu.h"
#include "codec/stored.h"
#include "cuda/buffer.h"
#include "cuda/driver/stand_in.h"
#include "gpu/engine.h"
#include "image_record.h"

enum { SCRATCH_SIZE = 1 << 20, TARGET_SIZE = 3 * MOST_FUZZED_PIXELS };

/* The linker sends the library's calls of cpu_best_level here. */
/* NOLINTBEGIN(bugprone-reserved-identifier): its names */
cpu_level __real_cpu_best_level(void);
cpu_level __wrap_cpu_best_level(void);

static int levels_withheld;

cpu_level __wrap_cpu_best_level(void) {
  return (cpu_level)(__real_cpu_best_level() - levels_withheld);
}
/* NOLINTEND(bugprone-reserved-identifier) */

static gpu_engine *engine;
static cuda_buffer *target;

static void open_gpu(void) {
  stand_in_reset();
  static const value_map unused;
  gpu_engine_options options = {.scratch_size = SCRATCH_SIZE, .threads = 1, .values = &unused};
  CHECK(gpu_engine_open(&options, &engine, NULL) == STOKER_OK);
  CHECK(cuda_buffer_create(gpu_engine_device(engine), CUDA_MEMORY_DEVICE, TARGET_SIZE, &target,
                           NULL) == STOKER_OK);
}

static stoker_status run_part(gpu_part *part, image_record *record, rect crop, const canvas *out,
                              stoker_error *error) {
  plan plan;
  geometry_begin(
      &plan, &(plan_input){record->info.width, record->info.height, 1, .channels = out->channels});
  geometry_crop(&plan, crop, (border){0});
  section data;
  gpu_tag tag = {0};
  TRY(find_image_data(&record->reader, 0, &record->info, &data, error));
  TRY(gpu_part_add_tiles(part, &plan, &data, &record->info, gpu_engine_target(engine, out), tag,
                         error));
  TRY(gpu_engine_start(engine, part, error));
  TRY(gpu_engine_wait(part, error));
  return gpu_part_check(part, &tag, error);
}

static decoded_crop decode_on_gpu(image_record *record, rect crop) {
  if (!engine)
    open_gpu();
  decoded_crop decoded = {.planes = record->info.channels == 1 ? 1 : RGB_CHANNELS};
  canvas out = {cuda_buffer_data(target), crop.width, crop.height, .channels = decoded.planes};
  gpu_part *part = gpu_engine_take(engine);
  decoded.status = run_part(part, record, crop, &out, &decoded.error);
  gpu_engine_give_back(engine, part);
  decoded.pixels.size = canvas_size(&out);
  decoded.pixels.data = test_allocate(decoded.pixels.size);
  stand_in_queue_read(LEGACY_STREAM, decoded.pixels.data, out.data, decoded.pixels.size);
  stand_in_synchronize(LEGACY_STREAM);
  CHECK(!stand_in_violation());
  return decoded;
}

/* Frees the second. */
static void check_same(const decoded_crop *expected, decoded_crop got) {
  CHECK(got.status == expected->status);
  if (got.status == STOKER_OK)
    CHECK(got.pixels.size == expected->pixels.size &&
          memcmp(got.pixels.data, expected->pixels.data, got.pixels.size) == 0);
  else
    CHECK(strcmp(got.error.message, expected->error.message) == 0);
  buffer_free(&got.pixels);
}

static void compare_decoders(image_record *record) {
  const pixel_request colours = {0};
  rect crop = image_record_draw_crop(record);
  int best_level = cpu_best_level();
  decoded_crop best = image_record_decode(record, &colours, crop);
  CHECK(best.status == STOKER_OK || best.status == STOKER_ERROR_CORRUPT);
  for (levels_withheld = best_level; levels_withheld > 0; levels_withheld--)
    check_same(&best, image_record_decode(record, &colours, crop));
  if (!record->reduction)
    check_same(&best, decode_on_gpu(record, crop));
  buffer_free(&best.pixels);
}

void fuzz_input(uint8_t *input, size_t size) {
  image_record record;
  if (image_record_open(&record, input, size) && record.info.codec == CODEC_TILES)
    compare_decoders(&record);
  record_reader_free(&record.reader);
}

void fuzz_make_seeds(void) {
  add_tiles_seeds();
}
