/* What a loader's batches hold, and how one sample is written into one. A recipe doesn't change
 * once made, so all workers share it. */
#ifndef STOKER_LOADER_RECIPE_H
#define STOKER_LOADER_RECIPE_H

#include "loader/gpu_feed.h"
#include "loader/order.h"

enum { MAX_BATCH_FIELDS = 32 };

typedef enum { OUTPUT_IMAGE, OUTPUT_COLUMN, OUTPUT_INDEX, OUTPUT_VALID } output_kind;

typedef struct {
  output_kind kind;
  int field;    /* in the store, for an image or a column */
  canvas image; /* for an image, with no data */
} recipe_output;

typedef struct {
  stoker_dataset *dataset;
  stoker_transform transform;
  value_map values;
  size_t output_count;
  recipe_output outputs[MAX_BATCH_FIELDS];
  stoker_tensor shapes[MAX_BATCH_FIELDS]; /* the loader sets their number of rows */
} recipe;

/* One worker's memory. All zeros is an unused one. */
typedef struct {
  record_reader reader;
  plan_runner runner;
  gpu_writer gpu; /* images go through this if it has a feed */
} sample_tools;

/* Checks the fields, the dtype and that all images will have one size. It points into itself, so it
 * must not move. Free it whether or not this succeeds. */
stoker_status recipe_init(recipe *recipe, const stoker_dataset *dataset,
                          const stoker_loader_options *options, stoker_error *error);
void recipe_free(recipe *recipe);

/* Bit i is set if output i is an image. */
uint32_t recipe_images(const recipe *recipe);

stoker_status recipe_write_sample(const recipe *recipe, sample_tools *tools, sample sample,
                                  stoker_batch *batch, int32_t row, stoker_error *error);

/* Tells the disk that the sample will soon be read. */
void recipe_announce_sample(const recipe *recipe, sample sample);

void sample_tools_free(sample_tools *tools);

#endif
