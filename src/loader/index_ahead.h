/* Fetches a URL's index for many records at once. Shard after shard, the requests' delays would add
 * up to minutes. Any number of threads may call it. */
#ifndef STOKER_LOADER_INDEX_AHEAD_H
#define STOKER_LOADER_INDEX_AHEAD_H

#include "loader/dataset.h"

/* Brings into the cache the rows of the indices from `first` on, below `end`, and gives the index
 * at which it stopped: there, call it again. What fails is left for dataset_find to report. For a
 * data set that is not remote, it reads nothing and gives `end`. */
int64_t index_ahead(const stoker_dataset *dataset, int64_t first, int64_t end);

#endif
