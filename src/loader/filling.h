/* Writes samples into a batch, as a recipe says. */
#ifndef STOKER_LOADER_FILLING_H
#define STOKER_LOADER_FILLING_H

#include "loader/order.h"
#include "loader/reading.h"
#include "loader/recipe.h"

/* One worker's memory. All zeros is an unused one. */
typedef struct {
  reading reading;
  byte_buffer scratch;
} sample_tools;

stoker_status fill_sample(const recipe *recipe, sample_tools *tools, sample sample,
                          stoker_batch *batch, int32_t row, stoker_error *error);

/* Does MixUp or CutMix, if the recipe has them, once all of a batch's rows are written. */
stoker_status mix_batch(const recipe *recipe, sample_tools *tools, uint64_t key,
                        stoker_batch *batch, int32_t rows, stoker_error *error);

/* Tells the disk that the sample will soon be read. */
void announce_sample(const recipe *recipe, sample sample);

void sample_tools_free(sample_tools *tools);

#endif
