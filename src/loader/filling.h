/* Writes samples into a batch, as a recipe says. */
#ifndef STOKER_LOADER_FILLING_H
#define STOKER_LOADER_FILLING_H

#include "loader/gpu_feed.h"
#include "loader/order.h"
#include "loader/reading.h"
#include "loader/recipe.h"

/* One worker's memory. All zeros is an unused one. */
typedef struct {
  reading reading;
  gpu_writer gpu; /* images go through this if it has a feed */
  byte_buffer scratch;
  int64_t started, started_on_processor;
} sample_tools;

/* Times are in nanoseconds. */
typedef struct {
  uint64_t bytes_read;
  int64_t gpu_images, tiled_images; /* decoded from tiles, on the GPU and on the CPU */
  int64_t reading, computing, uploading;
  int64_t on_processor;    /* of those three */
  timed_nanoseconds timed; /* how some of the computing was spent */
} work_totals;

/* The second gives the work done since the first. */
void sample_tools_start(sample_tools *tools);
work_totals sample_tools_totals(const sample_tools *tools);

/* Writes the rows from `*row` up to `end` of the batch at `place`, and advances `*row` past the
 * last that it tried. */
stoker_status fill_rows(const recipe *recipe, sample_tools *tools, const sample_order *order,
                        order_place place, stoker_batch *batch, int32_t *row, int32_t end,
                        stoker_error *error);

/* Does the recipe's MixUp or CutMix, once all of a batch's rows are written. */
stoker_status mix_batch(const recipe *recipe, sample_tools *tools, uint64_t key,
                        stoker_batch *batch, int32_t rows, stoker_error *error);

/* Tells the disk that the sample will soon be read. */
void announce_sample(const recipe *recipe, sample sample);

void sample_tools_free(sample_tools *tools);

#endif
