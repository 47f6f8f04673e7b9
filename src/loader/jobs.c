#include "loader/jobs.h"

#include <stdlib.h>

#include "base/threads.h"

/* Samples are announced to the disk this far before they are read. */
enum { ANNOUNCE_AHEAD = 64 };

void jobs_init(job_list *list, shard_copies *copies) {
  *list = (job_list){.copies = copies};
  pthread_mutex_init(&list->lock, NULL);
  condition_init(&list->has_work);
  condition_init(&list->part_done);
  condition_init(&list->job_done);
}

void jobs_free(job_list *list) {
  pthread_cond_destroy(&list->job_done);
  pthread_cond_destroy(&list->part_done);
  pthread_cond_destroy(&list->has_work);
  pthread_mutex_destroy(&list->lock);
}

static void job_free(job *job) {
  stoker_batch_release(job->batch);
  free(job);
}

static void unlist(job_list *list, const job *listed) {
  job **link = &list->first;
  while (*link != listed)
    link = &(*link)->next;
  *link = listed->next;
}

/* Rows are claimed in order, and claimed rows are always tried, so the lowest failure is the same
 * at any thread count. */
void job_note_failure(job *job, int32_t row, stoker_status status, const stoker_error *error) {
  if (status == STOKER_OK || (job->status != STOKER_OK && job->failed_row < row))
    return;
  job->status = status;
  job->failed_row = row;
  job->error = *error;
  job->claimed = job->announced = job->rows;
  read_ahead_cancel(job->pass); /* or it would keep the other rows' records for ever */
  shard_copies_distrust(job->list->copies);
}

bool job_needs_finishing(const job *job) {
  return job->claimed == job->rows && job->status == STOKER_OK && !job->finished && !job->abandoned;
}

void job_end_if_idle(job *job) {
  if (job->busy || job->on_gpu)
    return;
  if (job->abandoned) {
    job_free(job);
  } else if (job_needs_finishing(job)) {
    pthread_cond_signal(&job->list->has_work);
  } else if (job->claimed == job->rows) {
    job->done = true;
    pthread_cond_signal(&job->list->job_done);
  }
}

void job_note_part(void *owner, int32_t row, stoker_status status, const stoker_error *error) {
  job *job = owner;
  job_list *list = job->list;
  pthread_mutex_lock(&list->lock);
  job_note_failure(job, row, status, error);
  job->on_gpu--;
  pthread_cond_broadcast(&list->part_done);
  job_end_if_idle(job);
  pthread_mutex_unlock(&list->lock);
}

static bool offers_work(const job *job) {
  if (job->claimed == job->rows)
    return job_needs_finishing(job) && !job->busy && !job->on_gpu;
  /* A busy job with no batch is waiting for its memory. */
  return job->batch || !job->busy;
}

job *jobs_find_work(const job_list *list) {
  job *job = list->first;
  while (job && !offers_work(job))
    job = job->next;
  return job;
}

job_run jobs_claim_announcements(job_list *list) {
  int32_t ahead = 0;
  for (job *job = list->first; job && list->to_announce > 0 && ahead < ANNOUNCE_AHEAD;
       job = job->next) {
    int32_t first = MAX(job->announced, job->claimed);
    ahead += first - job->claimed;
    if (first < job->rows && ahead < ANNOUNCE_AHEAD) {
      job->announced = first + MIN(job->rows - first, ANNOUNCE_AHEAD - ahead);
      list->to_announce -= job->announced - first;
      return (job_run){job->order, job->place, first, job->announced};
    }
  }
  return (job_run){0};
}

stoker_status jobs_submit(job_list *list, const sample_order *order, order_place place,
                          read_pass pass, bool urgent, job **submitted, stoker_error *error) {
  job *added = *submitted = calloc(1, sizeof *added);
  if (!added)
    return FAIL_MEMORY(error);
  added->list = list;
  added->order = *order;
  added->place = place;
  added->pass = pass;
  added->rows = order_rows(order, place.position);

  pthread_mutex_lock(&list->lock);
  job **link = &list->first;
  while (!urgent && *link)
    link = &(*link)->next;
  added->next = *link;
  *link = added;
  pthread_mutex_unlock(&list->lock);
  /* The worker that gets its memory wakes the others. */
  pthread_cond_signal(&list->has_work);
  return STOKER_OK;
}

stoker_status jobs_collect(job_list *list, job *job, int64_t deadline, stoker_batch **batch,
                           stoker_error *error) {
  pthread_mutex_lock(&list->lock);
  while (!job->done && condition_wait_until(&list->job_done, &list->lock, deadline))
    continue;
  bool done = job->done;
  if (done)
    unlist(list, job);
  pthread_mutex_unlock(&list->lock);
  if (!done)
    return STOKER_AGAIN;

  stoker_status status = job->status;
  if (status == STOKER_OK) {
    *batch = job->batch;
    job->batch = NULL;
  } else if (error) {
    *error = job->error;
  }
  job_free(job);
  return status;
}

void jobs_abandon(job_list *list, job *job) {
  pthread_mutex_lock(&list->lock);
  unlist(list, job);
  job->abandoned = true;
  bool idle = !job->busy && !job->on_gpu;
  pthread_mutex_unlock(&list->lock);
  if (idle)
    job_free(job);
}
