/* Keeps a data set of small records in memory, since a system call costs more than such a record.
 * It fills in long reads as records are asked for, and they are checked at each use, as ever. Any
 * number of threads may use it at once, and none waits for another. */
#ifndef STOKER_LOADER_SHARD_COPIES_H
#define STOKER_LOADER_SHARD_COPIES_H

#include "loader/dataset.h"
#include "loader/order.h"

typedef struct shard_copies shard_copies;

/* NULL if memory runs out. `dataset` has a store, and must outlive it. */
shard_copies *shard_copies_create(const stoker_dataset *dataset);
void shard_copies_destroy(shard_copies *copies);

/* Sets `row` to read from memory. False if the caller must find the record itself. `copies` is a
 * shard_copies, so that this fits sample_tools. */
bool shard_copies_find(void *copies, const sample *sample, store_row *row);

/* From now on it finds nothing, so that a shard that was damaged and is mended can be read. */
void shard_copies_distrust(shard_copies *copies);

#endif
