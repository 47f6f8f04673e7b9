#include "loader/decoding.h"

#include <inttypes.h>

#include "loader/patience.h"

/* The records, spread over the data set, in which "auto" looks for tiles. */
enum { PROBES = 32 };

stoker_status decoding_check_options(const stoker_loader_options *options, stoker_error *error) {
  if ((unsigned)options->decode > STOKER_DECODE_GPU)
    return REFUSE(error, "decode is not one of its constants");
  if (options->decode == STOKER_DECODE_GPU && options->device != STOKER_DEVICE_CUDA)
    return REFUSE(error, "decode=\"gpu\" makes batches on a GPU, so it needs device=\"cuda\"");
  if (options->decode == STOKER_DECODE_GPU && options->scaled_idct)
    return REFUSE(error,
                  "the GPU decodes at full size only. Leave out scaled_idct or decode=\"gpu\".");
  if (options->gpu_scratch < GPU_LEAST_SCRATCH || options->gpu_scratch > GPU_MOST_SCRATCH)
    return REFUSE(error, "gpu_scratch must be from 1M to 8G, not %" PRIu64 " bytes",
                  options->gpu_scratch);
  return STOKER_OK;
}

static const recipe_output *first_image(const recipe *recipe) {
  for (size_t i = 0; i < recipe->output_count; i++)
    if (recipe->outputs[i].kind == OUTPUT_IMAGE)
      return &recipe->outputs[i];
  return NULL;
}

static bool finds_tiles(const recipe *recipe, int field) {
  const stoker_dataset *dataset = recipe->dataset;
  int64_t stride = MAX(dataset->size / PROBES, 1);
  for (int64_t index = 0; dataset->store && index < dataset->size; index += stride) {
    store_row row;
    /* A failure here comes again, and is reported, when the sample is written. */
    if (patience_load_index(recipe->timeout, dataset, index, 1, NULL) != STOKER_OK)
      break;
    if (dataset_find(dataset, index, &row, NULL) == STOKER_OK &&
        image_info_load(dataset_column(dataset, &row, field)).codec == CODEC_TILES)
      return true;
  }
  return false;
}

/* NULL if the GPU is worth trying. */
static const char *reason_for_cpu(const recipe *recipe, const stoker_loader_options *options) {
  const recipe_output *image = first_image(recipe);
  if (options->decode == STOKER_DECODE_CPU)
    return "it was asked for";
  if (options->device != STOKER_DEVICE_CUDA)
    return "the batches are on the CPU";
  if (options->scaled_idct)
    return "only the CPU has a scaled IDCT";
  if (!image)
    return "the batches have no images to decode";
  if (options->decode == STOKER_DECODE_AUTO && !finds_tiles(recipe, image->field))
    return "a sample of the records has no tiles, which are all that the GPU decodes";
  return NULL;
}

stoker_status decoding_choose(decoding *chosen, const recipe *recipe,
                              const stoker_loader_options *options, int threads,
                              stoker_error *error) {
  const char *reason = reason_for_cpu(recipe, options);
  error_write(&chosen->reason, "%s", reason ? reason : "the GPU passed the start-up check");
  if (reason)
    return STOKER_OK;
  gpu_engine_options engine = {options->device_index, options->gpu_scratch, threads,
                               &recipe->views[0].values};
  stoker_error failure;
  stoker_status status =
      gpu_feed_open(recipe, &engine, &first_image(recipe)->image, &chosen->feed, &failure);
  if (status == STOKER_OK)
    return status;
  /* A full GPU is an error even so: speed that hung on what else is running would be a riddle. */
  if (options->decode == STOKER_DECODE_GPU || status == STOKER_ERROR_MEMORY)
    return FAIL(error, status, "%s", failure.message);
  chosen->reason = failure;
  return STOKER_OK;
}
