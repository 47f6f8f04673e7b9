/* The threads that make batches. They take runs of samples, from the first job that has any left,
 * and write them straight into its memory. One thread at a time may make these calls. */
#ifndef STOKER_LOADER_WORKERS_H
#define STOKER_LOADER_WORKERS_H

#include "loader/batch_pool.h"
#include "loader/filling.h"
#include "loader/jobs.h"

typedef struct workers workers;

/* What they are given must outlive them. With no feed they decode on the CPU. `copies` may be NULL
 * too. */
stoker_status workers_start(const recipe *recipe, batch_pool *pool, gpu_feed *feed,
                            shard_copies *copies, int threads, workers **started,
                            stoker_error *error);

/* Waits for the runs in hand, and the GPU's work on them. All jobs must have been collected or
 * abandoned. */
void workers_stop(workers *all);

/* Where batches are asked of them. It lasts until they stop. */
job_list *workers_jobs(workers *all);

/* The index of the record that has kept a worker longest, or -1 if none is at one. */
int64_t workers_awaited(workers *all);

/* Summed over all threads. */
work_totals workers_totals(workers *all);

#endif
