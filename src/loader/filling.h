/* Writes samples into a batch, as a recipe says. */
#ifndef STOKER_LOADER_FILLING_H
#define STOKER_LOADER_FILLING_H

#include "loader/batch_pool.h"
#include "loader/gpu_feed.h"
#include "loader/order.h"
#include "loader/reading.h"
#include "loader/recipe.h"

/* One worker's memory. All zeros is an unused one. */
typedef struct {
  reading reading;
  gpu_writer gpu; /* images go through this if it has a feed */
  byte_buffer scratch;
  /* Optional, for fill_rows. Sets `row`, whose record is set, so that it is read from memory. It
   * may wait. False if it doesn't have the record. */
  bool (*supply)(void *supplier, const sample *sample, store_row *row);
  void *supplier;
  int64_t started, started_on_processor;
  _Atomic int64_t at_record; /* its index plus 1, for other threads to see what a stuck one is at */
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
work_totals sample_tools_totals(sample_tools *tools);

/* The index of the record that the tools are at, or -1. Safe from any thread. */
int64_t sample_tools_record(const sample_tools *tools);

/* Writes one row, without the supplier. Its message names the record. */
stoker_status fill_sample(const recipe *recipe, sample_tools *tools, sample sample,
                          stoker_batch *batch, int32_t row, stoker_error *error);

/* Writes the rows from `*row` up to `end` of the batch at `place`, and advances `*row` past the
 * last that it tried. If the recipe skips, corrupt rows are left as suspects. */
stoker_status fill_rows(const recipe *recipe, sample_tools *tools, const sample_order *order,
                        order_place place, stoker_batch *batch, int32_t *row, int32_t end,
                        stoker_error *error);

/* Does the recipe's MixUp or CutMix, once all of a batch's rows are written. */
stoker_status mix_batch(const recipe *recipe, sample_tools *tools, uint64_t key,
                        stoker_batch *batch, int32_t rows, stoker_error *error);

/* Tells the disk that the sample will soon be read. */
void announce_sample(const recipe *recipe, sample_tools *tools, sample sample);

void sample_tools_free(sample_tools *tools);

#endif
