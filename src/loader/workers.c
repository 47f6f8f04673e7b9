#include "loader/workers.h"

#include <stdlib.h>

#include "base/threads.h"

enum {
  /* A run takes about this long: enough to make the lock cheap, yet short enough that threads end a
   * batch together. */
  RUN_NANOSECONDS = 500000,
  LONGEST_RUN = 256,

  /* A read slower than this, plus a nanosecond a byte, came from a disk and not from memory. */
  SLOW_READ_NANOSECONDS = 100000,
  /* Then this many samples are announced to the disk, this far before they are read. Announcing
   * what is in memory would be wasted, so it stops until another read is slow. */
  SAMPLES_TO_ANNOUNCE = 1024,
  ANNOUNCE_AHEAD = 64
};

struct job {
  job *next;
  sample_order order;
  order_place place;
  int32_t rows;
  int32_t claimed, announced; /* rows, from the first on */
  int busy;                   /* workers in it, outside the lock */
  bool done, abandoned;
  stoker_batch *batch;
  stoker_status status;
  int32_t failed_row;
  stoker_error error;
};

struct workers {
  const recipe *recipe;
  batch_pool *pool;
  thread_pool threads;

  pthread_mutex_t lock; /* of all below, and of the jobs */
  pthread_cond_t has_work, job_done;
  job *jobs;
  bool stopping;
  int32_t to_announce;
  work_totals totals;
};

/* Some rows of a job. It has copies, so that it can be used outside the lock. */
typedef struct {
  sample_order order;
  order_place place;
  int32_t first, end;
} run;

typedef struct {
  workers *all;
  sample_tools tools;
  int32_t run_length;
  stoker_error error;
} worker;

static void job_free(job *job) {
  stoker_batch_release(job->batch);
  free(job);
}

static void unlist(workers *all, const job *listed) {
  job **link = &all->jobs;
  while (*link != listed)
    link = &(*link)->next;
  *link = listed->next;
}

/* Rows are claimed in order, and claimed rows are always tried, so the lowest failure is the same
 * at any thread count. */
static void note_failure(job *job, int32_t row, stoker_status status, const stoker_error *error) {
  if (status == STOKER_OK || (job->status != STOKER_OK && job->failed_row < row))
    return;
  job->status = status;
  job->failed_row = row;
  job->error = *error;
  job->claimed = job->announced = job->rows;
}

static job *find_work(const workers *all) {
  job *job = all->jobs;
  /* A busy job with no batch is waiting for its memory. */
  while (job && (job->claimed == job->rows || (job->busy && !job->batch)))
    job = job->next;
  return job;
}

static run claim_announcements(workers *all) {
  int32_t ahead = 0;
  for (job *job = all->jobs; job && all->to_announce > 0 && ahead < ANNOUNCE_AHEAD;
       job = job->next) {
    int32_t first = MAX(job->announced, job->claimed);
    ahead += first - job->claimed;
    if (first < job->rows && ahead < ANNOUNCE_AHEAD) {
      job->announced = first + MIN(job->rows - first, ANNOUNCE_AHEAD - ahead);
      all->to_announce -= job->announced - first;
      return (run){job->order, job->place, first, job->announced};
    }
  }
  return (run){0};
}

/* The steps of a job, below, are entered and left with the lock held, and work without it. */

static void take_memory(worker *self, job *job) {
  workers *all = self->all;
  stoker_batch *batch = NULL;
  pthread_mutex_unlock(&all->lock);
  stoker_status status = batch_pool_take(all->pool, job->rows, &batch, &self->error);
  pthread_mutex_lock(&all->lock);
  job->batch = batch;
  note_failure(job, 0, status, &self->error);
  pthread_cond_broadcast(&all->has_work);
}

static void write_run(worker *self, job *job) {
  workers *all = self->all;
  int32_t first = job->claimed;
  job->claimed += MIN(job->rows - first, self->run_length);
  int32_t end = job->claimed;
  run coming = claim_announcements(all);
  pthread_mutex_unlock(&all->lock);

  for (int32_t row = coming.first; row < coming.end; row++)
    announce_sample(all->recipe, order_sample(&coming.order, coming.place, row));

  record_reader *reader = &self->tools.reading.record;
  self->tools.reading.timed = (timed_nanoseconds){0};
  reader->bytes_read = 0;
  reader->nanoseconds = 0;
  int64_t started = clock_now(), on_processor = -clock_on_processor();
  stoker_status status = STOKER_OK;
  int32_t row = first;
  for (; row < end && status == STOKER_OK; row++)
    status = fill_sample(all->recipe, &self->tools, order_sample(&job->order, job->place, row),
                         job->batch, row, &self->error);
  on_processor += clock_on_processor();
  int64_t spent = clock_now() - started;
  int64_t fitting = RUN_NANOSECONDS * (int64_t)(row - first) / MAX(spent, 1);
  self->run_length = (int32_t)MIN(MAX(fitting, 1), LONGEST_RUN);

  pthread_mutex_lock(&all->lock);
  note_failure(job, row - 1, status, &self->error);
  if (reader->nanoseconds > SLOW_READ_NANOSECONDS + (int64_t)reader->bytes_read)
    all->to_announce = SAMPLES_TO_ANNOUNCE;
  all->totals.bytes_read += reader->bytes_read;
  all->totals.reading += reader->nanoseconds;
  all->totals.computing += spent - reader->nanoseconds;
  all->totals.on_processor += on_processor;
  all->totals.timed.decode += self->tools.reading.timed.decode;
  all->totals.timed.augment += self->tools.reading.timed.augment;
}

static void finish(worker *self, job *job) {
  workers *all = self->all;
  pthread_mutex_unlock(&all->lock);
  int64_t started = clock_now();
  stoker_status status =
      mix_batch(all->recipe, &self->tools, order_batch_key(&job->order, job->place), job->batch,
                job->rows, &self->error);
  int64_t mixed = clock_now();
  if (status == STOKER_OK)
    status = batch_finish(job->batch, &self->error);
  int64_t uploaded = clock_now();

  pthread_mutex_lock(&all->lock);
  note_failure(job, 0, status, &self->error);
  all->totals.computing += mixed - started;
  all->totals.timed.augment += (mixed - started) / TIMED_ONE_IN;
  all->totals.uploading += uploaded - mixed;
  all->totals.on_processor += uploaded - started;
}

static void work_on(worker *self, job *job) {
  job->busy++;
  if (job->batch)
    write_run(self, job);
  else
    take_memory(self, job);

  bool is_last = job->busy == 1 && job->claimed == job->rows;
  if (is_last && job->status == STOKER_OK && !job->abandoned)
    finish(self, job);
  job->busy--;
  if (job->abandoned && !job->busy) {
    job_free(job);
  } else if (is_last) {
    job->done = true;
    pthread_cond_signal(&self->all->job_done);
  }
}

static void *work(void *context) {
  workers *all = context;
  worker self = {.all = all, .run_length = 1};
  batch_pool_enter_thread(all->pool);
  pthread_mutex_lock(&all->lock);
  while (!all->stopping) {
    job *job = find_work(all);
    if (job)
      work_on(&self, job);
    else
      pthread_cond_wait(&all->has_work, &all->lock);
  }
  pthread_mutex_unlock(&all->lock);
  sample_tools_free(&self.tools);
  return NULL;
}

stoker_status workers_start(const recipe *recipe, batch_pool *pool, int threads, workers **started,
                            stoker_error *error) {
  workers *all = calloc(1, sizeof *all);
  if (!all)
    return FAIL_MEMORY(error);
  all->recipe = recipe;
  all->pool = pool;
  pthread_mutex_init(&all->lock, NULL);
  condition_init(&all->has_work);
  condition_init(&all->job_done);
  stoker_status status = thread_pool_start(&all->threads, threads, "stoker", work, all, error);
  if (status == STOKER_OK)
    *started = all;
  else
    workers_stop(all);
  return status;
}

void workers_stop(workers *all) {
  if (!all)
    return;
  pthread_mutex_lock(&all->lock);
  all->stopping = true;
  pthread_cond_broadcast(&all->has_work);
  pthread_mutex_unlock(&all->lock);
  thread_pool_join(&all->threads);
  pthread_cond_destroy(&all->job_done);
  pthread_cond_destroy(&all->has_work);
  pthread_mutex_destroy(&all->lock);
  free(all);
}

stoker_status workers_submit(workers *all, const sample_order *order, order_place place,
                             bool urgent, job **submitted, stoker_error *error) {
  job *added = *submitted = calloc(1, sizeof *added);
  if (!added)
    return FAIL_MEMORY(error);
  added->order = *order;
  added->place = place;
  added->rows = order_rows(order, place.position);

  pthread_mutex_lock(&all->lock);
  job **link = &all->jobs;
  while (!urgent && *link)
    link = &(*link)->next;
  added->next = *link;
  *link = added;
  pthread_mutex_unlock(&all->lock);
  /* The worker that gets its memory wakes the others. */
  pthread_cond_signal(&all->has_work);
  return STOKER_OK;
}

stoker_status workers_collect(workers *all, job *job, int64_t deadline, stoker_batch **batch,
                              stoker_error *error) {
  pthread_mutex_lock(&all->lock);
  while (!job->done && condition_wait_until(&all->job_done, &all->lock, deadline))
    continue;
  bool done = job->done;
  if (done)
    unlist(all, job);
  pthread_mutex_unlock(&all->lock);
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

void workers_abandon(workers *all, job *job) {
  pthread_mutex_lock(&all->lock);
  unlist(all, job);
  job->abandoned = true;
  bool idle = !job->busy;
  pthread_mutex_unlock(&all->lock);
  if (idle)
    job_free(job);
}

work_totals workers_totals(workers *all) {
  pthread_mutex_lock(&all->lock);
  work_totals totals = all->totals;
  pthread_mutex_unlock(&all->lock);
  return totals;
}
