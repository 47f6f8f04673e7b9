/* The threads that make batches. A job is one batch. Workers take runs of its samples, from the
 * first job that has any left, and write them straight into its memory. One thread at a time may
 * make these calls. */
#ifndef STOKER_LOADER_WORKERS_H
#define STOKER_LOADER_WORKERS_H

#include "loader/batch_pool.h"
#include "loader/filling.h"

typedef struct workers workers;
typedef struct job job;

/* `recipe`, `pool` and `feed` must outlive the workers. With no feed they decode on the CPU. */
stoker_status workers_start(const recipe *recipe, batch_pool *pool, gpu_feed *feed, int threads,
                            workers **started, stoker_error *error);

/* Waits for the runs in hand, and the GPU's work on them. All jobs must have been collected or
 * abandoned. */
void workers_stop(workers *all);

/* Asks for the batch at `place`: after all others or, if `urgent`, before them. */
stoker_status workers_submit(workers *all, const sample_order *order, order_place place,
                             bool urgent, job **submitted, stoker_error *error);

/* Gives the job's batch, or the error of its first row that failed, and ends the job. If it is not
 * done by `deadline`, as condition_wait_until has it, gives STOKER_AGAIN, and the job goes on. */
stoker_status workers_collect(workers *all, job *job, int64_t deadline, stoker_batch **batch,
                              stoker_error *error);

/* Ends a job that is no longer wanted, without waiting for it. */
void workers_abandon(workers *all, job *job);

/* Summed over all threads. */
work_totals workers_totals(workers *all);

#endif
