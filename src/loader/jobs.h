/* The batches that have been asked for and not yet collected, in the order in which they are made.
 * A job is one batch. This keeps count of who is at work on each, and does none of the work. */
#ifndef STOKER_LOADER_JOBS_H
#define STOKER_LOADER_JOBS_H

#include <pthread.h>

#include "loader/batch_pool.h"
#include "loader/read_ahead.h"
#include "loader/shard_copies.h"

typedef struct job job;

typedef struct {
  shard_copies *copies; /* may be NULL. A failure distrusts them */
  pthread_mutex_t lock; /* of all below, and of the jobs */
  pthread_cond_t has_work, part_done, job_done;
  job *first;
  int32_t to_announce; /* samples */
} job_list;

struct job {
  job *next;
  job_list *list;
  sample_order order;
  order_place place;
  read_pass pass;
  int32_t rows;
  int32_t claimed, announced; /* rows, from the first on */
  int busy;                   /* workers in it, outside the lock */
  int on_gpu;                 /* parts not yet reported. While it is busy, this may lag behind */
  bool finished, done;
  atomic_bool abandoned; /* a run sees this too, without the lock */
  stoker_batch *batch;
  stoker_status status;
  int32_t failed_row;
  stoker_error error;
};

/* Some rows of a job. It has copies, so that it can be used outside the lock. */
typedef struct {
  sample_order order;
  order_place place;
  int32_t first, end;
} job_run;

void jobs_init(job_list *list, shard_copies *copies);

/* All jobs must have ended. */
void jobs_free(job_list *list);

/* ---- For the one thread that asks for batches, without the lock ---- */

/* Asks for the batch at `place`: after all others or, if `urgent`, before them. Its records
 * are borrowed from `pass`, which the caller must cancel if it abandons the job. */
stoker_status jobs_submit(job_list *list, const sample_order *order, order_place place,
                          read_pass pass, bool urgent, job **submitted, stoker_error *error);

/* Gives the job's batch, or the error of its first row that failed, and ends the job. If it is not
 * done by `deadline`, as condition_wait_until has it, gives STOKER_AGAIN, and the job goes on. */
stoker_status jobs_collect(job_list *list, job *job, int64_t deadline, stoker_batch **batch,
                           stoker_error *error);

/* Ends a job that is no longer wanted, without waiting for it. */
void jobs_abandon(job_list *list, job *job);

/* ---- For workers, with the lock ---- */

/* The first job that a further worker can help with, or NULL. */
job *jobs_find_work(const job_list *list);

/* The next rows to announce to the disk. There may be none. */
job_run jobs_claim_announcements(job_list *list);

/* Unless `status` is STOKER_OK, the job fails, and offers no more rows. */
void job_note_failure(job *job, int32_t row, stoker_status status, const stoker_error *error);

/* Whether all rows are written or on their way, and only the steps for the whole are left. */
bool job_needs_finishing(const job *job);

/* Call whenever a worker leaves a job, which this may free. */
void job_end_if_idle(job *job);

/* For the GPU, without the lock: a part of the job `owner` has ended. */
void job_note_part(void *owner, int32_t row, stoker_status status, const stoker_error *error);

#endif
