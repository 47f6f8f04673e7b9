#include "loader/workers.h"

#include <stdlib.h>

#include "base/threads.h"
#include "loader/skipping.h"

enum {
  /* A run takes about this long: enough to make the lock cheap, yet short enough that threads end a
   * batch together. */
  RUN_NANOSECONDS = 500000,
  LONGEST_RUN = 256,
  /* A run ends with an upload and several launches, so for a GPU it is longer. */
  GPU_RUN_NANOSECONDS = 2000000,

  /* A read slower than this, plus a nanosecond a byte, came from a disk and not from memory. */
  SLOW_READ_NANOSECONDS = 100000,
  /* Then this many samples are announced to the disk. Announcing what is in memory would be wasted,
   * so it stops until another read is slow. */
  SAMPLES_TO_ANNOUNCE = 1024
};

struct workers {
  const recipe *recipe;
  batch_pool *pool;
  gpu_feed *feed;
  thread_pool threads;

  job_list jobs;       /* its lock is also that of all below */
  struct worker *crew; /* valid until they stop */
  uint64_t turns;
  atomic_bool stopping; /* reads see this too, without the lock */
  work_totals totals;
};

typedef struct worker {
  workers *all;
  struct worker *next;
  uint64_t turn; /* the count of turns when it last entered a job */
  sample_tools tools;
  int32_t run_length;
  stoker_error error;
} worker;

/* The steps of a job, below, are entered and left with the lock held, and work without it. */

static void take_memory(worker *self, job *job) {
  workers *all = self->all;
  stoker_batch *batch = NULL;
  pthread_mutex_unlock(&all->jobs.lock);
  stoker_status status = batch_pool_take(all->pool, job->rows, &batch, &self->error);
  pthread_mutex_lock(&all->jobs.lock);
  job->batch = batch;
  job_note_failure(job, 0, status, &self->error);
  pthread_cond_broadcast(&all->jobs.has_work);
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

/* Unlike those steps, this is called without the lock. */
static stoker_status fill_run(worker *self, job *job, record_loan *loan, int32_t *row,
                              int32_t end) {
  const workers *all = self->all;
  sample_tools *tools = &self->tools;
  bool borrows = loan->pass.from;
  tools->supply = borrows ? read_ahead_borrow : all->jobs.copies ? shard_copies_find : NULL;
  tools->supplier = borrows ? (void *)loan : all->jobs.copies;
  stoker_status status = STOKER_OK;
  /* An abandoned job is lent nothing more, and its storage is slow, so it stops at once. */
  while (status == STOKER_OK && *row < end && !job->abandoned)
    status = fill_rows(all->recipe, tools, &job->order, job->place, job->batch, row,
                       borrows ? *row + 1 : end, &self->error);
  read_ahead_return(loan);
  return status;
}

static void write_run(worker *self, job *job) {
  workers *all = self->all;
  int32_t first = job->claimed;
  job->claimed += MIN(job->rows - first, self->run_length);
  int32_t end = job->claimed;
  job_run coming = jobs_claim_announcements(&all->jobs);
  pthread_mutex_unlock(&all->jobs.lock);

  for (int32_t row = coming.first; row < coming.end; row++)
    announce_sample(all->recipe, &self->tools, order_sample(&coming.order, coming.place, row));

  sample_tools *tools = &self->tools;
  tools->gpu.owner = job;
  sample_tools_start(tools);
  record_loan loan = {.pass = job->pass};
  int32_t row = first;
  stoker_status status = fill_run(self, job, &loan, &row, end);
  stoker_error flush_error;
  stoker_status flushed = gpu_writer_flush(&tools->gpu, &flush_error);
  work_totals did = sample_tools_totals(tools);
  int64_t wanted = all->feed ? GPU_RUN_NANOSECONDS : RUN_NANOSECONDS;
  int64_t fitting = wanted * (row - first) / MAX(did.reading + did.computing, 1);
  self->run_length = (int32_t)MIN(MAX(fitting, 1), LONGEST_RUN);
  did.bytes_read -= loan.bytes_copied;
  did.reading += loan.nanoseconds_waited;
  did.computing -= loan.nanoseconds_waited;

  pthread_mutex_lock(&all->jobs.lock);
  job_note_failure(job, row - 1, status, &self->error);
  job_note_failure(job, first, flushed, &flush_error);
  job->on_gpu += tools->gpu.parts_sent;
  if (!tools->supply && did.reading > SLOW_READ_NANOSECONDS + (int64_t)did.bytes_read)
    all->jobs.to_announce = SAMPLES_TO_ANNOUNCE;
  add_totals(&all->totals, &did);
}

static stoker_status replace(worker *self, job *job) {
  return replace_suspects(self->all->recipe, &self->tools, &job->order, job->place, job->batch,
                          &self->error);
}

static stoker_status mix(worker *self, job *job) {
  return mix_batch(self->all->recipe, &self->tools, order_batch_key(&job->order, job->place),
                   job->batch, job->rows, &self->error);
}

/* Takes a step that needs all rows written. */
static void rework(worker *self, job *job, stoker_status (*step)(worker *, struct job *)) {
  workers *all = self->all;
  /* Parts run on several streams, so only the host knows when all rows are written. */
  while (job->on_gpu)
    pthread_cond_wait(&all->jobs.part_done, &all->jobs.lock);
  if (job->status != STOKER_OK)
    return;
  pthread_mutex_unlock(&all->jobs.lock);
  self->tools.gpu.owner = job;
  sample_tools_start(&self->tools);
  stoker_status status = step(self, job);
  work_totals did = sample_tools_totals(&self->tools);
  if (step == mix)
    did.timed.augment = did.computing / TIMED_ONE_IN;

  pthread_mutex_lock(&all->jobs.lock);
  job_note_failure(job, 0, status, &self->error);
  job->on_gpu += self->tools.gpu.parts_sent;
  add_totals(&all->totals, &did);
}

/* Takes a step that needs all that the host writes, and nothing of the GPU's. */
static void wrap_up(worker *self, job *job, stoker_status (*step)(stoker_batch *, stoker_error *)) {
  workers *all = self->all;
  if (job->status != STOKER_OK)
    return;
  pthread_mutex_unlock(&all->jobs.lock);
  int64_t started = clock_now();
  stoker_status status = step(job->batch, &self->error);
  int64_t spent = clock_now() - started;
  pthread_mutex_lock(&all->jobs.lock);
  job_note_failure(job, 0, status, &self->error);
  int64_t uploading = step == batch_finish ? spent : 0;
  add_totals(&all->totals, &(work_totals){.computing = spent - uploading,
                                          .uploading = uploading,
                                          .on_processor = spent});
}

static void finish(worker *self, job *job) {
  const recipe *recipe = self->all->recipe;
  job->finished = true;
  if (recipe->skips)
    rework(self, job, replace);
  if (recipe_mixes(recipe))
    rework(self, job, mix);
  if (recipe_outputs_of(recipe, OUTPUT_LIST))
    wrap_up(self, job, batch_join_lists);
  wrap_up(self, job, batch_finish);
}

static void work_on(worker *self, job *job) {
  job->busy++;
  self->turn = self->all->turns++;
  if (!job->batch)
    take_memory(self, job);
  else if (job->claimed < job->rows)
    write_run(self, job);

  /* The GPU may yet find suspects. No worker waits for that: the job is offered again. */
  bool awaits_suspects = self->all->recipe->skips && job->on_gpu;
  if (job->busy == 1 && job_needs_finishing(job) && !awaits_suspects)
    finish(self, job);
  job->busy--;
  job_end_if_idle(job);
}

static void *work(void *context) {
  workers *all = context;
  worker self = {
      .all = all, .tools.gpu = {.feed = all->feed, .report = job_note_part}, .run_length = 1};
  batch_pool_enter_thread(all->pool);
  io_give_up_when(&all->stopping);
  pthread_mutex_lock(&all->jobs.lock);
  self.next = all->crew;
  all->crew = &self;
  while (!all->stopping) {
    job *job = jobs_find_work(&all->jobs);
    if (job)
      work_on(&self, job);
    else
      pthread_cond_wait(&all->jobs.has_work, &all->jobs.lock);
  }
  all->crew = NULL;
  pthread_mutex_unlock(&all->jobs.lock);
  sample_tools_free(&self.tools);
  return NULL;
}

stoker_status workers_start(const recipe *recipe, batch_pool *pool, gpu_feed *feed,
                            shard_copies *copies, int threads, workers **started,
                            stoker_error *error) {
  workers *all = calloc(1, sizeof *all);
  if (!all)
    return FAIL_MEMORY(error);
  all->recipe = recipe;
  all->feed = feed;
  all->pool = pool;
  jobs_init(&all->jobs, copies);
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
  pthread_mutex_lock(&all->jobs.lock);
  all->stopping = true;
  pthread_cond_broadcast(&all->jobs.has_work);
  pthread_mutex_unlock(&all->jobs.lock);
  thread_pool_join(&all->threads);
  gpu_feed_stop(all->feed);
  jobs_free(&all->jobs);
  free(all);
}

job_list *workers_jobs(workers *all) {
  return &all->jobs;
}

int64_t workers_awaited(workers *all) {
  int64_t awaited = -1;
  uint64_t earliest = UINT64_MAX;
  pthread_mutex_lock(&all->jobs.lock);
  for (const worker *member = all->crew; member; member = member->next) {
    int64_t index = sample_tools_record(&member->tools);
    if (index >= 0 && member->turn < earliest) {
      awaited = index;
      earliest = member->turn;
    }
  }
  pthread_mutex_unlock(&all->jobs.lock);
  return awaited;
}

work_totals workers_totals(workers *all) {
  pthread_mutex_lock(&all->jobs.lock);
  work_totals totals = all->totals;
  pthread_mutex_unlock(&all->jobs.lock);
  return totals;
}
