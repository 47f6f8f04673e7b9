#include "loader/workers.h"

#include <stdlib.h>

#include "base/threads.h"

enum {
  /* A run takes about this long: enough to make the lock cheap, yet short enough that threads end a
   * batch together. */
  RUN_NANOSECONDS = 500000,
  LONGEST_RUN = 256,
  /* A run ends with an upload and several launches, so for a GPU it is longer. */
  GPU_RUN_NANOSECONDS = 2000000,

  /* A read slower than this, plus a nanosecond a byte, came from a disk and not from memory. */
  SLOW_READ_NANOSECONDS = 100000,
  /* Then this many samples are announced to the disk, this far before they are read. Announcing
   * what is in memory would be wasted, so it stops until another read is slow. */
  SAMPLES_TO_ANNOUNCE = 1024,
  ANNOUNCE_AHEAD = 64
};

struct job {
  job *next;
  workers *all;
  sample_order order;
  order_place place;
  int32_t rows;
  int32_t claimed, announced; /* rows, from the first on */
  int busy;                   /* workers in it, outside the lock */
  int on_gpu;                 /* parts not yet reported. While it is busy, this may lag behind */
  bool done, abandoned;
  stoker_batch *batch;
  stoker_status status;
  int32_t failed_row;
  stoker_error error;
};

struct workers {
  const recipe *recipe;
  batch_pool *pool;
  gpu_feed *feed;
  thread_pool threads;

  pthread_mutex_t lock; /* of all below, and of the jobs */
  pthread_cond_t has_work, part_done, job_done;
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

/* Call whenever a worker or the GPU leaves a job. */
static void end_if_idle(job *job) {
  if (job->busy || job->on_gpu)
    return;
  if (job->abandoned) {
    job_free(job);
  } else if (job->claimed == job->rows) {
    job->done = true;
    pthread_cond_signal(&job->all->job_done);
  }
}

static void note_part(void *owner, int32_t row, stoker_status status, const stoker_error *error) {
  job *job = owner;
  workers *all = job->all;
  pthread_mutex_lock(&all->lock);
  note_failure(job, row, status, error);
  job->on_gpu--;
  pthread_cond_broadcast(&all->part_done);
  end_if_idle(job);
  pthread_mutex_unlock(&all->lock);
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

static void add_totals(work_totals *sum, const work_totals *part) {
  sum->bytes_read += part->bytes_read;
  sum->gpu_images += part->gpu_images;
  sum->tiled_images += part->tiled_images;
  sum->reading += part->reading;
  sum->computing += part->computing;
  sum->uploading += part->uploading;
  sum->on_processor += part->on_processor;
  sum->timed.decode += part->timed.decode;
  sum->timed.augment += part->timed.augment;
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

  sample_tools *tools = &self->tools;
  tools->gpu.owner = job;
  sample_tools_start(tools);
  int32_t row = first;
  stoker_status status =
      fill_rows(all->recipe, tools, &job->order, job->place, job->batch, &row, end, &self->error);
  stoker_error flush_error;
  stoker_status flushed = gpu_writer_flush(&tools->gpu, &flush_error);
  work_totals did = sample_tools_totals(tools);
  int64_t wanted = all->feed ? GPU_RUN_NANOSECONDS : RUN_NANOSECONDS;
  int64_t fitting = wanted * (row - first) / MAX(did.reading + did.computing, 1);
  self->run_length = (int32_t)MIN(MAX(fitting, 1), LONGEST_RUN);

  pthread_mutex_lock(&all->lock);
  note_failure(job, row - 1, status, &self->error);
  note_failure(job, first, flushed, &flush_error);
  job->on_gpu += tools->gpu.parts_sent;
  if (did.reading > SLOW_READ_NANOSECONDS + (int64_t)did.bytes_read)
    all->to_announce = SAMPLES_TO_ANNOUNCE;
  add_totals(&all->totals, &did);
}

static void mix(worker *self, job *job) {
  workers *all = self->all;
  /* Parts run on several streams, so only the host knows when all rows are written. */
  while (job->on_gpu)
    pthread_cond_wait(&all->part_done, &all->lock);
  if (job->status != STOKER_OK)
    return;
  pthread_mutex_unlock(&all->lock);
  self->tools.gpu.owner = job;
  sample_tools_start(&self->tools);
  stoker_status status =
      mix_batch(all->recipe, &self->tools, order_batch_key(&job->order, job->place), job->batch,
                job->rows, &self->error);
  work_totals did = sample_tools_totals(&self->tools);
  did.timed.augment = did.computing / TIMED_ONE_IN;

  pthread_mutex_lock(&all->lock);
  note_failure(job, 0, status, &self->error);
  job->on_gpu += self->tools.gpu.parts_sent;
  add_totals(&all->totals, &did);
}

static void finish(worker *self, job *job) {
  workers *all = self->all;
  if (recipe_mixes(all->recipe))
    mix(self, job);
  if (job->status != STOKER_OK)
    return;
  pthread_mutex_unlock(&all->lock);
  int64_t started = clock_now();
  stoker_status status = batch_finish(job->batch, &self->error);
  int64_t spent = clock_now() - started;
  pthread_mutex_lock(&all->lock);
  note_failure(job, 0, status, &self->error);
  add_totals(&all->totals, &(work_totals){.uploading = spent, .on_processor = spent});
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
  end_if_idle(job);
}

static void *work(void *context) {
  workers *all = context;
  worker self = {
      .all = all, .tools.gpu = {.feed = all->feed, .report = note_part}, .run_length = 1};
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

stoker_status workers_start(const recipe *recipe, batch_pool *pool, gpu_feed *feed, int threads,
                            workers **started, stoker_error *error) {
  workers *all = calloc(1, sizeof *all);
  if (!all)
    return FAIL_MEMORY(error);
  all->recipe = recipe;
  all->feed = feed;
  all->pool = pool;
  pthread_mutex_init(&all->lock, NULL);
  condition_init(&all->has_work);
  condition_init(&all->part_done);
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
  gpu_feed_stop(all->feed);
  pthread_cond_destroy(&all->job_done);
  pthread_cond_destroy(&all->part_done);
  pthread_cond_destroy(&all->has_work);
  pthread_mutex_destroy(&all->lock);
  free(all);
}

stoker_status workers_submit(workers *all, const sample_order *order, order_place place,
                             bool urgent, job **submitted, stoker_error *error) {
  job *added = *submitted = calloc(1, sizeof *added);
  if (!added)
    return FAIL_MEMORY(error);
  added->all = all;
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
  bool idle = !job->busy && !job->on_gpu;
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
